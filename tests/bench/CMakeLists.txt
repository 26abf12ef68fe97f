# SPDX-License-Identifier: Apache-2.0
# The peers of bench_simulation.py, which builds them when it runs.
if(NOT TARGET reference-bare OR BYSTANDER_DATA_FROM)
  return()
endif()

add_executable(reference-vcd EXCLUDE_FROM_ALL simulation/dump.c $<TARGET_OBJECTS:reference-bare>)
target_link_libraries(reference-vcd PRIVATE verilator_runtime)
target_link_options(reference-vcd PRIVATE -Wl,--wrap=model_tick -static-libstdc++ -static-libgcc)
add_executable(vcd-calls EXCLUDE_FROM_ALL simulation/calls.c)
bystander_simulator_options(reference-vcd)
bystander_simulator_options(vcd-calls)
set_target_properties(reference-vcd vcd-calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SIM_FOLDER})

if(picorv32_FOLDER)
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/picorv32-lean.v)
  set(wrapper ${CMAKE_CURRENT_SOURCE_DIR}/simulation/lean.v)
  set(script ${PROJECT_SOURCE_DIR}/sim/guests/adapt.cmake)
  add_custom_command(OUTPUT ${verilog}
    COMMAND ${CMAKE_COMMAND} -DCORE=${picorv32_FOLDER}/picorv32.v -DWRAPPER=${wrapper}
      -DSOC=/dev/null -DOUTPUT=${verilog} -P ${script}
    DEPENDS ${wrapper} ${script} VERBATIM)
  bystander_verilated(picorv32-lean TOP lean VERILOG ${verilog} SOURCES simulation/lean.cpp
    OPTIONS --timescale 1ns/1ps -Wno-PINMISSING -Wno-CASEOVERLAP)
  set_target_properties(picorv32-lean PROPERTIES EXCLUDE_FROM_ALL TRUE)
  # The linter needs the model's header, even where the program is not built.
  add_custom_target(picorv32-lean-header ALL
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/picorv32-lean.model/Vmodel.h)
endif()
