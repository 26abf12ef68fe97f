/* SPDX-License-Identifier: Apache-2.0 */
/* Exact order statistics in bounded memory: counts by bucket, with buckets that widen only when
 * the budget is spent. */
#include "host/analysis/tally.h"

#include <stdlib.h>

#define FIRST_SLOT_BITS 2U
/* A table may grow this far whatever the budget, so that every pass advances. */
#define ASSURED_SLOT_BITS 6U
#define CACHE_BYTES ((size_t)1 << 19)
#define SIFTED_SAMPLES 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

typedef struct {
    uint64_t key;   /* The value, less its low `shift` bits. */
    uint64_t count; /* 0 marks a free slot. */
} bucket;

typedef struct {
    bucket *slots; /* NULL until the first value. */
    uint32_t used;
    uint32_t mask; /* The slots, less one. */
    uint8_t slot_bits;
    uint8_t shift;
} histogram;

/* One wanted percentile: the value of this rank among the `width` values from `low` on. */
typedef struct {
    uint64_t low;
    uint64_t width; /* 0 once `low` is the answer. */
    uint64_t rank;
    histogram within;
} search;

struct tally {
    size_t series_count;
    size_t percent_count;
    unsigned *percents;
    size_t budget_bytes;
    size_t spent_bytes;
    histogram *whole; /* One for each series, in the first pass; then NULL. */
    search *searches; /* percent_count for each series. */
};

static size_t slot_count(const histogram *h)
{
    return h->slots != NULL ? (size_t)1 << h->slot_bits : 0;
}

/* Neighbouring values get neighbouring slots, and so seldom collide. */
static inline size_t home(const histogram *h, uint64_t key)
{
    uint64_t lap = ((key >> h->slot_bits) * GOLDEN_RATIO) >> 32;
    return (key + lap) & h->mask;
}

static inline bucket *find(const histogram *h, uint64_t key)
{
    size_t i = home(h, key);
    while (G_UNLIKELY(h->slots[i].key != key) && h->slots[i].count != 0)
        i = (i + ((key * GOLDEN_RATIO) >> 32 | 1)) & h->mask;
    return &h->slots[i];
}

static inline void count_key(histogram *h, uint64_t key, uint64_t count)
{
    bucket *b = find(h, key);
    h->used += b->count == 0;
    b->key = key;
    b->count += count;
}

static void release(tally *t, histogram *h)
{
    t->spent_bytes -= slot_count(h) * sizeof(bucket);
    g_free(h->slots);
    *h = (histogram){0};
}

static void rebuild(tally *t, histogram *h, unsigned slot_bits, unsigned more_shift)
{
    histogram next = {.slots = g_new0(bucket, (size_t)1 << slot_bits),
                      .mask = (1U << slot_bits) - 1,
                      .slot_bits = (uint8_t)slot_bits,
                      .shift = (uint8_t)(h->shift + more_shift)};
    t->spent_bytes += slot_count(&next) * sizeof(bucket);
    for (size_t i = 0; i < slot_count(h); i++)
        if (h->slots[i].count != 0)
            count_key(&next, h->slots[i].key >> more_shift, h->slots[i].count);
    release(t, h);
    *h = next;
}

static bool is_full(const histogram *h)
{
    return h->used * 2 >= h->mask;
}

static G_GNUC_NO_INLINE void make_room(tally *t, histogram *h)
{
    if (h->slot_bits < ASSURED_SLOT_BITS ||
        t->spent_bytes + slot_count(h) * sizeof(bucket) <= t->budget_bytes)
        rebuild(t, h, MAX(FIRST_SLOT_BITS, h->slot_bits + 1U), 0);
    while (is_full(h))
        rebuild(t, h, h->slot_bits, 2);
}

static G_GNUC_NO_INLINE void count_new_value(tally *t, histogram *h, uint64_t value)
{
    if (is_full(h))
        make_room(t, h);
    count_key(h, value >> h->shift, 1);
}

static inline void count_value(tally *t, histogram *h, uint64_t value)
{
    uint64_t key = value >> h->shift;
    bucket *b = G_LIKELY(h->slots != NULL) ? find(h, key) : NULL;
    if (G_LIKELY(b != NULL && b->count != 0))
        b->count++;
    else
        count_new_value(t, h, value);
}

static void add_first(tally *t, const tally_sample *samples, size_t count)
{
    histogram *whole = t->whole;
    for (size_t i = 0; t->spent_bytes > CACHE_BYTES && i < count; i++) {
        const histogram *h = &whole[samples[i].series];
        if (h->slots != NULL)
            __builtin_prefetch(&h->slots[home(h, samples[i].value >> h->shift)], 1);
    }
    for (const tally_sample *s = samples; s < samples + count; s++)
        count_value(t, &whole[s->series], s->value);
}

/* Whether a value lies in a search's bucket cannot be foreseen, so they are sifted with no branch.
 */
static void add_again(tally *t, const tally_sample *samples, size_t count)
{
    for (size_t which = 0; which < t->percent_count; which++) {
        struct {
            search *s;
            uint64_t value;
        } kept[SIFTED_SAMPLES];
        size_t kept_count = 0;
        for (size_t i = 0; i < count; i++) {
            search *s = &t->searches[samples[i].series * t->percent_count + which];
            kept[kept_count].s = s;
            kept[kept_count].value = samples[i].value;
            kept_count += samples[i].value - s->low < s->width;
        }
        for (size_t i = 0; i < kept_count; i++)
            count_value(t, &kept[i].s->within, kept[i].value);
    }
}

void tally_add_all(tally *t, const tally_sample *samples, size_t count)
{
    for (size_t done = 0; done < count; done += SIFTED_SAMPLES)
        (t->whole != NULL ? add_first : add_again)(t, samples + done,
                                                   MIN(count - done, SIFTED_SAMPLES));
}

void tally_add(tally *t, size_t series, uint64_t value)
{
    tally_add_all(t, &(tally_sample){value, series}, 1);
}

static int by_key(const void *a, const void *b)
{
    uint64_t x = ((const bucket *)a)->key;
    uint64_t y = ((const bucket *)b)->key;
    return (x > y) - (x < y);
}

/* Leaves the used buckets in front, in order. Returns how many values they hold. */
static uint64_t sort_buckets(histogram *h)
{
    uint64_t total = 0;
    size_t used = 0;
    for (size_t i = 0; i < slot_count(h); i++) {
        total += h->slots[i].count;
        if (h->slots[i].count != 0)
            h->slots[used++] = h->slots[i];
    }
    if (used > 0)
        qsort(h->slots, used, sizeof(bucket), by_key);
    return total;
}

/* Moves the search into the bucket that holds its rank. */
static void narrow(search *s, const histogram *sorted)
{
    s->width = 0;
    for (size_t i = 0; i < sorted->used; i++) {
        const bucket *b = &sorted->slots[i];
        if (s->rank <= b->count) {
            s->low = b->key << sorted->shift;
            s->width = sorted->shift > 0 ? (uint64_t)1 << sorted->shift : 0;
            return;
        }
        s->rank -= b->count;
    }
}

static void start_searches(tally *t)
{
    search *s = t->searches;
    for (size_t series = 0; series < t->series_count; series++) {
        histogram *h = &t->whole[series];
        uint64_t total = sort_buckets(h);
        for (size_t i = 0; i < t->percent_count; i++, s++) {
            s->rank = total / 100 * t->percents[i] + (total % 100 * t->percents[i] + 99) / 100;
            narrow(s, h);
        }
        release(t, h);
    }
    g_clear_pointer(&t->whole, g_free);
}

bool tally_settle(tally *t)
{
    bool first_pass = t->whole != NULL;
    if (first_pass)
        start_searches(t);
    bool settled = true;
    for (size_t i = 0; i < t->series_count * t->percent_count; i++) {
        search *s = &t->searches[i];
        if (!first_pass && s->width > 0) {
            sort_buckets(&s->within);
            narrow(s, &s->within);
            release(t, &s->within);
        }
        settled = settled && s->width == 0;
    }
    return settled;
}

uint64_t tally_percentile(const tally *t, size_t series, size_t which)
{
    return t->searches[series * t->percent_count + which].low;
}

tally *tally_new(size_t series_count, const unsigned *percents, size_t percent_count,
                 size_t budget_bytes)
{
    tally *t = g_new0(tally, 1);
    t->series_count = series_count;
    t->percent_count = percent_count;
    t->percents = g_memdup2(percents, percent_count * sizeof *percents);
    t->budget_bytes = budget_bytes;
    t->whole = g_new0(histogram, series_count + 1);
    t->searches = g_new0(search, series_count * percent_count + 1);
    return t;
}

void tally_free(tally *t)
{
    if (t == NULL)
        return;
    for (size_t i = 0; t->whole != NULL && i < t->series_count; i++)
        g_free(t->whole[i].slots);
    for (size_t i = 0; i < t->series_count * t->percent_count; i++)
        g_free(t->searches[i].within.slots);
    g_free(t->whole);
    g_free(t->searches);
    g_free(t->percents);
    g_free(t);
}
