# SPDX-License-Identifier: Apache-2.0
# What find_package(Bystander) gives a firmware project: docs/installing.md lists the targets.
# They hold sources, which the project compiles with its own compiler and flags.
get_filename_component(Bystander_TARGET_DIR "${CMAKE_CURRENT_LIST_DIR}/../../bystander/target"
  REALPATH)
if(TARGET Bystander::headers)
  return()
endif()

# Lines and wide values need a record of the macros, which changes no instruction.
function(bystander_import_sources name)
  set(record $<$<COMPILE_LANGUAGE:C,CXX>:-g3> $<$<COMPILE_LANGUAGE:ASM>:-g>
    $<$<COMPILE_LANG_AND_ID:C,Clang>:-fdebug-macro> $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fdebug-macro>)
  list(TRANSFORM ARGN PREPEND "${Bystander_TARGET_DIR}/" OUTPUT_VARIABLE sources)
  add_library(Bystander::${name} INTERFACE IMPORTED)
  set_target_properties(Bystander::${name} PROPERTIES
    INTERFACE_SOURCES "${sources}" INTERFACE_INCLUDE_DIRECTORIES "${Bystander_TARGET_DIR}"
    INTERFACE_COMPILE_OPTIONS "${record}")
endfunction()

bystander_import_sources(headers)
bystander_import_sources(console console.c)
bystander_import_sources(monitors on_chip.c on_chip_table.c)
bystander_import_sources(points on_chip_points.c on_chip_points_table.c)

# Without ASM, CMake would leave out the assembly files and say nothing.
if(CMAKE_ASM_COMPILER_LOADED)
  bystander_import_sources(startup crt0.S)
  set_property(TARGET Bystander::startup
    PROPERTY INTERFACE_LINK_OPTIONS -nostartfiles "-T${Bystander_TARGET_DIR}/link.ld")
  bystander_import_sources(kernel kernel/kernel.c kernel/switch.S)
elseif(NOT Bystander_FIND_QUIETLY)
  message(STATUS "Bystander::startup and Bystander::kernel need ASM among the project's languages")
endif()

add_executable(Bystander::bystander IMPORTED)
set_property(TARGET Bystander::bystander
  PROPERTY IMPORTED_LOCATION "${Bystander_TARGET_DIR}/../../../bin/bystander")
