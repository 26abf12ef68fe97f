# SPDX-License-Identifier: Apache-2.0
# Mends the Verilog that GHDL 2.0 writes, where it differs silently from the VHDL.

# Changes the text in the variable `verilog_name`. `netlist` is the same design as GHDL writes it in
# VHDL, which is right and has the same net names.
function(repair_ghdl2 verilog_name netlist)
  set(text "${${verilog_name}}")

  # Each `case` has lost its `others`. Semicolons would split CMake's lists, so none is matched.
  string(REGEX MATCHALL "with [^ ]+ select [^ ]+ <=[^;]* when others" selects "${netlist}")
  foreach(select IN LISTS selects)
    string(REGEX MATCH "select ([^ ]+) <=" unused "${select}")
    set(net ${CMAKE_MATCH_1})
    string(REGEX MATCH "\n +([^\n]+) when others" unused "${select}")
    set(value "${CMAKE_MATCH_1}")
    if(value MATCHES "^['\"]([01XZ]+)['\"]$")
      string(LENGTH ${CMAKE_MATCH_1} bits)
      set(value "${bits}'b${CMAKE_MATCH_1}")
    elseif(value MATCHES "^\\(([0-9]+) downto 0 => '([01XZ])'\\)$")
      math(EXPR bits "${CMAKE_MATCH_1} + 1")
      set(value "{${bits}{1'b${CMAKE_MATCH_2}}}")
    elseif(value MATCHES "^[A-Za-z0-9_]+$")
      string(REGEX REPLACE "^wrap_" "" value ${value})
    else()
      message(FATAL_ERROR "Cannot translate the default of ${net} to Verilog: ${value}")
    endif()
    string(REGEX REPLACE "(: ${net} <= [^\n]*\n)    endcase"
      "\\1      default: ${net} <= ${value};\n    endcase" text "${text}")
  endforeach()

  # A constant of more than 32 bits is printed as a string.
  string(REGEX MATCHALL "\"[01XZ]+\"" constants "${text}")
  list(REMOVE_DUPLICATES constants)
  foreach(constant IN LISTS constants)
    string(REPLACE "\"" "" digits ${constant})
    string(LENGTH ${digits} bits)
    string(REPLACE ${constant} "${bits}'b${digits}" text "${text}")
  endforeach()

  # An arithmetic shift is printed as a logical one.
  string(REGEX REPLACE "(\\$signed\\([^)]*\\)) >> " "\\1 >>> " text "${text}")

  set(${verilog_name} "${text}" PARENT_SCOPE)
endfunction()
