# SPDX-License-Identifier: Apache-2.0
# Builds the kernel profiles into the program, as pairs of a name and a text.
file(GLOB profiles CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/profiles/*.profile)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
set(profile_list "#define PROFILES")
foreach(profile ${profiles})
  cmake_path(GET profile STEM name)
  file(READ ${profile} text HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text ${text})
  string(APPEND profile_list " {\"${name}\", \"${text}\"},")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/host/timeline/profiles.h
  CONTENT "${profile_list}\n")
