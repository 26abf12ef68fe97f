# SPDX-License-Identifier: Apache-2.0
# One libFuzzer program for all parsers. It links the objects that the build has anyway, so it is
# guided by coverage only in the build that run.py configures.
execute_process(COMMAND clang --print-runtime-dir OUTPUT_VARIABLE clang_runtime
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_library(LIBFUZZER NAMES clang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR} clang_rt.fuzzer
  HINTS ${clang_runtime} ${clang_runtime}/../linux)
if(NOT LIBFUZZER)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${sources} "$<FILTER:$<TARGET_OBJECTS:bystander>,EXCLUDE,/main\\.c\\.o$>")
add_dependencies(fuzz bystander)
target_include_directories(fuzz SYSTEM PRIVATE ${LIBDWARF_HEADERS})
target_link_libraries(fuzz PRIVATE ${LIBFUZZER} bystander_host stdc++)
target_compile_definitions(fuzz PRIVATE FUZZ_CHECKOUT="${PROJECT_SOURCE_DIR}")
# Beside the product, it finds the same data folder.
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# See fence.c and fixtures.c.
foreach(name g_spawn_sync g_spawn_async_with_fds g_spawn_async_with_pipes
    g_subprocess_new g_subprocess_newv
    g_subprocess_launcher_spawnv g_socket_client_new socketpair g_file_get_contents text_load
    image_from_bytes image_free)
  target_link_options(fuzz PRIVATE LINKER:--wrap=${name})
endforeach()
