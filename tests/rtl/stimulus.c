/* SPDX-License-Identifier: Apache-2.0 */
/* Makes scripts for observer_bench.vhd, and the records that record.h and filter.h promise. */
#include "tests/rtl/stimulus.h"

/* The bench's FLAGS. */
enum {
    BUS_NONSEQ = 2,
    BUS_WRITE = 1 << 2,
    BUS_DATA = 1 << 3,
    BUS_SIZE_SHIFT = 4,
    BUS_BURST_SHIFT = 6,
    BUS_MASTER = 1 << 9,
    BUS_READY = 1 << 10,
    BUS_ERROR = 1 << 11,
    CORE_VALID = 1 << 12,
    CORE_COMPRESSED = 1 << 13,
    CORE_TRAP = 1 << 14,
    CORE_HANDLER = 1 << 15,
    CORE_BUSY = 1 << 16,
};

enum {
    REGION_BYTES = 1024,
    NO_RECORD = RECORD_END,
};

/* Two share a page, one straddles two pages, and one wraps round to address 0. */
static const uint32_t regions[] = {0x80000000, 0x80004400, 0x8001FE00, 0xFFFFFE00};

stimulus *stimulus_new(uint32_t seed, filter_tap tap, uint64_t first_cycle)
{
    stimulus *s = g_new(stimulus, 1);
    *s = (stimulus){
        .filter = filter_new(tap),
        .marked = true,
        .cycle = first_cycle,
        .random = g_rand_new_with_seed(seed),
        .script = g_string_new(NULL),
        .expected = g_array_new(FALSE, FALSE, sizeof(record)),
        .pc = regions[0],
        .arrival = RECORD_JUMP,
        .retired_cycle = first_cycle,
        .transfer.kind = NO_RECORD,
    };
    return s;
}

void stimulus_free(stimulus *s)
{
    filter_free(s->filter);
    g_rand_free(s->random);
    g_string_free(s->script, TRUE);
    g_array_unref(s->expected);
    g_free(s);
}

static uint32_t below(stimulus *s, uint32_t limit)
{
    return g_rand_int(s->random) % limit;
}

static uint32_t any_address(stimulus *s)
{
    uint32_t region = regions[below(s, G_N_ELEMENTS(regions))];
    return region + below(s, REGION_BYTES);
}

static int compare_points(const void *a, const void *b)
{
    uint32_t left = ((const filter_point *)a)->address;
    uint32_t right = ((const filter_point *)b)->address;
    return (left > right) - (left < right);
}

static filter_point point_at(const stimulus *s, uint32_t address)
{
    filter_point none = {.address = address};
    guint index = 0;
    if (!g_array_binary_search(s->filter->points, &none, compare_points, &index))
        return none;
    return g_array_index(s->filter->points, filter_point, index);
}

void stimulus_scatter(stimulus *s, unsigned points, unsigned ranges, uint32_t allowed_flags)
{
    while (s->filter->points->len < points) {
        filter_point point = {.address = any_address(s) & ~1U};
        point.target = any_address(s) & ~1U;
        point.flags = g_rand_int(s->random) & allowed_flags;
        if (below(s, 4) != 0)
            point.flags &= ~(uint32_t)FILTER_PASS;
        if (point.address % 4 != 0)
            point.flags &= ~(uint32_t)(FILTER_READ | FILTER_WRITE);
        if (point.flags != 0 && point_at(s, point.address).flags == 0) {
            g_array_append_val(s->filter->points, point);
            g_array_sort(s->filter->points, compare_points);
        }
    }
    for (unsigned i = 0; i < ranges; i++) {
        filter_range range = {.first = any_address(s)};
        range.last = range.first + below(s, 100);
        range.last = MAX(range.first, range.last);
        range.flags = g_rand_int(s->random) & allowed_flags &
                      (FILTER_TO | FILTER_FROM | FILTER_READ | FILTER_WRITE);
        g_array_append_val(s->filter->ranges, range);
    }
}

static uint32_t flags_of(const stimulus *s, uint32_t point, uint32_t first, uint32_t last)
{
    uint32_t flags = point_at(s, point).flags;
    for (guint i = 0; i < s->filter->ranges->len; i++) {
        const filter_range *range = &g_array_index(s->filter->ranges, filter_range, i);
        if (first <= range->last && last >= range->first)
            flags |= range->flags;
    }
    return flags;
}

static void expect_code(stimulus *s, record_kind kind, uint32_t to, uint64_t cycle)
{
    bool bus = s->filter->tap == FILTER_TAP_BUS;
    uint32_t leaving = flags_of(s, s->origin, s->origin, s->origin);
    uint32_t arriving = flags_of(s, to, to, to);
    bool pass = (arriving & FILTER_PASS) != 0;
    bool upper = bus && to % 4 == 0 && (point_at(s, to + 2).flags & FILTER_PASS) != 0;

    bool wanted = true;
    if (kind == RECORD_STEP || kind == RECORD_FETCH) {
        wanted = pass;
    } else {
        if (kind == RECORD_JUMP)
            wanted = s->filter->flow || s->passed || pass || upper ||
                     (leaving & FILTER_FROM) != 0 ||
                     ((arriving & FILTER_TO) != 0 && (leaving & FILTER_MUTE) == 0);
        s->passed = false;
    }
    s->passed |= bus && (pass || upper);

    record whole = {.kind = (uint8_t)kind, .cycle = cycle, .from = s->origin, .to = to};
    record half = {.kind = RECORD_FETCH, .cycle = cycle, .from = to, .to = to + 2};
    if (wanted)
        g_array_append_val(s->expected, whole);
    if (upper)
        g_array_append_val(s->expected, half);
    s->origin = to;
}

/* Chooses what the instruction at s->pc does. Returns false if it runs straight on. */
static bool choose_jump(stimulus *s, uint32_t length, uint32_t *to)
{
    filter_point here = point_at(s, s->pc);
    if (s->straight > 0) {
        s->straight--;
        return false;
    }
    if (below(s, (here.flags & FILTER_CALL) != 0 ? 1 : 4) != 0)
        return false;

    uint32_t choice = below(s, 8);
    if ((here.flags & FILTER_DIRECT) != 0)
        *to = here.target;
    else if (choice < 4 && s->depth > 0)
        *to = s->callers[--s->depth];
    else if (choice == 7)
        *to = regions[0] + 0x20;
    else if (choice < 6)
        *to = s->pc + 2 * below(s, 270) - 270;
    else
        *to = any_address(s) & ~1U;
    if ((here.flags & FILTER_CALL) != 0 && s->depth < G_N_ELEMENTS(s->callers))
        s->callers[s->depth++] = s->pc + length;
    s->straight = below(s, 60) == 0 ? below(s, 200) : 0;
    return true;
}

/* A call's length is what the observer takes it for, so that returns are predicted. */
static uint32_t instruction_length(stimulus *s)
{
    if ((point_at(s, s->pc).flags & FILTER_CALL) != 0)
        return point_at(s, s->pc + 2).flags != 0 ? 2 : 4;
    return 2 + 2 * below(s, 2);
}

/* Returns the retirement port's flags for this cycle, and leaves the successor in s->pc. */
static unsigned retire(stimulus *s)
{
    unsigned flags = CORE_VALID;
    if (s->arrival != RECORD_STEP) {
        expect_code(s, s->arrival, s->pc, s->retired_cycle);
        flags |= s->arrival == RECORD_JUMP ? 0 : CORE_HANDLER;
    }
    s->arrival = RECORD_STEP;
    s->retired_cycle = s->cycle;

    uint32_t length = instruction_length(s);
    flags |= length == 2 ? CORE_COMPRESSED : 0;
    if (below(s, 60) == 0) {
        s->arrival = RECORD_EXCEPTION;
        return flags | CORE_TRAP;
    }
    uint32_t to = s->pc + length;
    choose_jump(s, length, &to);
    expect_code(s, to == s->pc + length ? RECORD_STEP : RECORD_JUMP, to, s->cycle);
    s->pc = to;
    if (below(s, 40) == 0)
        s->arrival = RECORD_INTERRUPT;
    return flags;
}

static void add_cycle(stimulus *s, unsigned flags, uint32_t address, uint32_t lanes, bool busy)
{
    bool trapping = s->arrival == RECORD_INTERRUPT || s->arrival == RECORD_EXCEPTION;
    uint32_t pc = s->pc;
    if (busy && s->filter->tap == FILTER_TAP_RETIRE) {
        if (!trapping && below(s, 4) != 0) {
            flags |= retire(s);
        } else if (trapping && s->cycle > s->retired_cycle + 1 && below(s, 4) == 0) {
            pc = s->pc = any_address(s) & ~1U;
            flags |= retire(s);
        } else if (s->arrival != RECORD_EXCEPTION && below(s, 3) == 0) {
            flags |= CORE_BUSY; /* Before an interrupt, this is a sleep. */
            s->retired_cycle = s->arrival == RECORD_JUMP ? s->retired_cycle : s->cycle;
        }
    }
    bool writing = s->transfer.kind == RECORD_WRITE;
    g_string_append_printf(s->script, "s %05x %08x %08x %08x %08x %08x\n", flags, address,
                           writing ? lanes : ~lanes, writing ? ~lanes : lanes, pc, s->pc);
    s->cycle++;
}

bool stimulus_is_open(const stimulus *s)
{
    const record *r = &s->transfer;
    uint32_t flag = r->kind == RECORD_WRITE ? FILTER_WRITE : FILTER_READ;
    return r->kind != NO_RECORD &&
           (flags_of(s, r->to & ~3U, r->to, r->to + r->size_bytes - 1) & flag) != 0;
}

/* Offers an address until the transfer before it ends. Returns the cycle that accepts it. */
static uint64_t offer(stimulus *s, unsigned flags, uint32_t address, bool busy)
{
    record *last = &s->transfer;
    unsigned error = s->transfer_fails ? BUS_ERROR : 0;
    for (uint32_t n = busy ? below(s, s->most_wait_states + 1) : 0; n > 0; n--)
        add_cycle(s, flags, address, g_rand_int(s->random), busy);
    if (busy && error != 0)
        add_cycle(s, flags | error, address, 0, busy);

    uint32_t lanes = g_rand_int(s->random);
    add_cycle(s, flags | error | BUS_READY, address, lanes, busy);
    if (stimulus_is_open(s) && error == 0) {
        last->value = lanes >> (8 * (last->to % 4)) & UINT32_MAX >> (32 - 8 * last->size_bytes);
        g_array_append_val(s->expected, *last);
    }
    last->kind = NO_RECORD;
    s->transfer_fails = false;
    return s->cycle - 1;
}

static void access_data(stimulus *s)
{
    uint32_t size = below(s, 3);
    record r = {.size_bytes = (uint8_t)(1U << size), .master = below(s, 4) == 0};
    r.kind = below(s, 2) == 0 ? RECORD_READ : RECORD_WRITE;
    r.to = any_address(s) & ~(r.size_bytes - 1U);
    unsigned flags = BUS_NONSEQ | BUS_DATA | size << BUS_SIZE_SHIFT |
                     (r.kind == RECORD_WRITE ? BUS_WRITE : 0) | (r.master != 0 ? BUS_MASTER : 0);
    r.cycle = offer(s, flags, r.to, true);
    s->transfer = r;
    s->transfer_fails = below(s, 10) == 0;
}

static void fetch(stimulus *s, record_kind kind, uint32_t address)
{
    unsigned size = address % 4 == 0 ? 2 : 1;
    uint64_t cycle = offer(s, BUS_NONSEQ | size << BUS_SIZE_SHIFT, address, true);
    if (!s->marked || !s->started)
        kind = s->started && address == s->follower ? RECORD_FETCH : RECORD_JUMP;
    s->started = true;
    s->follower = (address | 3) + 1;
    if (s->filter->tap == FILTER_TAP_BUS)
        expect_code(s, kind, address, cycle);
}

static void mark(stimulus *s, record_kind kind, uint32_t from)
{
    unsigned burst = kind == RECORD_JUMP ? 1 : kind == RECORD_INTERRUPT ? 3 : 5;
    offer(s, burst << BUS_BURST_SHIFT | 1 << BUS_SIZE_SHIFT, from, true);
    if (s->marked && s->filter->tap == FILTER_TAP_BUS)
        s->origin = from;
}

void stimulus_jump(stimulus *s, uint32_t from, uint32_t to)
{
    mark(s, RECORD_JUMP, from);
    fetch(s, RECORD_JUMP, to);
}

static void run_on_bus(stimulus *s)
{
    uint32_t length = instruction_length(s);
    uint32_t to = any_address(s) & ~1U;
    record_kind kind = RECORD_JUMP;
    if (below(s, 30) == 0) {
        kind = below(s, 2) == 0 ? RECORD_INTERRUPT : RECORD_EXCEPTION;
    } else if (!choose_jump(s, length, &to)) {
        s->pc += length;
        if (s->pc - s->follower < 8)
            fetch(s, RECORD_FETCH, s->follower);
        return;
    }
    mark(s, kind, s->pc);
    if (below(s, 8) == 0)
        access_data(s);
    fetch(s, kind, to);
    s->transfer_fails = below(s, 30) == 0;
    s->pc = to;
}

void stimulus_wander(stimulus *s, unsigned cycles)
{
    if (!s->started)
        fetch(s, RECORD_JUMP, s->pc);
    for (uint64_t end = s->cycle + cycles; s->cycle < end;) {
        uint32_t choice = below(s, 10);
        if (choice < 3)
            access_data(s);
        else if (choice == 3)
            offer(s, 0, any_address(s), true);
        else if (s->filter->tap == FILTER_TAP_BUS)
            run_on_bus(s);
        else
            stimulus_jump(s, any_address(s) & ~1U, regions[1]);
    }
}

void stimulus_idle(stimulus *s, unsigned cycles)
{
    offer(s, 0, 0, false);
    offer(s, 0, 0, false);
    g_string_append_printf(s->script, "i %u\n", cycles - 2);
    s->cycle += cycles - 2;
}

static int compare_records(const void *a, const void *b)
{
    const record *left = a;
    const record *right = b;
    if (left->cycle != right->cycle)
        return left->cycle < right->cycle ? -1 : 1;
    return (right->size_bytes != 0) - (left->size_bytes != 0);
}

void stimulus_finish(stimulus *s)
{
    record end = {.kind = RECORD_END, .cycle = s->cycle};
    g_array_append_val(s->expected, end);
    g_array_sort(s->expected, compare_records);
}
