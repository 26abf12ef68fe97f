/* SPDX-License-Identifier: Apache-2.0 */
/* What a benchmark defines, and what it is given. Include this after any other header: it makes
 * each parameter of the suite a macro. */
#pragma once

/* The code to time. The only function that a benchmark must define. */
void benchmarked_code(void);

/* Runs once for each configuration, before any iteration. */
void initialization(void);

/* Runs once for each configuration, after the last iteration. */
void finalization(void);

/* Runs in each iteration, just before the benchmarked code, and in the baseline. The default takes
 * constant time and touches no data. */
void reference_code(void);

/* Run round each iteration of the benchmarked code, outside the timed part. */
void before_iteration(void);
void after_iteration(void);

/* Hands a named buffer to the host, for `expect NAME` and the process hook; each call is checked.
 * Call it from after_iteration or finalization, and from no interrupt. It prints two characters for
 * each byte, and does nothing in a sweep that has no use for output. */
void bystander_output(const char *name, const void *bytes, unsigned size_bytes);

/* The next of a sequence of numbers, in about ten instructions. Start `state` at BYSTANDER_SEED. */
static inline unsigned bystander_random(unsigned *state)
{
    unsigned mixed = *state += 0x9e3779b9U;
    mixed ^= mixed >> 16;
    mixed *= 0x85ebca6bU;
    return mixed ^ mixed >> 13;
}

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

/* The seed of this run, from the suite's `runs` or `seeds`. */
#ifndef BYSTANDER_SEED
#define BYSTANDER_SEED 1U
#endif
