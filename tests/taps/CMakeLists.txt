# SPDX-License-Identifier: Apache-2.0
# The host's side of the link, for benches that run in other simulators.
add_executable(link_tool link_tool.c)
target_link_libraries(link_tool PRIVATE bystander_host)
