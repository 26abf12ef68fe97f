/* SPDX-License-Identifier: Apache-2.0 */
/* Where the watched locals are at each moment, by the instructions that trail.c follows. */
#pragma once

#include "extract/machine.h"
#include "host/timeline/needs.h"
#include "host/trace/record.h"

/* A local, in one call of its function. */
typedef struct {
    uint32_t object;
    object_piece piece;
} slots_place;

typedef struct slots slots;

/* Refuses a local that cannot be watched. */
G_GNUC_WARN_UNUSED_RESULT bool slots_check(const object *local, const plan_target *target,
                                           GError **error);

/* Returns NULL if no local is watched. Borrows all three. */
slots *slots_new(const timeline_setup *setup, machine *m, timeline_summary *summary);
void slots_free(slots *s);

/* Control is at `step`, which has not run yet. `r` gives the time. */
void slots_arrive(slots *s, const record *r, const machine_step *step);

/* It has run. If it moves the stack pointer, `old_sp` is what that was, or 0 if unknown. */
void slots_ran(slots *s, const machine_step *step, uint32_t old_sp);

/* An access has been made, and may have shown where the stack pointer really is. */
void slots_correct(slots *s);

/* A trap has taken control. */
void slots_leave(slots *s);

/* What ran after `address` is not known: for `reason`, or if that is NULL for lost records. */
void slots_forget(slots *s, const record *r, const char *reason, uint32_t address);

/* The locals that the access just taken touched, valid until the next call. */
const slots_place *slots_find(slots *s, const record *access, size_t *count);
