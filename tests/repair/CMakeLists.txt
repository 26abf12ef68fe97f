# SPDX-License-Identifier: Apache-2.0
# Sends the constructs that GHDL 2.0 gets wrong down the path that the simulators take.
set(verilog ${CMAKE_CURRENT_BINARY_DIR}/constructs.v)
bystander_verilog(${verilog} TOP constructs SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/constructs.vhd
  BOTH_EDGES)
bystander_verilated(test_repair TOP constructs VERILOG ${verilog} SOURCES check.cpp)
set_target_properties(test_repair PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME repair COMMAND test_repair)
