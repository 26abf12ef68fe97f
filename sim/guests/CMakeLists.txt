# SPDX-License-Identifier: Apache-2.0
# Simulators of other people's cores, which come from their Python packages.

# guest_simulator(NAME CORE.v WRAPPER.v SOC), where SOC is one of those below.
function(guest_simulator name core wrapper soc)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  cmake_path(ABSOLUTE_PATH wrapper)
  set(soc_verilog ${CMAKE_CURRENT_BINARY_DIR}/${soc}.v)
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/${name}.v)
  add_custom_command(OUTPUT ${verilog}
    COMMAND ${CMAKE_COMMAND} -DCORE=${core} -DWRAPPER=${wrapper} -DSOC=${soc_verilog}
      -DOUTPUT=${verilog} -P ${here}/adapt.cmake
    DEPENDS ${core} ${wrapper} ports.vh adapt.cmake ${soc_verilog} VERBATIM)
  bystander_verilated(${name} TOP sim_top VERILOG ${verilog}
    SOURCES ${harness} ../verilator/shim.cpp
    OPTIONS -DRISCV_FORMAL --timescale 1ns/1ps -Wno-PINMISSING -Wno-CASEOVERLAP)
  add_dependencies(${name} ${soc})
endfunction()

function(guest_soc name)
  set(verilog ${CMAKE_CURRENT_BINARY_DIR}/${name}.v)
  bystander_verilog(${verilog} TOP sim_top SOURCES ${vhdl} GENERICS GUEST=true ${ARGN} BOTH_EDGES)
  add_custom_target(${name} DEPENDS ${verilog})
endfunction()

# A guest from the package pythondata-cpu-CORE. Without that, a script says how to get it.
function(packaged_simulator name core file soc)
  set(module pythondata_cpu_${core})
  foreach(python ${BYSTANDER_PYTHON} ${PROJECT_BINARY_DIR}/venv/bin/python python3)
    execute_process(COMMAND ${python} -c "import ${module}; print(${module}.data_location)"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(folder)
      set(${core}_FOLDER ${folder} CACHE INTERNAL "")
      guest_simulator(${name} ${folder}/${file} ${core}.v ${soc})
      if(core STREQUAL picorv32)
        target_compile_definitions(${name} PRIVATE MODEL_FIXED_ENTRY=0x80000000U)
      endif()
      return()
    endif()
  endforeach()
  set(package pythondata-cpu-${core})
  message(STATUS "No ${name}: the Python package ${package} is not installed")
  configure_file(absent.sh.in ${SIM_FOLDER}/${name} @ONLY)
endfunction()

guest_soc(shared-bus-soc)
guest_soc(two-bus-soc SEPARATE_FETCH=true RETIRE_PC_ONLY=true)
guest_soc(bare-soc OBSERVED=false)

packaged_simulator(picorv32-verilator picorv32 picorv32.v shared-bus-soc)
packaged_simulator(vexriscv-min-verilator vexriscv VexRiscv_Min.v two-bus-soc)
packaged_simulator(vexriscv-verilator vexriscv VexRiscv.v two-bus-soc)
if(BUILD_TESTING)
  packaged_simulator(picorv32-bare picorv32 picorv32.v bare-soc)
endif()

foreach(platform picorv32 vexriscv-min vexriscv)
  install(PROGRAMS ${SIM_FOLDER}/${platform}-verilator DESTINATION lib/bystander/sim)
endforeach()
