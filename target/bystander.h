/* SPDX-License-Identifier: Apache-2.0 */
/* What a benchmark defines, and what it is given. Include this after any other header: it makes
 * each parameter of the suite a macro. */
#pragma once

/* The code to time. The only function that a benchmark must define. */
void benchmarked_code(void);

/* Runs once for each configuration, before any iteration. */
void initialization(void);

/* Runs in each iteration, just before the benchmarked code, and in the baseline. The default takes
 * constant time and touches no data. */
void reference_code(void);

/* Run round each iteration of the benchmarked code, outside the timed part. */
void before_iteration(void);
void after_iteration(void);

/* Makes the compiler compute `value`, and whatever it points to. It adds no instruction. */
#define BYSTANDER_KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

/* The name space: the parameters bound at `load` and `exe`. A read is one load from memory, and
 * interrupts may make it too. */
typedef union {
    int bystander_int;
    unsigned bystander_unsigned;
    float bystander_float;
    double bystander_double;
    const char *bystander_string;
} bystander_value;

extern bystander_value bystander_values[];

#if __has_include(<bystander_parameters.h>)
#include <bystander_parameters.h>
#endif
