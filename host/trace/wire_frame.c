/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes one frame: the mirror of rtl/link/observer_encoder.vhd. */
#include "host/trace/wire_frame.h"

#include "host/trace/wire_points.h"

#include <libdeflate.h>
#include <string.h>

#define PAGE_MASK ((2U << WIRE_PAGE_BITS) - 1)
#define OFFSET_MASK ((1U << WIRE_EPOCH_BITS) - 1)
#define INLINE static inline __attribute__((always_inline))

enum {
    HINT_USED = 1,
    HINT_DIRECT = 2,
    CHECK_BYTES = 4,
};

typedef struct {
    uint32_t address;
    uint32_t target;
    uint16_t flags;
    uint16_t call_bytes; /* 0 if it is no call. */
} hint;

/* Open addressing by the address's own low bits: a jump's target waits on this lookup, and the
 * next jump's origin on that, so a cleverer hash would cost more than it saves. */
struct wire_hints {
    uint32_t mask;
    hint slots[];
};

INLINE uint32_t find_hint(const wire_hints *hints, uint32_t address)
{
    uint32_t index = (address >> 1) & hints->mask;
    while (G_UNLIKELY(hints->slots[index].address != address && hints->slots[index].flags != 0))
        index = (index + 1) & hints->mask;
    return index;
}

wire_hints *wire_hints_new(const filter *f)
{
    size_t slot_count = (size_t)32 << g_bit_storage(f->points->len);
    wire_hints *hints = g_malloc0(sizeof *hints + slot_count * sizeof(hint));
    hints->mask = (uint32_t)slot_count - 1;
    for (size_t i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        uint32_t origin = wire_points_origin(f, i);
        if (origin == 0)
            continue;
        hints->slots[find_hint(hints, point->address)] = (hint){
            .address = point->address,
            .target = point->target,
            .flags = (point->flags & FILTER_DIRECT) != 0 ? HINT_USED | HINT_DIRECT : HINT_USED,
            .call_bytes = (uint16_t)(2 * (origin - WIRE_ORIGIN_JUMP)),
        };
    }
    return hints;
}

void wire_hints_free(wire_hints *hints)
{
    g_free(hints);
}

/* What the frame has said so far. */
typedef struct {
    const uint8_t *next;
    const wire_hints *hints;
    uint32_t *stack;
    uint32_t target;
    uint32_t access;
    uint32_t callee; /* Of the last indirect call, within its page. */
    uint8_t depth;
} reader;

G_STATIC_ASSERT(WIRE_STACK_BITS == 8);

INLINE uint32_t take(reader *r, unsigned size_bytes)
{
    uint32_t value = 0;
    memcpy(&value, r->next, size_bytes);
    r->next += size_bytes;
    return GUINT32_FROM_LE(value);
}

INLINE uint32_t take_far(reader *r)
{
    return take(r, 4) << 1;
}

INLINE uint32_t take_paged(reader *r, uint32_t base)
{
    return (base & ~PAGE_MASK) | take(r, 2) << 1;
}

/* The address with the given low byte, among the 256 halfwords from `first` on. */
INLINE uint32_t take_near(reader *r, uint32_t first)
{
    return first + (((take(r, 1) << 1) - first) & 0x1FF);
}

INLINE uint32_t take_delta(reader *r)
{
    uint32_t delta = take(r, 1);
    if (G_UNLIKELY(delta >= 0x80)) {
        delta = (delta & 0x7F) | take(r, 1) << 7;
        if (delta >= 0x4000)
            delta = (delta & 0x3FFF) | take(r, 1) << 14;
    }
    return delta;
}

INLINE bool read_jump(reader *r, unsigned form, uint32_t from, record *out)
{
    uint32_t to = 0;
    uint8_t kind = RECORD_JUMP;
    if (form == WIRE_TARGET_RETURN) {
        if (r->depth == 0)
            return false;
        to = (from & ~PAGE_MASK) | r->stack[r->depth--];
    } else if (form <= WIRE_TARGET_FAR) {
        const hint *known = &r->hints->slots[find_hint(r->hints, from)];
        bool named = (known->flags & HINT_DIRECT) != 0;
        if (form == WIRE_TARGET_DIRECT) {
            if (!named && known->call_bytes == 0)
                return false;
            to = named ? known->target : (from & ~PAGE_MASK) | r->callee;
        } else if (form == WIRE_TARGET_NEAR) {
            to = take_near(r, from - (2U << WIRE_TARGET_BACK_BITS));
        } else {
            to = form == WIRE_TARGET_PAGE ? take_paged(r, from) : take_far(r);
        }
        if (known->call_bytes != 0) {
            r->stack[++r->depth] = (from + known->call_bytes) & PAGE_MASK;
            r->callee = named ? r->callee : to & PAGE_MASK;
        }
    } else if (form <= WIRE_TARGET_FETCH) {
        to = take_near(r, from - (2U << WIRE_TARGET_BACK_BITS));
        kind = form == WIRE_TARGET_STEP ? RECORD_STEP : RECORD_FETCH;
    } else {
        return false;
    }
    r->target = to;
    *out = (record){.kind = kind, .from = from, .to = to};
    return true;
}

INLINE uint32_t take_origin(reader *r, unsigned form)
{
    if (form == WIRE_SOURCE_NEAR)
        return take_near(r, r->target - (2U << WIRE_SOURCE_BACK_BITS));
    return form == WIRE_SOURCE_PAGE ? take_paged(r, r->target) : take_far(r);
}

INLINE void read_whole(reader *r, unsigned form, record *out)
{
    static const uint8_t kinds[] = {
        [WIRE_WHOLE_STEP] = RECORD_STEP,
        [WIRE_WHOLE_FETCH] = RECORD_FETCH,
        [WIRE_WHOLE_INTERRUPT] = RECORD_INTERRUPT,
        [WIRE_WHOLE_EXCEPTION] = RECORD_EXCEPTION,
    };
    uint32_t from = take_far(r);
    r->target = take_far(r);
    *out = (record){.kind = kinds[form], .from = from, .to = r->target};
}

INLINE void read_access(reader *r, unsigned head, record *out)
{
    unsigned shape = (head >> WIRE_ACCESS_SHAPE) & 3;
    record access = {.kind = (head >> WIRE_ACCESS_WRITE & 1) != 0 ? RECORD_WRITE : RECORD_READ};
    if (G_UNLIKELY((head >> WIRE_ACCESS_MASTER & 1) != 0))
        access.master = (uint8_t)take(r, 1);
    if (shape == 3) {
        access.size_bytes = 4;
        access.value = take(r, 4);
    } else {
        access.size_bytes = shape == 2 ? 2 : 1;
        access.value = shape == 2 ? take(r, 2) : take(r, 1);
    }
    r->access = (head >> WIRE_ACCESS_FAR & 1) != 0 ? take_far(r) : take_paged(r, r->access);
    access.to = r->access | (shape == 1);
    *out = access;
}

/* Reads all of a record but its head, which is not WIRE_HEAD_CLOSE, and its time. */
INLINE bool read_record(reader *r, unsigned head, record *out, wire_frame *frame)
{
    if (G_LIKELY(head < WIRE_HEAD_JUMP)) {
        uint32_t back = 1U << WIRE_DISTANCE_BACK_BITS;
        uint32_t distance = ((head + back) & ((1U << WIRE_DISTANCE_BITS) - 1)) - back;
        return read_jump(r, head >> WIRE_DISTANCE_BITS, r->target + 2 * distance, out);
    }
    if (head < WIRE_HEAD_WHOLE)
        return read_jump(r, head & 7, take_origin(r, (head >> 3) & 3), out);

    if (head >= WIRE_HEAD_ACCESS) {
        read_access(r, head, out);
    } else if (head < WIRE_HEAD_LOST) {
        read_whole(r, head - WIRE_HEAD_WHOLE, out);
    } else if (head == WIRE_HEAD_LOST) {
        uint32_t count = take(r, 4);
        *out = (record){.kind = RECORD_LOST, .value = count == UINT32_MAX ? 0 : count};
        frame->has_loss = true;
    } else if (head == WIRE_HEAD_END) {
        *out = (record){.kind = RECORD_END};
    } else if (head == WIRE_HEAD_OPEN) {
        *out = (record){.kind = RECORD_UNTOLD};
        frame->has_open = true;
    } else {
        return false;
    }
    return true;
}

bool wire_frame_read(const wire_hints *hints, const uint8_t *bytes, record *records,
                     wire_frame *frame)
{
    uint32_t stack[1U << WIRE_STACK_BITS];
    reader r = {.next = bytes, .hints = hints, .stack = stack};
    *frame = (wire_frame){0};
    if (take(&r, 1) != WIRE_SYNC_0 || take(&r, 1) != WIRE_SYNC_1) {
        frame->size_bytes = (size_t)(r.next - bytes);
        return false;
    }
    frame->sequence = (uint16_t)take(&r, 2);
    uint64_t epoch = take(&r, 4);
    epoch = (epoch | (uint64_t)take(&r, 2) << 32) << WIRE_EPOCH_BITS;

    record *out = records;
    uint32_t offset = 0;
    unsigned head = take(&r, 1);
    while (head != WIRE_HEAD_CLOSE && out < records + WIRE_FRAME_RECORDS &&
           read_record(&r, head, out, frame)) {
        offset += take_delta(&r);
        out->cycle = epoch | (offset & OFFSET_MASK);
        out++;
        head = take(&r, 1);
    }

    frame->epoch_cycle = epoch;
    frame->steps_back = offset > OFFSET_MASK;
    frame->count = (size_t)(out - records);
    frame->size_bytes = (size_t)(r.next - bytes);
    if (head != WIRE_HEAD_CLOSE)
        return false;
    uint32_t sum = libdeflate_crc32(0, bytes, frame->size_bytes);
    frame->size_bytes += CHECK_BYTES;
    return sum == take(&r, CHECK_BYTES);
}
