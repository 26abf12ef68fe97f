# SPDX-License-Identifier: Apache-2.0
# A script: synthesises the entity TOP from the list SOURCES, with the list GENERICS of NAME=VALUE,
# into the Verilog file OUTPUT. GHDL is the program. FOLD, if set, is the program of sim/fold/,
# which rewrites the netlist for Verilator, in its stepped form if STEPPED is true.
cmake_minimum_required(VERSION 3.25)

list(TRANSFORM GENERICS PREPEND -g)

function(synthesise language result)
  execute_process(
    COMMAND ${GHDL} --synth --std=08 --no-formal --out=${language} ${GENERICS} ${SOURCES} -e ${TOP}
    OUTPUT_VARIABLE text ERROR_VARIABLE messages RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "GHDL cannot synthesise ${TOP}:\n${messages}")
  endif()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

synthesise(verilog verilog)

execute_process(COMMAND ${GHDL} --version OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
if(version MATCHES "^GHDL 2\\.")
  include(${CMAKE_CURRENT_LIST_DIR}/repair_ghdl2.cmake)
  synthesise(vhdl netlist)
  repair_ghdl2(verilog "${netlist}")
endif()

# GHDL calls a signal `b` of a generate block `a` "a_b", even if that name is taken, and Verilator
# then joins the two nets without a word.
string(REGEX MATCHALL "\nendmodule|\n  (wire|reg) (\\[[0-9:]+\\] ?)?[A-Za-z0-9_]+" nets "${verilog}")
list(TRANSFORM nets REPLACE ".*[^A-Za-z0-9_]" "")
set(module 0)
foreach(net IN LISTS nets)
  if(net STREQUAL endmodule)
    math(EXPR module "${module} + 1")
  elseif(DEFINED seen_${module}_${net})
    message(FATAL_ERROR "Two signals in ${TOP} both become the Verilog net ${net}: rename one")
  else()
    set(seen_${module}_${net} 1)
  endif()
endforeach()

if(FOLD)
  if(STEPPED)
    set(form --stepped)
  endif()
  file(WRITE ${OUTPUT}.netlist "${verilog}")
  execute_process(
    COMMAND ${FOLD} ${TOP} ${OUTPUT}.netlist ${OUTPUT} ${CMAKE_CURRENT_LIST_DIR}/../fold/hints.ini
      ${form}
    COMMAND_ERROR_IS_FATAL ANY)
else()
  file(WRITE ${OUTPUT} "${verilog}")
endif()
