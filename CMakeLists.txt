# SPDX-License-Identifier: Apache-2.0
# Builds the host tool, the simulators and the tests.
cmake_minimum_required(VERSION 3.25)
project(bystander VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(BYSTANDER_SANITIZE "Build the host tool with ASan and UBSan" OFF)
set(BYSTANDER_DATA_FROM "" CACHE PATH "Another build folder, whose simulators this one shares")

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET glib-2.0 gio-2.0 gio-unix-2.0 jansson libzstd zlib
  libxml-2.0)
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

if(BYSTANDER_DATA_FROM)
  file(CREATE_LINK ${BYSTANDER_DATA_FROM}/lib ${PROJECT_BINARY_DIR}/lib SYMBOLIC)
  set(sim_exclusion EXCLUDE_FROM_ALL)
endif()

include(CTest)
foreach(folder extract host rtl target sim tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder} ${${folder}_exclusion})
  endif()
endforeach()
