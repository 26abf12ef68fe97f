/* SPDX-License-Identifier: Apache-2.0 */
/* The words of a platform file, which its reader and its writer share. */
#pragma once

#include <stddef.h>

#define UNLESS "unless "

typedef enum {
    KEY_ISA,
    KEY_CLOCK,
    KEY_TAPS,
    KEY_NAME, /* This one and those after it are optional. */
    KEY_COMPILER,
    KEY_FLAGS,
    KEY_LINKER_SCRIPT,
    KEY_START_UP,
    KEY_RETIRE_PORT,
    KEY_SIZED_READS,
    KEY_QUIET_FAULTS,
    KEY_SLEEP_SHOWS,
    KEY_MARKS_JUMPS,
    KEY_PREFETCH_WORDS,
    KEY_JUMP_PREFETCH_WORDS,
    KEY_SPECULATION_WORDS,
    KEY_PIPELINED_WISHBONE,
    KEY_SIGNALS,
    KEY_CODE_CACHE,
    KEY_DATA_CACHE,
    KEY_FIXED_TIMING,
    KEY_RAM,
    KEY_TRAP_VECTOR,
    KEY_CLAIM,
    KEY_DMA_START,
    KEY_DMA_CHAINS,
    KEY_BAUD,
    KEY_LOADER,
    KEY_LOAD,
    KEY_RESET,
    KEY_VERILATOR,
    KEY_GHDL,
    KEY_COUNT,
} platform_key;

static const char *const KEYS[] = {
    "isa",
    "clock",
    "taps",
    "name",
    "compiler",
    "flags",
    "linker_script",
    "start_up",
    "retire_port",
    "sized_reads",
    "quiet_faults",
    "sleep_shows",
    "marks_jumps",
    "prefetch_words",
    "jump_prefetch_words",
    "speculation_words",
    "pipelined_wishbone",
    "signals",
    "code_cache",
    "data_cache",
    "fixed_timing",
    "ram",
    "trap_vector",
    "claim",
    "dma_start",
    "dma_chains",
    "baud",
    "loader",
    "load",
    "reset",
    "verilator",
    "ghdl",
    NULL,
};

enum {
    SETTING_DESCRIPTION,
    SETTING_RANGE,
    SETTING_DEFAULT,
    SETTING_VALUE,
    SETTING_REGISTER,
};

static const char *const SETTING_KEYS[] = {"description", "range",    "default",
                                           "value",       "register", NULL};
static const char *const CACHES[] = {"none", "write-through", "write-back", NULL};
