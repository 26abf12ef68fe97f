# SPDX-License-Identifier: Apache-2.0
# The reference platform's simulators, and the built-in platform files.
include(cmake/simulators.cmake)

file(GLOB fold_sources CONFIGURE_DEPENDS fold/*.c)
add_executable(fold ${fold_sources})
bystander_simulator_options(fold)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
target_link_libraries(fold PRIVATE PkgConfig::GLIB m)

set(observer_list ${PROJECT_SOURCE_DIR}/rtl/observer/sources.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${observer_list})
file(STRINGS ${observer_list} vhdl)
list(TRANSFORM vhdl PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB soc_vhdl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/soc/*.vhd)
list(APPEND vhdl ${soc_vhdl} ${CMAKE_CURRENT_SOURCE_DIR}/guests/guest_soc.vhd
  ${CMAKE_CURRENT_SOURCE_DIR}/sim_top.vhd)
file(GLOB harness CONFIGURE_DEPENDS harness/*.c)

function(reference_verilator name observed form)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "GENERICS;OPTIONS")
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/${name}.v)
  bystander_verilog(${verilog} TOP sim_top SOURCES ${vhdl} GENERICS OBSERVED=${observed} ${arg_GENERICS}
    ${form})
  bystander_verilated(${name} TOP sim_top VERILOG ${verilog} SOURCES ${harness} verilator/shim.cpp
    OPTIONS ${arg_OPTIONS})
  target_compile_definitions(${name} PRIVATE MODEL_${form})
endfunction()

reference_verilator(reference-verilator true STEPPED)
# With the on-chip monitors. Its many copies of one block would take minutes to optimise fully.
reference_verilator(reference-verilator-chip true BOTH_EDGES GENERICS MONITORS=20
  OPTIONS --inline-mult 500 --gate-stmts 10)
target_compile_options(reference-verilator-chip PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
if(BUILD_TESTING)
  reference_verilator(reference-bare false STEPPED)
endif()

add_subdirectory(ghdl)
add_subdirectory(replay)
if(NOT BYSTANDER_DATA_FROM)
  add_subdirectory(guests)
endif()

file(GLOB platforms CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} platforms/*.platform)
foreach(platform IN LISTS platforms)
  configure_file(${platform} ${DATA_FOLDER}/${platform} COPYONLY)
endforeach()

install(TARGETS reference-verilator reference-verilator-chip DESTINATION lib/bystander/sim)
install(FILES ${platforms} DESTINATION lib/bystander/platforms)
