# SPDX-License-Identifier: Apache-2.0
# ELF and DWARF to objects, addresses and control flow.
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
# Debian 12's libdwarf has no pkg-config file, and Debian 13's names a folder that is not there.
find_path(LIBDWARF_HEADERS libdwarf.h PATH_SUFFIXES libdwarf libdwarf-0 libdwarf-1 REQUIRED)
# It is linked in, because releases whose interfaces differ share the name libdwarf.so.1: with the
# wrong one, good debug information would look damaged.
find_library(LIBDWARF_ARCHIVE libdwarf.a REQUIRED)
add_library(libdwarf STATIC IMPORTED)
set_target_properties(libdwarf PROPERTIES IMPORTED_LOCATION ${LIBDWARF_ARCHIVE})
target_link_libraries(libdwarf INTERFACE PkgConfig::LIBELF z zstd)
find_library(LIBIBERTY iberty REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(bystander_extract STATIC ${sources})
target_include_directories(bystander_extract SYSTEM PRIVATE ${LIBDWARF_HEADERS})
target_link_libraries(bystander_extract
  PUBLIC bystander_options
  PRIVATE libdwarf PkgConfig::LIBELF PkgConfig::LIBS ${LIBIBERTY})

if(BUILD_TESTING)
  add_executable(extract_dump ${PROJECT_SOURCE_DIR}/tests/tools/extract_dump.c)
  target_link_libraries(extract_dump PRIVATE bystander_extract)
endif()
