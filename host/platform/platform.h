/* SPDX-License-Identifier: Apache-2.0 */
/* A platform: what a target is, how to build for it, and the settings chosen for a run. */
#pragma once

#include "host/trace/filter.h"

typedef enum {
    PLATFORM_SIM_VERILATOR,
    PLATFORM_SIM_GHDL,
} platform_sim;

typedef enum {
    PLATFORM_CACHE_NONE,
    PLATFORM_CACHE_WRITE_THROUGH, /* Hides reads from the bus tap. */
    PLATFORM_CACHE_WRITE_BACK,    /* Hides writes too. */
} platform_cache;

typedef struct {
    uint32_t first;
    uint32_t last;
} platform_region;

typedef enum {
    PLATFORM_SETTING_SWITCH, /* on (1) or off (0). */
    PLATFORM_SETTING_NUMBER,
} platform_setting_type;

typedef struct {
    char *name;
    char *description;
    platform_setting_type type;
    uint32_t min, max, default_value;
    uint32_t value;
    uint32_t register_address; /* Where firmware can write a new value, or 0. */
} platform_setting;

typedef enum {
    PLATFORM_LOAD,  /* Puts the firmware in a board's memory, and leaves it halted. */
    PLATFORM_RESET, /* Lets it run, once the observer is armed. */
} platform_command;

/* Read the fields freely; change them only through the functions below. */
typedef struct {
    char *name;
    char *isa; /* As -march spells it: "rv32imc". */
    uint32_t clock_hz;
    char *compiler;       /* A program's name or path; NULL if the platform builds nothing. */
    char **flags;         /* For compiling and linking. Ends with NULL; may be empty. */
    char *linker_script;  /* An absolute path, or NULL. */
    char **start_up;      /* Sources linked into each program, as absolute paths. Like `flags`. */
    bool has_tap[2];      /* By filter_tap. */
    filter_tap tap;       /* The default, until platform_choose_tap. */
    bool retire_pc_only;  /* The retire tap sees only valid and PC. */
    bool no_quiet_faults; /* The file says quiet_faults = no. */
    bool no_dma_chains;   /* The file says dma_chains = no. */
    bool sleep_shows;     /* The retire tap sees when a sleep ends. */
    bool sized_reads;     /* The bus shows which bytes of a word a load wants. */
    bool marks_jumps;
    uint32_t prefetch_words; /* The most that the core fetches past a jump. */
    uint32_t least_prefetch_words;
    uint32_t jump_prefetch_words; /* The most past a jump that has no condition. */
    uint32_t speculation_words; /* The most that it fetches, through jumps, and then takes back. */
    bool pipelined_wishbone;
    char **signals;  /* Each PIN=PATH in a waveform; or NULL. */
    bool code_cache; /* Caches count only if they stand between the CPU and the bus tap. */
    platform_cache data_cache;
    bool fixed_timing;     /* The time of a path is the sum of the times of its edges, */
    char *varying_setting; /* while this setting, if there is one, is off. */
    GArray *ram;           /* Of platform_region. */
    bool has_trap_vector;
    uint32_t trap_vector;
    uint32_t claim_address; /* The interrupt controller's register that names a source, or 0. */
    uint32_t dma_start;     /* A write there starts each job of another master; or 0. */
    GArray *settings;       /* Of platform_setting, in the file's order. */
    char *simulators[2];    /* By platform_sim: a path, perhaps within the data folder, or NULL. */
    platform_sim sim;
    uint32_t baud;      /* Of a board's UART, or 0. */
    bool has_loader;    /* The board takes its firmware and settings over that link. */
    char **commands[2]; /* By platform_command: a program and its arguments, or NULL. */
    char *folder;       /* Of the platform's file, where they run; or NULL. */
    char *port;         /* Where the board is; NULL to simulate. */
} platform;

#define PLATFORM_DEFAULT "reference"
#define PLATFORM_FIRST_CYCLE "first_cycle" /* A setting of the observer, and not of the SoC. */
#define PLATFORM_LEAST_BAUD 9600
#define PLATFORM_MOST_BAUD 100000000

/* Loads a built-in platform by name, or else a file. NULL means PLATFORM_DEFAULT. */
G_GNUC_WARN_UNUSED_RESULT platform *platform_load(const char *name_or_path, GError **error);
platform *platform_copy(const platform *p);
void platform_free(platform *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(platform, platform_free)

/* These take what the user typed. A NULL name keeps the default. */
G_GNUC_WARN_UNUSED_RESULT bool platform_choose_sim(platform *p, const char *name, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool platform_choose_port(platform *p, const char *name, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool platform_choose_tap(platform *p, const char *name, GError **error);

/* Changes a setting, or `trap_vector`, which every platform takes. */
G_GNUC_WARN_UNUSED_RESULT bool platform_set(platform *p, const char *key, const char *value,
                                            GError **error);
/* The same, from "KEY=VALUE". */
G_GNUC_WARN_UNUSED_RESULT bool platform_apply(platform *p, const char *assignment, GError **error);

/* Ignores letter case. NULL if there is no such setting. */
const platform_setting *platform_find_setting(const platform *p, const char *name);

/* The number that a run's first cycle bears. */
uint32_t platform_first_cycle(const platform *p);

/* Whether time depends on the path alone. If a setting is why not, `*setting` gets its name. */
bool platform_timing_is_fixed(const platform *p, const char **setting);

/* The canonical text of the platform with its tap and settings, for traces and results. It holds
 * no folder of this machine and no choice of simulator, and is itself a platform file. */
char *platform_to_text(const platform *p);

/* Reads such a text, touching no file. `origin` names it in errors. */
G_GNUC_WARN_UNUSED_RESULT platform *platform_from_text(const char *text, const char *origin,
                                                       GError **error);

/* The absolute path of `relative` ("target/link.ld", "sim/reference-verilator") in the product's
 * data folder: lib/bystander, beside the executable or beside its folder. CMake names that folder
 * ${PROJECT_BINARY_DIR}/lib/bystander. Fails with HOST_ERROR_TARGET if the file is not there. */
G_GNUC_WARN_UNUSED_RESULT char *platform_data_path(const char *relative, GError **error);
