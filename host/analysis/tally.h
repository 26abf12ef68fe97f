/* SPDX-License-Identifier: Apache-2.0 */
/* Exact order statistics of many series, in bounded memory. While the distinct values fit, one
 * pass settles everything; beyond that, the caller repeats the same values until it is told to
 * stop, and each pass narrows the place of each wanted rank. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TALLY_DEFAULT_BUDGET_BYTES ((size_t)16 << 20)

typedef struct tally tally;

/* Finds, for each series, the nearest-rank percentile at each of `percents` (1 to 100). */
tally *tally_new(size_t series_count, const unsigned *percents, size_t percent_count,
                 size_t budget_bytes);
void tally_free(tally *t);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tally, tally_free)

void tally_add(tally *t, size_t series, uint64_t value);

typedef struct {
    uint64_t value;
    size_t series;
} tally_sample;

/* The same for many values, and several times as fast. */
void tally_add_all(tally *t, const tally_sample *samples, size_t count);

/* Ends a pass. Returns true if all is settled, and false if it needs the same values again. */
bool tally_settle(tally *t);

/* Once settled: the percentile at percents[which], of a series that has values. */
uint64_t tally_percentile(const tally *t, size_t series, size_t which);
