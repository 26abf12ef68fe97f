# SPDX-License-Identifier: Apache-2.0
# The host library, and the program: one command for each cli/cmd_NAME.c.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.c)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(REMOVE_ITEM library_sources ${cli_sources})

add_library(bystander_host STATIC ${library_sources})
target_link_libraries(bystander_host PUBLIC bystander_options
  $<TARGET_NAME_IF_EXISTS:bystander_extract>)

set(command_list "#define CLI_COMMANDS(X)")
foreach(source ${cli_sources})
  if(source MATCHES "/cmd_([a-z]+)\\.c$")
    string(APPEND command_list " X(${CMAKE_MATCH_1})")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/host/cli/commands.h
  CONTENT "${command_list}\n")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/host/version.h
  CONTENT "#define BYSTANDER_VERSION \"${PROJECT_VERSION}\"\n")

include(timeline/profiles.cmake)
include(report/html/assets.cmake)

add_executable(bystander ${cli_sources})
target_link_libraries(bystander PRIVATE bystander_host)
# Linked whole, so that a name which is defined twice is an error.
set_target_properties(bystander PROPERTIES
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,bystander_host,bystander_extract")
set_target_properties(bystander PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(bystander PRIVATE -ffunction-sections)
target_link_options(bystander PRIVATE -Wl,--gc-sections)
install(TARGETS bystander)

# The program writes its own man page and completion.
set(share ${PROJECT_BINARY_DIR}/share)
set(man_page ${share}/man/man1/bystander.1)
set(completion ${share}/bash-completion/completions/bystander)
file(MAKE_DIRECTORY ${share}/man/man1 ${share}/bash-completion/completions)
add_custom_command(TARGET bystander POST_BUILD BYPRODUCTS ${man_page} ${completion}
  COMMAND bystander --man-page > ${man_page}
  COMMAND bystander --bash-completion > ${completion})
install(DIRECTORY ${share}/ DESTINATION share)
