# SPDX-License-Identifier: Apache-2.0
# Puts the sources that `bystander run` compiles, and those that `bystander init` writes, into the
# product's data folder. An installation also has the kernel, the examples and a CMake package.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.c *.h *.S *.inc *.ld examples/starter/bench.*)
foreach(file ${files})
  configure_file(${file} ${DATA_FOLDER}/target/${file} COPYONLY)
endforeach()
list(FILTER files EXCLUDE REGEX /)
install(FILES ${files} DESTINATION lib/bystander/target)
install(DIRECTORY kernel examples DESTINATION lib/bystander/target PATTERN *.sh PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(BystanderConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES BystanderConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/BystanderConfigVersion.cmake
  DESTINATION lib/cmake/Bystander)
