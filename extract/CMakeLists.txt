# SPDX-License-Identifier: Apache-2.0
# ELF and DWARF to objects, addresses and control flow.
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf libdw)
find_library(LIBIBERTY iberty REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(bystander_extract STATIC ${sources})
target_link_libraries(bystander_extract
  PUBLIC bystander_options
  PRIVATE PkgConfig::LIBELF ${LIBIBERTY})

if(BUILD_TESTING)
  add_executable(extract_dump ${PROJECT_SOURCE_DIR}/tests/tools/extract_dump.c)
  target_link_libraries(extract_dump PRIVATE bystander_extract)
endif()
