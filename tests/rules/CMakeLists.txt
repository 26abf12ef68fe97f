# SPDX-License-Identifier: Apache-2.0
# The rule checker over made-up events: its naive twin, and its speed.
target_sources(test_rules_logic PRIVATE synthetic.c naive.c)
target_sources(test_rules_times PRIVATE synthetic.c)

add_executable(rules_speed rules_speed.c synthetic.c)
target_link_libraries(rules_speed PRIVATE bystander_host)
