/* SPDX-License-Identifier: Apache-2.0 */
/* The tasks and interrupts of a run. Indexes are the same each time that a trace is played. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ROSTER_MAIN 0          /* What runs from reset until the first switch, if there is one. */
#define ROSTER_NONE UINT16_MAX /* No entry; also the limit on their number. */

typedef enum {
    ROSTER_START, /* ROSTER_MAIN. */
    ROSTER_TASK,
    ROSTER_IDLE,
    ROSTER_INTERRUPT,
} roster_kind;

typedef struct {
    char *name; /* Unique. It is the firmware's own text: any bytes. */
    roster_kind kind;
    uint32_t address; /* Of a task's structure, or of an interrupt's vector. */
    bool has_jobs;    /* Of a task: its releases and completions are seen. */
    bool nameless;    /* Of a task: its own name was not seen, so it has its structure's. */
    /* Of a nameless task: the named one that had its structure before a gap, or ROSTER_NONE. */
    uint16_t former;
    uint16_t
        namesake; /* The entry that has its own name with no number: itself, if it is the first. */
    bool has_priority;
    int32_t priority;                    /* As the kernel numbers it, without inheritance. */
    int32_t urgency;                     /* The same, but so that the greater always runs first. */
    int32_t least_urgency, most_urgency; /* Of all its jobs. */
} roster_entry;

typedef struct {
    GPtrArray *entries; /* Of roster_entry. */
    GHashTable *by_name;
} roster;

roster *roster_new(void);
void roster_free(roster *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(roster, roster_free)

static inline roster_entry *roster_at(const roster *r, size_t index)
{
    return r->entries->pdata[index];
}

/* The index of the entry with this name, or ROSTER_NONE. */
uint16_t roster_find(const roster *r, const char *name);

/* Whether the name stands for this entry. "x" stands for "x#2" too, and "x#1" only for "x". */
bool roster_answers_to(const roster *r, size_t index, const char *name);

/* Finds the entry or adds it. Where the name is another's, it gets "#2", "#3" and so on. Returns
 * ROSTER_NONE if the roster is full. */
uint16_t roster_enrol(roster *r, const char *name, roster_kind kind, uint32_t address);

/* The same for a task that goes by its structure's name. It is never one that bears that name. */
uint16_t roster_enrol_nameless(roster *r, const char *name, roster_kind kind, uint32_t address);

/* Makes ROSTER_MAIN a task, and returns it. */
uint16_t roster_adopt_main(roster *r, const char *name, roster_kind kind, uint32_t address);
