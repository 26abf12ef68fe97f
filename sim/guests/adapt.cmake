# SPDX-License-Identifier: Apache-2.0
# A script: joins the Verilog of a CORE, its WRAPPER and the synthesised SOC into the file OUTPUT.
cmake_minimum_required(VERSION 3.25)

file(READ ${CORE} core)
file(READ ${WRAPPER} wrapper)
file(READ ${SOC} soc)
file(READ ${CMAKE_CURRENT_LIST_DIR}/ports.vh ports)
string(REPLACE "`include \"ports.vh\"" "${ports}" wrapper "${wrapper}")

# The cached VexRiscv is shipped with its uncached range in the upper half of memory. The reference
# SoC has RAM there, and its peripherals below.
string(REGEX REPLACE "(_isIoAccess = )([A-Za-z_]+_physicalAddress\\[31\\])" "\\1!\\2" core "${core}")

# The harness makes one edge of the clock a cycle.
if(core MATCHES "@[ \t\n]*\\([ \t\n]*negedge")
  message(FATAL_ERROR "${CORE} has a falling-edge clock, or names its reset before its clock")
endif()
string(REGEX REPLACE "@[ \t\n]*\\([ \t\n]*posedge([^)]*)\\)" "@(posedge \\1 or negedge \\1)"
  guest
  "${wrapper}\n/* verilator lint_off WIDTH */ /* verilator lint_off CASEINCOMPLETE */\n${core}")

file(WRITE ${OUTPUT} "${soc}\n${guest}")
