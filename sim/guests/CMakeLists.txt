# SPDX-License-Identifier: Apache-2.0
# Simulators of other people's cores, which come from their Python packages.

# Sets `result` to the package's folder of Verilog, or to nothing.
function(find_core result package)
  string(REPLACE "-" "_" module ${package})
  foreach(python ${BYSTANDER_PYTHON} ${PROJECT_BINARY_DIR}/venv/bin/python python3)
    execute_process(COMMAND ${python} -c "import ${module}; print(${module}.data_location)"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(folder)
      break()
    endif()
  endforeach()
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# Simulators with the same `soc` share its synthesis, for which the first gives the generics.
function(guest_simulator name core file soc)
  set(package pythondata-cpu-${core})
  find_core(folder ${package})
  install(PROGRAMS ${SIM_FOLDER}/${name} DESTINATION lib/bystander/sim ${only_for_tests})
  if(NOT folder)
    message(STATUS "No ${name}: the Python package ${package} is not installed")
    configure_file(absent.sh.in ${SIM_FOLDER}/${name} @ONLY)
    return()
  endif()

  set(soc_verilog ${CMAKE_CURRENT_BINARY_DIR}/${soc}.v)
  if(NOT TARGET ${soc})
    bystander_verilog(${soc_verilog} TOP sim_top SOURCES ${vhdl} GENERICS GUEST=true ${ARGN}
      BOTH_EDGES)
    add_custom_target(${soc} DEPENDS ${soc_verilog})
  endif()

  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/${name}.v)
  add_custom_command(OUTPUT ${verilog}
    COMMAND ${CMAKE_COMMAND} -DCORE=${folder}/${file} -DWRAPPER=${here}/${core}.v
      -DSOC=${soc_verilog} -DOUTPUT=${verilog} -P ${here}/adapt.cmake
    DEPENDS ${folder}/${file} ${core}.v ports.vh adapt.cmake ${soc_verilog} VERBATIM)
  bystander_verilated(${name} TOP sim_top VERILOG ${verilog}
    SOURCES ${harness} ../verilator/shim.cpp
    OPTIONS -DRISCV_FORMAL --timescale 1ns/1ps -Wno-PINMISSING -Wno-CASEOVERLAP)
  add_dependencies(${name} ${soc})
  if(core STREQUAL picorv32)
    target_compile_definitions(${name} PRIVATE MODEL_FIXED_ENTRY=0x80000000U)
  endif()
endfunction()

guest_simulator(picorv32-verilator picorv32 picorv32.v shared-bus-soc)
guest_simulator(vexriscv-min-verilator vexriscv VexRiscv_Min.v two-bus-soc
  SEPARATE_FETCH=true RETIRE_PC_ONLY=true)
guest_simulator(vexriscv-verilator vexriscv VexRiscv.v two-bus-soc)
if(BUILD_TESTING)
  set(only_for_tests EXCLUDE_FROM_ALL)
  guest_simulator(picorv32-bare picorv32 picorv32.v bare-soc OBSERVED=false)
endif()
