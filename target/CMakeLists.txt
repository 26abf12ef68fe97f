# SPDX-License-Identifier: Apache-2.0
# Puts the sources that `bystander run` compiles into the product's data folder.
file(GLOB files CONFIGURE_DEPENDS *.c *.h *.S *.inc *.ld)
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/bystander/target/${name} COPYONLY)
endforeach()
install(DIRECTORY kernel DESTINATION lib/bystander/target)
install(FILES ${files} DESTINATION lib/bystander/target)
