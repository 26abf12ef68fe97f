# SPDX-License-Identifier: Apache-2.0
# Functions that turn RTL into simulators. The simulators land in the data folder's sim/.
include_guard(GLOBAL)

find_program(GHDL ghdl REQUIRED)
find_program(VERILATOR verilator REQUIRED)
execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT OUTPUT_VARIABLE root
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(VERILATOR_INCLUDE ${root}/include CACHE INTERNAL "")
set(SIM_FOLDER ${DATA_FOLDER}/sim CACHE INTERNAL "")

# bystander_verilog(OUTPUT TOP entity SOURCES file... [GENERICS NAME=VALUE...] [BOTH_EDGES|STEPPED])
# The last two are for Verilator: sim/fold/main.c and stepped.h say what they do.
function(bystander_verilog output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "BOTH_EDGES;STEPPED" TOP "SOURCES;GENERICS")
  set(scripts ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  if(arg_BOTH_EDGES OR arg_STEPPED)
    set(fold $<TARGET_FILE:fold>)
    set(fold_inputs fold ${scripts}/../fold/hints.ini)
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DGHDL=${GHDL} -DTOP=${arg_TOP} "-DSOURCES=${arg_SOURCES}"
      "-DGENERICS=${arg_GENERICS}" -DFOLD=${fold} -DSTEPPED=${arg_STEPPED} -DOUTPUT=${output}
      -P ${scripts}/vhdl_to_verilog.cmake
    DEPENDS ${arg_SOURCES} ${scripts}/vhdl_to_verilog.cmake ${scripts}/repair_ghdl2.cmake
      ${fold_inputs}
    COMMENT "Synthesising ${arg_TOP}" VERBATIM)
endfunction()

# Simulators are optimised and never sanitised, whatever the build type, so every build tree
# compiles the same objects and a compiler cache can share them.
function(bystander_simulator_options target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wconversion;-Werror>" $<$<COMPILE_LANGUAGE:CXX>:-g0>)
endfunction()

# bystander_verilated(NAME TOP module VERILOG file... SOURCES file... [OPTIONS option...])
# A program from Verilog and from C or C++ SOURCES, to which the model is the class Vmodel.
function(bystander_verilated name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TOP "VERILOG;SOURCES;OPTIONS")
  if(NOT TARGET verilator_runtime)
    add_library(verilator_runtime STATIC
      ${VERILATOR_INCLUDE}/verilated.cpp ${VERILATOR_INCLUDE}/verilated_threads.cpp)
    target_include_directories(verilator_runtime SYSTEM PUBLIC
      ${VERILATOR_INCLUDE} ${VERILATOR_INCLUDE}/vltstd)
    target_compile_options(verilator_runtime PRIVATE -O1 -g0)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.model)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/verilate.cmake)
  add_custom_command(OUTPUT ${folder}/model.cpp ${folder}/Vmodel.h
    COMMAND ${CMAKE_COMMAND} -DVERILATOR=${VERILATOR} -DTOP=${arg_TOP} "-DVERILOG=${arg_VERILOG}"
      "-DOPTIONS=${arg_OPTIONS}" -DFOLDER=${folder} -P ${script}
    DEPENDS ${arg_VERILOG} ${script}
    COMMENT "Verilating ${name}" VERBATIM)

  add_executable(${name} ${folder}/model.cpp ${folder}/Vmodel.h ${arg_SOURCES})
  bystander_simulator_options(${name})
  # These passes would have every branch pay for work that few of them need.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_property(SOURCE ${folder}/model.cpp
      PROPERTY COMPILE_OPTIONS -fno-tree-vectorize -fno-code-hoisting -fno-tree-pre)
  endif()
  target_include_directories(${name} SYSTEM PRIVATE ${folder})
  target_link_libraries(${name} PRIVATE verilator_runtime)
  # Loading the shared C++ library would take longer than all the rest of a boot.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SIM_FOLDER})
endfunction()
