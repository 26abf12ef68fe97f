/* SPDX-License-Identifier: Apache-2.0 */
/* What changed from one baseline to another, and whether that passes a gate. */
#pragma once

#include "host/report/compare/baseline.h"

typedef struct {
    const char *max_regress; /* As typed: a share or a time. NULL for no gate. */
    bool allow_unlike;
} changes_options;

/* In the order in which they are listed. */
typedef enum {
    CHANGE_FAILED, /* A run on either side has no figures to trust. */
    CHANGE_LIMIT,  /* The new run broke a limit or a rule of its suite. */
    CHANGE_VANISHED,
    CHANGE_REGRESSED, /* Slower by more than the gate allows. */
    CHANGE_SLOWER,
    CHANGE_FASTER,
    CHANGE_APPEARED,
    CHANGE_COUNT, /* Another number of samples. */
    CHANGE_SAME,
    CHANGE_VERDICTS,
} change_verdict;

extern const char *const CHANGE_VERDICT_NAMES[CHANGE_VERDICTS];

typedef struct {
    /* Borrowed. The first is "" for a trace; the others are "" where it is about a whole run. */
    const char *configuration, *name, *statistic, *note;
    results_figure old, new;
    results_figure difference; /* The new less the old. */
    uint32_t clock_hz;         /* 0 if the figures are no times, or the clocks differ. */
    change_verdict verdict;
    size_t order;
} change;

typedef struct {
    GArray *list; /* Of change: first what fails a gate, then the largest. */
    size_t counts[CHANGE_VERDICTS];
    size_t compared;  /* Objects that have times on both sides. */
    GPtrArray *notes; /* Of text: how the two sides were not alike. */
    const char *max_regress;
    GStringChunk *texts;
} changes;

/* Borrows both baselines and the options' text. */
G_GNUC_WARN_UNUSED_RESULT changes *changes_find(json_t *old, json_t *new,
                                                const changes_options *options, GError **error);
void changes_free(changes *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(changes, changes_free)

/* Whether a change with this verdict makes the exit status 1. */
bool changes_fails(const changes *c, change_verdict verdict);

/* Why the comparison does not pass, or NULL. The caller frees it. */
char *changes_fault(const changes *c);
