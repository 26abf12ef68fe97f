/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a value change dump (IEEE 1364), plain or gzipped, in flat memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define VCD_MOST_SLOTS 32

typedef struct vcd vcd;

/* A vector may be dumped in pieces, each a variable of the same scope and name. */
typedef struct {
    const char *scope; /* Its parts joined by dots. Equal texts are one pointer. */
    const char *name;  /* With no range of bits. */
    const char *code;  /* Aliases share one pointer. */
    uint32_t bits;
    uint32_t lowest_bit;
    bool ascends; /* As [0:7] does, whose least significant bit is number 7. */
} vcd_variable;

/* Where a bit is x or z, `unknown` has a 1 and `value` a 0. */
typedef struct {
    uint32_t value[VCD_MOST_SLOTS];
    uint32_t unknown[VCD_MOST_SLOTS];
} vcd_sample;

typedef enum {
    VCD_EDGE,
    VCD_END,
    VCD_CUT,    /* The file stops in mid-word, or the dump was turned off. The error says which. */
    VCD_FAILED, /* With an error. */
} vcd_result;

/* Reads the header. */
G_GNUC_WARN_UNUSED_RESULT vcd *vcd_open(const char *path, GError **error);
void vcd_free(vcd *v);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vcd, vcd_free)

const char *vcd_path(const vcd *v);
const vcd_variable *vcd_variables(const vcd *v, size_t *count);

/* Makes so many `bits` of a variable, above its `skip` least significant ones, drive a slot's from
 * `shift` up. Bits past the 32nd of either are dropped. Driven bits start unknown, and all others
 * stay 0. */
void vcd_connect(vcd *v, const vcd_variable *variable, unsigned skip, unsigned bits, unsigned slot,
                 unsigned shift);

/* Reads up to the next rise of `clock_slot`, and gives what a flip-flop takes in at that edge: the
 * values from before all changes at its time. The sample is valid until the next call. */
vcd_result vcd_next_edge(vcd *v, unsigned clock_slot, const vcd_sample **sample, GError **error);

/* The time of the last edge, as the file writes it. */
uint64_t vcd_edge_time(const vcd *v);
