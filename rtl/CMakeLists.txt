# SPDX-License-Identifier: Apache-2.0
# Puts what `bystander rtl` needs into the product's data folder: the observer's parts as one file,
# and the scripts that turn them into Verilog.
set(folder ${DATA_FOLDER}/rtl)
file(STRINGS observer/sources.txt sources)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS observer/sources.txt)

if(NOT BYSTANDER_DATA_FROM)
  foreach(script vhdl_to_verilog repair_ghdl2)
    configure_file(${PROJECT_SOURCE_DIR}/sim/cmake/${script}.cmake ${folder}/${script}.cmake COPYONLY)
  endforeach()
  add_custom_command(OUTPUT ${folder}/observer.vhd
    COMMAND ${CMAKE_COMMAND} -E cat ${sources} > ${folder}/observer.vhd
    DEPENDS ${sources} observer/sources.txt VERBATIM)
  add_custom_target(observer-source DEPENDS ${folder}/observer.vhd)
  add_dependencies(bystander observer-source)
endif()
install(DIRECTORY ${folder} DESTINATION lib/bystander)
