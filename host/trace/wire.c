/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the frames in the observer's stream, notes the gaps, and puts the records in order. */
#include "host/trace/wire.h"

#include "host/trace/wire_frame.h"
#include "host/trace/wire_points.h"

#include <string.h>

enum {
    BATCH_RECORDS = 1024,
    /* With two taps at work, a record waits for older ones from the other tap until this many
     * records or cycles have followed it. One that comes later still is counted as lost. */
    WAIT_RECORDS = 1024,
    WAIT_CYCLES = 1 << 16,
    /* A gap takes three records. Each of a frame's may become one, and two more may surround it. */
    BUFFER_RECORDS = WAIT_RECORDS + BATCH_RECORDS + 3 * (WIRE_FRAME_RECORDS + 2) + 1,
};

typedef enum {
    LOWER_IDLE = 1,
    LOWER_PASS, /* It is a pass point too. */
} lower_half;

struct wire_decoder {
    address_map lower_halves; /* To a lower_half: the words whose upper half is a pass point. */
    wire_hints *hints;
    bool retires, pc_only;
    bool two_taps;
    bool upper_halves;
    bool prompt; /* Silence means that nothing happened. */
    bool tells_time;
    uint64_t told_cycle; /* The start of the epoch that the last RECORD_TIME was for. */
    bool tells_untold;
    /* Up to these, the code and the accesses are known. Only add_one_by_one keeps them current. */
    uint64_t code_cycle, access_cycle;
    bool ends_in_silence, ends_in_access;

    uint64_t first_cycle;
    uint16_t next_sequence;
    bool damaged; /* Bytes were skipped since the last sound frame. */
    bool ended;
    uint64_t last_cycle;    /* The latest so far. */
    uint64_t settled_cycle; /* No earlier record can be delivered any more. */

    size_t count;
    size_t settled; /* Records before this one keep their places. */
    size_t delivered;
    record records[BUFFER_RECORDS];
    record frame_records[WIRE_FRAME_RECORDS];
    uint8_t tail[WIRE_FRAME_REACH_BYTES + WIRE_FRAME_PADDING_BYTES];
};

wire_decoder *wire_decoder_new(const filter *f)
{
    wire_decoder *d = g_new0(wire_decoder, 1);
    d->lower_halves = address_map_new(f->points->len);
    d->hints = wire_hints_new(f);

    uint32_t flags = 0;
    for (size_t i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        flags |= point->flags;
        if (wire_points_upper_half(f, point)) {
            uint32_t word = point->address - 2;
            bool passes = (filter_flags_at(f, word) & FILTER_PASS) != 0;
            address_map_set(&d->lower_halves, word, passes ? LOWER_PASS : LOWER_IDLE);
            d->upper_halves = true;
        }
    }
    for (size_t i = 0; i < f->ranges->len; i++)
        flags |= g_array_index(f->ranges, filter_range, i).flags;
    d->retires = f->tap == FILTER_TAP_RETIRE;
    d->pc_only = d->retires && f->core.unmarked;
    d->two_taps = d->retires && (flags & (FILTER_READ | FILTER_WRITE)) != 0;
    /* With only valid and PC, a jump to an instruction that sleeps shows when the core wakes. */
    d->prompt = !d->pc_only && !f->core.hides_sleep;
    return d;
}

void wire_decoder_free(wire_decoder *d)
{
    if (d == NULL)
        return;
    wire_hints_free(d->hints);
    g_free(d->lower_halves.slots);
    g_free(d);
}

void wire_begin_at(wire_decoder *d, uint64_t first_cycle)
{
    d->first_cycle = first_cycle;
}

void wire_tell_time(wire_decoder *d)
{
    d->tells_time = d->prompt;
}

void wire_tell_untold(wire_decoder *d)
{
    d->tells_untold = true;
}

static void settle(wire_decoder *d, size_t count)
{
    d->settled = count;
    if (count > 0)
        d->settled_cycle = d->records[count - 1].cycle;
}

/* Puts a record of the decoder's own after all that are no later. Returns its place. */
static size_t insert(wire_decoder *d, record r)
{
    size_t place = d->count++;
    for (; place > 0 && d->records[place - 1].cycle > r.cycle; place--)
        d->records[place] = d->records[place - 1];
    d->records[place] = r;
    d->last_cycle = MAX(d->last_cycle, r.cycle);
    return place;
}

/* The earliest cycle that a new record can bear. */
static uint64_t open_cycle(const wire_decoder *d)
{
    return MAX(d->two_taps ? d->settled_cycle : d->last_cycle, d->first_cycle);
}

static void add_untold(wire_decoder *d, record_untold what, uint64_t known_cycle)
{
    record r = {.kind = RECORD_UNTOLD, .size_bytes = (uint8_t)what};
    r.cycle = MAX(known_cycle, open_cycle(d));
    r.value = (uint32_t)MIN(r.cycle - known_cycle, UINT32_MAX);
    insert(d, r);
}

/* The records break off here. */
static void add_all_untold(wire_decoder *d, bool may_miss_access)
{
    if (!d->tells_untold)
        return;
    if (d->retires)
        add_untold(d, d->pc_only ? RECORD_UNTOLD_MOVE : RECORD_UNTOLD_TRAP, d->code_cycle);
    if (may_miss_access)
        add_untold(d, RECORD_UNTOLD_ACCESS, d->access_cycle);
}

/* Nothing is moved across a gap, which bears the cycle of the record before it. */
static void add_gap(wire_decoder *d, uint32_t lost)
{
    uint64_t cycle = MAX(d->last_cycle, d->first_cycle);
    if (d->two_taps && d->last_cycle != 0)
        add_all_untold(d, true);
    d->code_cycle = d->access_cycle = cycle;
    d->records[d->count++] = (record){.kind = RECORD_LOST, .cycle = cycle, .value = lost};
    settle(d, d->count);
}

static bool is_access(const record *r)
{
    return r->kind == RECORD_READ || r->kind == RECORD_WRITE;
}

/* Within a cycle, an access comes before what retires. */
static bool belongs_before(const record *r, const record *other)
{
    return r->cycle < other->cycle ||
           (r->cycle == other->cycle && is_access(r) && !is_access(other));
}

static void end_waits(wire_decoder *d)
{
    size_t first = MAX(d->settled, d->count - MIN(d->count, WAIT_RECORDS));
    while (d->last_cycle - d->records[first].cycle > WAIT_CYCLES)
        first++;
    if (first > d->settled)
        settle(d, first);
}

/* What add_one_by_one would only pass on to add_in_order. */
#define PLAIN_KINDS                                                                                \
    (RECORD_BIT(RECORD_JUMP) | RECORD_BIT(RECORD_STEP) | RECORD_TRAPS | RECORD_ACCESSES)

/* Takes a record, and those after it that a tap reported and that need not move. Returns the last
 * that it took. */
static const record *add_in_order(wire_decoder *d, const record *r, const record *end)
{
    if (r->cycle < d->settled_cycle) {
        add_gap(d, 1);
        return r;
    }
    record *out = d->records + d->count, *place = out;
    for (; place > d->records + d->settled && belongs_before(r, place - 1); place--)
        *place = place[-1];
    for (;; r++) {
        if (is_access(r))
            d->access_cycle = r->cycle;
        else if (r->kind != RECORD_END)
            d->code_cycle = r->cycle;
        *place = *r;
        place = ++out;
        if (r + 1 == end || (RECORD_BIT(r[1].kind) & PLAIN_KINDS) == 0 ||
            belongs_before(r + 1, out - 1))
            break;
    }
    d->count = (size_t)(out - d->records);
    d->last_cycle = MAX(d->last_cycle, out[-1].cycle);
    end_waits(d);
    return r;
}

/* Fetching a word also fetches its upper half, which the observer cannot look up as well. */
static void add_with_upper_halves(wire_decoder *d, const record *r, const record *end)
{
    const address_map lower_halves = d->lower_halves;
    record *out = d->records + d->count;
    for (; r < end; r++) {
        uint32_t lower = address_map_get(&lower_halves, r->to);
        if (lower == 0 || r->kind == RECORD_END || is_access(r)) {
            *out++ = *r;
            continue;
        }
        if (r->kind != RECORD_FETCH || lower == LOWER_PASS)
            *out++ = *r;
        *out++ = (record){.kind = RECORD_FETCH, .cycle = r->cycle, .from = r->to, .to = r->to + 2};
    }
    d->count = (size_t)(out - d->records);
}

/* The retire tap fetches nothing: with this it tells when its last silence began. */
static bool is_silence(const wire_decoder *d, const record *r)
{
    return d->retires && r->kind == RECORD_FETCH;
}

static void prepare_end(wire_decoder *d, uint64_t end_cycle)
{
    if (!d->ends_in_silence)
        d->code_cycle = MAX(end_cycle, 1) - 1;
    d->code_cycle = MIN(d->code_cycle, end_cycle);
    add_all_untold(d, d->ends_in_access);
}

static void add_one_by_one(wire_decoder *d, size_t count)
{
    for (const record *r = d->frame_records; r < d->frame_records + count; r++) {
        if (r->kind == RECORD_END)
            prepare_end(d, r->cycle);
        if (r->kind == RECORD_LOST) {
            add_gap(d, r->value);
        } else if (is_silence(d, r)) {
            d->code_cycle = r->cycle;
            d->ends_in_silence = true;
        } else if (r->kind == RECORD_UNTOLD) {
            d->access_cycle = r->cycle;
            d->ends_in_access = true;
        } else if (d->two_taps) {
            r = add_in_order(d, r, d->frame_records + count);
        } else if (r->cycle < d->last_cycle) {
            add_gap(d, 1);
        } else {
            d->last_cycle = r->cycle;
            if (d->upper_halves)
                add_with_upper_halves(d, r, r + 1);
            else
                d->records[d->count++] = *r;
        }
    }
}

/* An epoch has begun, so all that is much older has come. */
static void add_time(wire_decoder *d, uint64_t epoch_cycle)
{
    d->told_cycle = epoch_cycle;
    if (epoch_cycle < d->first_cycle + WAIT_CYCLES)
        return;
    uint64_t cycle = MAX(epoch_cycle - WAIT_CYCLES, open_cycle(d));
    settle(d, insert(d, (record){.kind = RECORD_TIME, .cycle = cycle}) + 1);
}

/* Where to read a frame: into the free part of the buffer, if its records are likely to stay. */
static record *frame_place(wire_decoder *d)
{
    return d->two_taps || d->upper_halves ? d->frame_records : d->records + d->count;
}

/* Takes the frame whose records were read there. */
static void add_frame(wire_decoder *d, const wire_frame *frame)
{
    const record *fresh = frame_place(d);
    const record *last = frame->count > 0 ? &fresh[frame->count - 1] : NULL;
    bool in_sequence = frame->sequence == d->next_sequence;
    /* A frame from the past is a repeat, or another capture's. */
    uint64_t first_cycle = last != NULL ? fresh->cycle : frame->epoch_cycle;
    if (!in_sequence && first_cycle <= d->last_cycle && d->last_cycle != 0) {
        d->damaged = true;
        return;
    }
    d->next_sequence = (uint16_t)(frame->sequence + 1);
    d->ended = last != NULL && last->kind == RECORD_END;

    bool gap = d->damaged || !in_sequence;
    d->damaged = false;
    bool tells =
        d->tells_time && frame->epoch_cycle > d->told_cycle && !frame->has_loss && !d->ended;
    bool in_order = !frame->steps_back && (last == NULL || first_cycle >= d->last_cycle);
    bool ending = d->ended || frame->has_open || (last != NULL && is_silence(d, last));
    if (gap || tells || ending || !in_order || frame->has_loss || d->two_taps) {
        if (fresh != d->frame_records)
            memcpy(d->frame_records, fresh, frame->count * sizeof *fresh);
        if (gap)
            add_gap(d, 0);
        if (tells)
            add_time(d, frame->epoch_cycle);
        add_one_by_one(d, frame->count);
    } else if (last != NULL) {
        if (d->upper_halves)
            add_with_upper_halves(d, fresh, last + 1);
        else
            d->count += frame->count;
        d->last_cycle = last->cycle;
    }
}

/* Returns how many bytes it is done with. */
static size_t read_frames(wire_decoder *d, const uint8_t *bytes, size_t size_bytes, bool at_end)
{
    size_t used = 0;
    size_t tail_start = SIZE_MAX;
    /* A frame at a time stays in the nearest cache, but records that wait are moved for each batch.
     */
    size_t enough = d->two_taps ? BATCH_RECORDS : WIRE_FRAME_RECORDS / 2;
    while (used < size_bytes && d->settled < enough && !d->ended) {
        size_t left = size_bytes - used;
        if (left < WIRE_FRAME_REACH_BYTES && tail_start == SIZE_MAX) {
            tail_start = used;
            memcpy(d->tail, bytes + used, left);
            memset(d->tail + left, WIRE_FRAME_PADDING, WIRE_FRAME_PADDING_BYTES);
        }
        const uint8_t *start = used < tail_start ? bytes + used : d->tail + (used - tail_start);

        wire_frame frame;
        bool sound = wire_frame_read(d->hints, start, frame_place(d), &frame);
        if (frame.size_bytes > left && !at_end)
            break;
        if (sound && frame.size_bytes <= left) {
            add_frame(d, &frame);
            used += frame.size_bytes;
        } else {
            const uint8_t *sync = memchr(bytes + used + 1, WIRE_SYNC_0, left - 1);
            used = sync != NULL ? (size_t)(sync - bytes) : size_bytes;
            d->damaged = true;
        }
        if (!d->two_taps || d->ended)
            settle(d, d->count);
    }
    return d->ended ? size_bytes : used;
}

size_t wire_decode(wire_decoder *d, const uint8_t *bytes, size_t size_bytes, bool at_end,
                   const record **records, size_t *count)
{
    d->count -= d->delivered;
    d->settled = 0;
    memmove(d->records, d->records + d->delivered, d->count * sizeof(record));

    size_t used = read_frames(d, bytes, size_bytes, at_end);
    if (at_end && used == size_bytes && !d->ended) {
        add_gap(d, 0);
        d->ended = true;
    }
    d->delivered = d->settled;
    *records = d->records;
    *count = d->delivered;
    return used;
}
