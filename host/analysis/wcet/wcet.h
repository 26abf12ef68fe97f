/* SPDX-License-Identifier: Apache-2.0 */
/* A function's worst-case exec time by three methods, each with what it rests on. */
#pragma once

#include "host/analysis/wcet/claims.h"
#include "host/analysis/wcet/extremes.h"
#include "host/analysis/wcet/facts.h"
#include "host/timeline/recording.h"

#define WCET_DEFAULT_PROBABILITY 1e-9

typedef struct {
    recording *const *recordings; /* Pooled, in this order. See wcet_check_pool. */
    size_t recording_count;
    const facts *facts;        /* Or NULL. */
    const char *source_folder; /* Where sources are, if not where they were compiled; or NULL. */
    double probability;
    gboolean covered_only; /* The hybrid method leaves out the edges that no run took. */
} wcet_request;

typedef enum {
    WCET_OBSERVED,
    WCET_HYBRID,
    WCET_PROBABILISTIC,
    WCET_METHODS
} wcet_method;
extern const char *const WCET_METHOD_NAMES[WCET_METHODS + 1]; /* Ends with NULL. */

typedef struct {
    bool known;
    uint64_t cycles;
    char *note; /* What it rests on, or why it is not known. */
} wcet_figure;

/* A source line, or a block of code that has none. The texts belong to the image. */
typedef struct {
    const char *file; /* Or NULL. */
    uint32_t number;
    uint32_t address; /* The lowest. */
    const char *function;
    uint64_t count; /* On a path: how often its busiest instruction runs. */
    double cycles;  /* On a path. The time between two jumps is shared out by size of code. */
} wcet_line;

/* A loop, or a recursion. */
typedef struct {
    uint32_t address; /* Of the loop's first block, or the function's entry. */
    bool recursion;
    bool declared;
    uint64_t observed; /* The most times that `address` ran in one entry from outside. */
    uint64_t bound;    /* The same, as the analysis allows it. */
    char *note;        /* Where the bound came from, or why a declaration was refused; or NULL. */
} wcet_loop;

/* An edge that no run took and no annotation excludes, out of a block that ran. */
typedef struct {
    uint32_t from, to;
} wcet_gap;

typedef struct {
    uint32_t blocks, blocks_covered;
    uint32_t branches, branches_covered; /* Each way out of a block that has several. */
    GArray *unreached;                   /* Of wcet_line. */
    GArray *gaps;                        /* Of wcet_gap. */
} wcet_coverage;

typedef struct {
    char *function; /* NULL for a list of samples, as is `img`. */
    image *img;     /* Borrowed. */
    uint32_t clock_hz;
    wcet_figure figures[WCET_METHODS];

    uint64_t calls; /* Finished ones. */
    uint64_t unfinished;
    uint64_t longest_cycles;
    char *longest_call;         /* Which it was, in words; NULL if there is no call. */
    uint64_t unfinished_cycles; /* The longest elapsed time that an unfinished call had reached. */
    char *incomplete;           /* Why calls may be missing, or NULL. No figure is known then. */
    char *violation;            /* The declaration that a run broke, or NULL. */

    /* The arrays are empty, and `blocks` is 0, where the trace does not give them. */
    wcet_coverage coverage;
    GArray *observed_path; /* Of wcet_line, by file and line: the longest call. */
    GArray *worst_path;    /* The same for the hybrid figure. */
    GArray *loops;         /* Of wcet_loop. */
    bool is_bound;         /* Of the hybrid figure. Else it is an estimate. */

    GArray *samples;    /* Of double, in order: what `extremes` was given. */
    extremes *extremes; /* NULL if `incomplete`. */
} wcet;

/* Sets these members from --probability and --sources as typed; each may be NULL. Borrows
 * `sources`. */
G_GNUC_WARN_UNUSED_RESULT bool wcet_take_options(wcet_request *request, const char *probability,
                                                 const char *sources, GError **error);

/* Fails unless the traces are of the same code and tap, and none is there twice. */
G_GNUC_WARN_UNUSED_RESULT bool wcet_check_pool(const wcet_request *request, GError **error);

/* A method that does not apply is no failure: its figure's note says why. `function` is a selector
 * for one function that every trace watched. The recordings must outlive the result. */
G_GNUC_WARN_UNUSED_RESULT wcet *wcet_of(const wcet_request *request, const char *function,
                                        GError **error);

/* From an array of at least one double, to which it takes a reference. */
wcet *wcet_of_samples(GArray *samples, double probability);

void wcet_free(wcet *w);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wcet, wcet_free)

typedef enum {
    WCET_NOT_REFUTED,
    WCET_REFUTED,
    WCET_UNDECIDED
} wcet_verdict;

/* Judges a claim by the calls that were seen. The caller frees `*note`. */
wcet_verdict wcet_judge(const wcet *w, const claim *c, char **note);
