/* SPDX-License-Identifier: Apache-2.0 */
/* Each kernel has a trial: it makes the input with a given number, calls the kernel, and checks the
 * result. Inputs are so few that all can be run, which gives the true worst case. */
#pragma once

#include <assert.h>
#include <stdbool.h>

/* Keeps a kernel a function of its own, compiled with no knowledge of its callers. */
#define KERNEL __attribute__((noipa))

/* Name, and number of inputs. */
#define KERNELS(X)                                                                                 \
    X(insertion_sort, 120)                                                                         \
    X(bubble_sort, 120)                                                                            \
    X(selection_sort, 120)                                                                         \
    X(binary_search, 31)                                                                           \
    X(find_word, 256)                                                                              \
    X(crc16, 256)                                                                                  \
    X(fir, 4)                                                                                      \
    X(matrix_multiply, 4)                                                                          \
    X(parse_frame, 256)                                                                            \
    X(run_chain, 27)                                                                               \
    X(gcd, 256)                                                                                    \
    X(tree_height, 128)

#define DECLARE_TRIAL(name, inputs) void name##_trial(unsigned input);
KERNELS(DECLARE_TRIAL)

/* Whether to run an input; kernels count from 0. Define it to withhold some. */
bool study_wants(unsigned kernel, unsigned input);
