# SPDX-License-Identifier: Apache-2.0
# The board as a program that has only the UART's two pins. It lands beside the simulators.
if(NOT BYSTANDER_DATA_FROM)
  include(${PROJECT_SOURCE_DIR}/sim/cmake/simulators.cmake)
  file(STRINGS ${PROJECT_SOURCE_DIR}/rtl/observer/sources.txt vhdl)
  list(TRANSFORM vhdl PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB rest CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/soc/*.vhd
    ${PROJECT_SOURCE_DIR}/boards/*.vhd)
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/board.v)
  bystander_verilog(${verilog} TOP board_system SOURCES ${vhdl} ${rest} GENERICS BAUD=2500000
    MONITORS=2 BOTH_EDGES)
  bystander_verilated(board-pins TOP board_system VERILOG ${verilog} SOURCES pins.cpp)
  target_compile_options(board-pins PRIVATE -O1)
endif()
