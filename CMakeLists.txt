# SPDX-License-Identifier: Apache-2.0
# Builds the host tool, the simulators and the tests.
cmake_minimum_required(VERSION 3.25)
project(bystander VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "cycle-exact timing of firmware on FPGA SoCs, with no instrumentation")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(BYSTANDER_SANITIZE "Build the host tool with ASan and UBSan" OFF)
set(BYSTANDER_DATA_FROM "" CACHE PATH "Another build folder, whose simulators this one shares")

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 gio-unix-2.0 jansson libzstd zlib
  libdeflate libxml-2.0)
# Few of its functions are used, and loading all of it would slow the start of every command.
find_library(GSL_LIBRARY NAMES libgsl.a gsl REQUIRED)
find_library(GSL_BLAS_LIBRARY NAMES libgslcblas.a gslcblas REQUIRED)
find_library(GLPK_LIBRARY glpk REQUIRED)

# What all of our host-side C is compiled with.
add_library(bystander_options INTERFACE)
target_compile_definitions(bystander_options INTERFACE _GNU_SOURCE)
target_compile_options(bystander_options INTERFACE -Wall -Wextra -Wconversion -Werror)
target_include_directories(bystander_options INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(bystander_options INTERFACE PkgConfig::LIBS
  ${GSL_LIBRARY} ${GSL_BLAS_LIBRARY} ${GLPK_LIBRARY} m)
if(BYSTANDER_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(bystander_options INTERFACE ${sanitizers})
  target_link_options(bystander_options INTERFACE ${sanitizers})
endif()

# The program reads lib/bystander, and every rule writes to DATA_FOLDER. They are one folder unless
# lib is a link to another build's, through which nothing may be written or cleaned.
set(lib ${PROJECT_BINARY_DIR}/lib)
if(BYSTANDER_DATA_FROM)
  if(IS_DIRECTORY ${lib} AND NOT IS_SYMLINK ${lib})
    message(FATAL_ERROR "This build has simulators of its own; set BYSTANDER_DATA_FROM in a new one")
  endif()
  file(CREATE_LINK ${BYSTANDER_DATA_FROM}/lib ${lib} SYMBOLIC)
  set(DATA_FOLDER ${PROJECT_BINARY_DIR}/unused-data)
  set(sim_exclusion EXCLUDE_FROM_ALL)
  install(CODE [[message(FATAL_ERROR "This build has no simulators; install BYSTANDER_DATA_FROM")]])
else()
  if(IS_SYMLINK ${lib})
    file(REMOVE ${lib})
  endif()
  set(DATA_FOLDER ${lib}/bystander)
endif()

include(CTest)
foreach(folder extract host rtl target sim tests)
  add_subdirectory(${folder} ${${folder}_exclusion})
endforeach()
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/bystander)
install(DIRECTORY docs DESTINATION share/doc/bystander)

# The Debian package. It fits the release that built it, which is therefore part of its version.
cmake_host_system_information(RESULT release QUERY DISTRIB_VERSION_CODENAME)
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Bystander project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "An observer on the SoC's bus timestamps addresses taken from the ELF
image. This tool runs firmware and benchmark sweeps in simulation or on a
board, and turns what the observer sees into calls and times.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1~${release})
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${SIM_FOLDER}/ghdl)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc-riscv64-unknown-elf, picolibc-riscv64-unknown-elf")
if(NOT GHDL_NATIVE)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ghdl-mcode, ghdl")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox | gnuplot, ghdl, cmake")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
