# SPDX-License-Identifier: Apache-2.0
# Builds the report's style sheet and script into the program, as ASSET_CSS and ASSET_JS.
set(assets "")
foreach(kind CSS JS)
  string(TOLOWER page.${kind} name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${name})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text ${text})
  string(APPEND assets "#define ASSET_${kind} \"${text}\"\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/host/report/html/assets.h CONTENT "${assets}")
