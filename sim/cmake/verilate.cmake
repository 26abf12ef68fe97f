# SPDX-License-Identifier: Apache-2.0
# A script: turns the module TOP of the list VERILOG into FOLDER/model.cpp and FOLDER/Vmodel.h.
# VERILATOR is the program, and the list OPTIONS comes last on its command line.
cmake_minimum_required(VERSION 3.25)

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})

# Verilator cannot take a folder whose name holds a space, so it works in the current one. GHDL
# writes <= in combinational and initial blocks, which Verilator rightly treats as =.
execute_process(
  COMMAND ${VERILATOR} --cc --Mdir . --prefix Vmodel --top-module ${TOP}
    -O3 -fno-split --gate-stmts 2000
    --x-assign 0 --x-initial 0 --noassert --no-timing --output-split 0
    -Werror-WIDTH -Werror-CASEINCOMPLETE -Werror-UNOPTFLAT -Werror-MULTIDRIVEN
    -Wno-COMBDLY -Wno-INITIALDLY -Wno-UNSIGNED -Wno-CMPCONST ${OPTIONS} ${VERILOG}
  WORKING_DIRECTORY ${FOLDER} COMMAND_ERROR_IS_FATAL ANY)

# The parts' names vary with the design. As one unit they also compile faster, and to faster code.
file(GLOB parts RELATIVE ${FOLDER} ${FOLDER}/Vmodel*.cpp)
list(TRANSFORM parts REPLACE "(.+)" "#include \"\\1\"\n")
file(WRITE ${FOLDER}/model.cpp ${parts})
