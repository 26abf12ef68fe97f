/* SPDX-License-Identifier: Apache-2.0 */
/* A waveform's signals, looked up by path or by the usual ending of their names. */
#pragma once

#include "host/platform/wave/vcd.h"

/* All the pieces of one vector. */
typedef struct {
    char *path;                   /* SCOPE.NAME, as the file spells it. */
    const char *scope;            /* The file's. */
    char *stem;                   /* The name in lower case, with no mark of a port's direction. */
    char direction;               /* 'i', 'o', or 0. */
    GPtrArray *pieces;            /* Of vcd_variable. */
    uint32_t lowest_bit, end_bit; /* Of a slice, these leave out some bits of the pieces. */
} wave_signal;

typedef struct {
    GPtrArray *all;       /* Of wave_signal, in the file's order. */
    GPtrArray *slices;    /* Of wave_signal: those that signals_at has made. */
    GHashTable *by_scope; /* Of GPtrArray of the same. */
} signals;

/* Borrows the file's variables. */
signals *signals_new(const vcd *v);
void signals_free(signals *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(signals, signals_free)

/* Whether the two are one net under two names. Either may be NULL. */
bool signals_same(const wave_signal *a, const wave_signal *b);

/* Whether `path` is `ending`, or ends with a dot and `ending`. Letter case does not matter, and
 * `ending` may have slashes for dots. */
bool signals_path_ends(const char *path, const char *ending);

/* If the stem ends with one of the blank-separated `names`, what comes before that; else NULL. */
char *signals_prefix(const wave_signal *signal, const char *names);

/* The scope's signal whose stem is `prefix` and the earliest of `names`, or NULL. With a
 * `direction`, only such ports count. */
const wave_signal *signals_find(const signals *s, const char *scope, const char *prefix,
                                const char *names, char direction);

/* The one signal whose path ends with `path`, or the bits of one that a last [N] or [N:M] names.
 * Fails if there is none, or several nets. */
const wave_signal *signals_at(const signals *s, const char *path, GError **error);
