# SPDX-License-Identifier: Apache-2.0
# The GHDL simulator: a launcher, the harness as a library, and the design as a program or as VHDL.
find_program(GHDL_NATIVE NAMES ghdl-llvm ghdl-gcc
  DOC "A GHDL that writes programs; OFF leaves the design to the mcode back end")

set(folder ${SIM_FOLDER}/ghdl)
list(APPEND vhdl ${CMAKE_CURRENT_SOURCE_DIR}/ghdl_top.vhd)

add_library(ghdl-harness SHARED shim.c ${harness})
bystander_simulator_options(ghdl-harness)
set_target_properties(ghdl-harness PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} C_VISIBILITY_PRESET hidden)

if(GHDL_NATIVE)
  set(steps
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:ghdl-harness> .
    COMMAND ${GHDL_NATIVE} -i --std=08 ${vhdl}
    COMMAND ${GHDL_NATIVE} -m --std=08 -O1 ghdl_top
    COMMAND ${CMAKE_COMMAND} -E copy ghdl_top ${folder})
else()
  set(steps COMMAND ${CMAKE_COMMAND} -E copy ${vhdl} ${folder})
endif()
add_custom_command(OUTPUT design.stamp
  COMMAND sh -c "rm -f -- *.cf \"$0\"/*.vhd \"$0\"/ghdl_top" ${folder}
  ${steps}
  COMMAND ${CMAKE_COMMAND} -E touch design.stamp
  DEPENDS ${vhdl} ghdl-harness
  COMMENT "Building the GHDL simulator" VERBATIM)
add_custom_target(reference-ghdl ALL DEPENDS design.stamp)
configure_file(launch.sh ${SIM_FOLDER}/reference-ghdl COPYONLY)
configure_file(launch.sh ${SIM_FOLDER}/reference-ghdl-chip COPYONLY)

install(PROGRAMS ${SIM_FOLDER}/reference-ghdl ${SIM_FOLDER}/reference-ghdl-chip
  DESTINATION lib/bystander/sim)
install(DIRECTORY ${folder} DESTINATION lib/bystander/sim USE_SOURCE_PERMISSIONS)
