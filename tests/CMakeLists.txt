# SPDX-License-Identifier: Apache-2.0
# One test for each unit/test_*.c and each test_*.py, and whatever */CMakeLists.txt adds.
set(BYSTANDER_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH
  "A Python with the packages of tests/requirements.txt; ./bootstrap test makes one")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bystander_host)
  add_test(NAME unit/${name} COMMAND ${name})
  set_tests_properties(unit/${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "BYSTANDER_BUILD=${PROJECT_BINARY_DIR};G_TEST_SRCDIR=${CMAKE_CURRENT_SOURCE_DIR};G_SLICE=always-malloc")
endforeach()

file(GLOB program_tests CONFIGURE_DEPENDS test_*.py)
foreach(source ${program_tests})
  cmake_path(GET source STEM name)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${BYSTANDER_PYTHON} -m pytest -q -rs -p no:cacheprovider
            --basetemp=${CMAKE_CURRENT_BINARY_DIR}/${name}.tmp ${source})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "BYSTANDER_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
