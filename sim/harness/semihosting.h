/* SPDX-License-Identifier: Apache-2.0 */
/* Serves RISC-V semihosting as a debugger would: the console, the time and exit, but no files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SEMIHOSTING_NONE,        /* An ordinary breakpoint. */
    SEMIHOSTING_SERVED,      /* `result` goes to a0. */
    SEMIHOSTING_EXITED,      /* `result` is the exit code. */
    SEMIHOSTING_UNSUPPORTED, /* `result` is the operation. */
} semihosting_kind;

typedef struct {
    semihosting_kind kind;
    uint32_t result;
} semihosting_answer;

typedef struct {
    uint32_t *ram;
    bool cached; /* A cache would hide from the firmware what is written to RAM here. */
    uint32_t feature_offset;
} semihosting;

/* Answers the ebreak at `pc`, given registers a0 and a1. The console is standard output. */
semihosting_answer semihosting_serve(semihosting *s, uint32_t pc, uint32_t operation,
                                     uint32_t argument, uint64_t cycles);
