# SPDX-License-Identifier: Apache-2.0
# The observer's bench, analysed for GHDL, and the check that its generated files are current.
find_program(GHDL ghdl REQUIRED)

set(list ${PROJECT_SOURCE_DIR}/rtl/observer/sources.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
file(STRINGS ${list} sources)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/observer_bench.vhd)

add_custom_command(OUTPUT work-obj08.cf
  COMMAND ${CMAKE_COMMAND} -E rm -f work-obj08.cf
  COMMAND ${GHDL} -a --std=08 -Werror -Wunused ${sources}
  COMMAND ${GHDL} -e --std=08 observer_bench
  DEPENDS ${sources} COMMENT "Analysing observer_bench" VERBATIM)
add_custom_target(observer_bench DEPENDS work-obj08.cf)

add_dependencies(test_observer_rtl observer_bench)
target_sources(test_observer_rtl PRIVATE stimulus.c)
target_compile_definitions(test_observer_rtl PRIVATE
  GHDL_PROGRAM="${GHDL}" BENCH_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

add_test(NAME observer_format
  COMMAND ${CMAKE_COMMAND} -DCHECK=ON -P ${PROJECT_SOURCE_DIR}/rtl/observer/generate.cmake)

add_executable(decode_speed decode_speed.c)
target_link_libraries(decode_speed PRIVATE bystander_host)
