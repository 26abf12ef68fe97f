/* SPDX-License-Identifier: Apache-2.0 */
/* What the observer is asked to report. Interrupts and exceptions are always reported. */
#pragma once

#include "host/address_map.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FILTER_TO = 1U << 0,     /* Report jumps that arrive here. */
    FILTER_FROM = 1U << 1,   /* Report jumps that leave here. */
    FILTER_DIRECT = 1U << 2, /* Jumps that leave here go to `target`, so the link may omit it. */
    FILTER_CALL = 1U << 3,   /* Jumps that leave here are calls: a hint for compression. */
    FILTER_MUTE = 1U << 4,   /* Jumps that leave here are not reported for arriving at a point. */
    /* Report every arrival here, by a jump or not. On a bus tap, also report the next jump, whose
     * origin tells whether the fetched instruction ran. */
    FILTER_PASS = 1U << 5,
    FILTER_READ = 1U << 6,  /* Report reads of any byte of this aligned word. */
    FILTER_WRITE = 1U << 7, /* Report writes to any byte of this aligned word. */
    FILTER_SHORT = 1U << 8, /* The call here returns two bytes on, not four. */
} filter_flag;

typedef struct {
    uint32_t address; /* Even, and unique among a filter's points. */
    uint32_t target;  /* With FILTER_DIRECT. */
    uint32_t flags;
} filter_point;

/* Gives FILTER_TO, FILTER_FROM, FILTER_READ or FILTER_WRITE to each address from first to last. */
typedef struct {
    uint32_t first;
    uint32_t last;
    uint32_t flags;
} filter_range;

typedef enum {
    FILTER_TAP_BUS,
    FILTER_TAP_RETIRE,
} filter_tap;

/* By filter_tap, and then NULL. */
extern const char *const FILTER_TAP_NAMES[];

/* What the host must know of a core whose code records are not exact as they come. */
typedef struct {
    bool unmarked; /* On the bus, it marks no jumps; on the retire tap, it gives only the PC. */
    uint32_t least_words, most_words; /* That it fetches past a jump. */
    uint32_t most_jump_words;         /* The same, past one that has no condition. */
    uint32_t speculation_words;       /* That it fetches, through jumps, and then takes back. */
    bool quiet_faults;                /* It may take a fault that needs nothing of the handler. */
    bool hides_sleep; /* A trap that ends a sleep may bear the cycle in which the sleep began. */
    bool has_trap_vector;
    uint32_t trap_vector;
} filter_core;

#define FILTER_MOST_PREFETCH_WORDS 64

typedef struct {
    filter_tap tap; /* The source of code records. Data always comes from the bus. */
    bool flow;      /* Report every jump. */
    GArray *points; /* Of filter_point, sorted by address. */
    GArray *ranges; /* Of filter_range. */
    filter_core core;
    GArray *asked; /* Of filter_point, on an unmarked core: what the timeline's stages need. */
} filter;

filter *filter_new(filter_tap tap);
void filter_free(filter *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(filter, filter_free)

/* What the filter says of an address, by its point, its ranges and `flow`. */
uint32_t filter_flags_at(const filter *f, uint32_t address);

/* Orders two filter_point by address. */
int filter_point_compare(const void *a, const void *b);

/* The addresses of the FILTER_PASS points. With no such point, its `slots` is NULL. */
address_map filter_pass_points(const filter *f);
