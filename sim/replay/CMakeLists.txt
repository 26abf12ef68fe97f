# SPDX-License-Identifier: Apache-2.0
# The replayers: an observer alone, for each kind of bus, driven by a waveform's samples.
file(STRINGS ${observer_list} observer_vhdl)
list(TRANSFORM observer_vhdl PREPEND ${PROJECT_SOURCE_DIR}/)

add_library(replay_harness OBJECT ${harness})
bystander_simulator_options(replay_harness)
add_custom_target(replayers)

# replayer(NAME BUS [GENERIC=VALUE...])
function(replayer name bus)
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/${name}.v)
  string(TOUPPER PINS_${bus} pins)
  bystander_verilog(${verilog} TOP observer_${bus} SOURCES ${observer_vhdl} BOTH_EDGES
    GENERICS WITH_RETIRE_TAP=true RETIRE_PC_ONLY=true ${ARGN})
  bystander_verilated(${name} TOP observer_${bus} VERILOG ${verilog}
    SOURCES shim.cpp $<TARGET_OBJECTS:replay_harness>)
  target_compile_definitions(${name} PRIVATE PINS=${pins})
  add_dependencies(replayers ${name})
  install(TARGETS ${name} DESTINATION lib/bystander/sim)
endfunction()

replayer(replay-ahb ahb)
replayer(replay-ahb-big ahb BIG_ENDIAN=true)
replayer(replay-ahb-marked ahb MARKED_JUMPS=true)
replayer(replay-ahb-split ahb SEPARATE_FETCH=true)
replayer(replay-wishbone wishbone SEPARATE_FETCH=true)
replayer(replay-wishbone-pipelined wishbone SEPARATE_FETCH=true PIPELINED=true OUTSTANDING=64)
replayer(replay-axi-lite axi_lite SEPARATE_FETCH=true OUTSTANDING=64)
