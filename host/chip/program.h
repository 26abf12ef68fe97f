/* SPDX-License-Identifier: Apache-2.0 */
/* Compiles statistics, rules and triggers to the registers of the observer's monitors. */
#pragma once

#include "host/analysis/rules/bind.h"
#include "host/platform/platform.h"
#include "host/trace/wire_format.h"

#define CHIP_MOST_MONITORS 32

typedef enum {
    CHIP_ROLE_TALLY,
    CHIP_ROLE_RULE,
    CHIP_ROLE_START,
    CHIP_ROLE_STOP,
} chip_role;

typedef struct {
    char *name;
    chip_role role;
    const rule *rule;                 /* Borrowed; only of CHIP_ROLE_RULE. */
    uint32_t mode, low_age, high_age; /* Its registers. */
    uint32_t monitors_needed; /* The least MONITORS that holds this one and all before it. */
} chip_monitor;

typedef struct {
    uint32_t index, value;
} chip_write;

typedef struct chip_probes chip_probes;

typedef struct {
    image *img;
    chip_probes *probes;
    GArray *monitors;      /* Of chip_monitor, the tallies first. */
    bool stop_on_fail;     /* A rule's failure ends the capture. */
    bool mute;             /* No record is sent. */
    uint32_t last_records; /* If not 0, only so many are sent, at the end. */
    GByteArray *report;    /* What the monitors held after a run. */
} chip_program;

/* Borrows the first two. `kernel_choice` is as for profile_resolve. */
G_GNUC_WARN_UNUSED_RESULT chip_program *chip_program_new(image *img, const platform *p,
                                                         const char *kernel_choice, GError **error);
void chip_program_free(chip_program *chip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(chip_program, chip_program_free)

/* These refuse, by name, what does not fit. Tallies must be added first. */
G_GNUC_WARN_UNUSED_RESULT bool chip_add_tallies(chip_program *chip, const GPtrArray *objects,
                                                GError **error);
G_GNUC_WARN_UNUSED_RESULT bool chip_add_rules(chip_program *chip, const rule_set *set,
                                              GError **error);
/* `text` is an event or a condition, as in a rule. */
G_GNUC_WARN_UNUSED_RESULT bool chip_add_trigger(chip_program *chip, chip_role role,
                                                const char *text, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool chip_check_size(const chip_program *chip, uint32_t monitors,
                                               GError **error);

/* A bit for each monitor that has this role. */
uint32_t chip_set_of(const chip_program *chip, chip_role role);

/* A bit for each monitor whose failure ends the capture. */
uint32_t chip_stopping_set(const chip_program *chip);

/* The chip_writes that follow a clear. The last starts the monitors. The caller owns the array. */
GArray *chip_writes(const chip_program *chip);

/* Appends the link's commands for all of it, and returns the size of the report that they ask for.
 */
size_t chip_commands(const chip_program *chip, GByteArray *commands);

static inline const chip_monitor *chip_monitor_at(const chip_program *chip, size_t index)
{
    return &g_array_index(chip->monitors, chip_monitor, index);
}
