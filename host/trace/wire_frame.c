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
    CHECK_BYTES = 4,
    /* The commonest access: the CPU writes a word, in the page of the last. */
    HEAD_WORD_WRITE = WIRE_HEAD_ACCESS | 1U << WIRE_ACCESS_WRITE | 3U << WIRE_ACCESS_SHAPE,
};

typedef enum {
    HINT_FREE,
    HINT_JUMP,         /* To `target`. */
    HINT_CALL,         /* Of `target`. */
    HINT_POINTER_CALL, /* Of no named target. */
} hint_kind;

typedef struct {
    uint32_t address;
    uint32_t target;
    uint32_t back; /* Of a call: its return site, within its page. */
    uint32_t kind; /* A hint_kind. */
} hint;

/* Open addressing by the address's own low bits: a jump's target waits on this lookup, and the
 * next jump's origin on that, so a cleverer hash would cost more than it saves. */
struct wire_hints {
    uint32_t mask;
    bool has_calls;
    hint slots[];
};

INLINE const hint *find_hint(const hint *slots, uint32_t mask, uint32_t address)
{
    uint32_t index = (address >> 1) & mask;
    const hint *slot = &slots[index];
    while (slot->address != address && G_UNLIKELY(slot->kind != HINT_FREE)) {
        index = (index + 1) & mask;
        slot = &slots[index];
    }
    return slot;
}

wire_hints *wire_hints_new(const filter *f)
{
    size_t slot_count = (size_t)32 << g_bit_storage(f->points->len);
    wire_hints *hints = g_malloc0(sizeof *hints + slot_count * sizeof(hint));
    hints->mask = (uint32_t)slot_count - 1;
    for (size_t i = 0; i < f->points->len; i++) {
        const filter_point *point = &g_array_index(f->points, filter_point, i);
        uint32_t origin = wire_points_origin(f, i);
        bool named = (point->flags & FILTER_DIRECT) != 0, calls = origin > WIRE_ORIGIN_JUMP;
        if (origin == 0 || !(named || calls))
            continue;
        hints->has_calls |= calls;
        hints->slots[find_hint(hints->slots, hints->mask, point->address) - hints->slots] = (hint){
            .address = point->address,
            .target = point->target,
            .back = (point->address + 2 * (origin - WIRE_ORIGIN_JUMP)) & PAGE_MASK,
            .kind = calls ? (named ? HINT_CALL : HINT_POINTER_CALL) : HINT_JUMP,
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
    const hint *hints;
    uint32_t hint_mask;
    bool has_calls; /* If not, only a jump that leaves out its target needs its hint. */
    uint32_t *stack;
    uint32_t target;
    uint32_t access;
    uint32_t callee; /* Of the last indirect call, within its page. */
    uint8_t depth;
} reader;

G_STATIC_ASSERT(WIRE_STACK_BITS == 8);
G_STATIC_ASSERT(WIRE_HEAD_JUMP == (WIRE_TARGET_NEAR + 1) << WIRE_DISTANCE_BITS);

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
    if (delta >= 0x80) {
        delta += (take(r, 1) << 7) - 0x80;
        if (G_UNLIKELY(delta >= 0x4000))
            delta += (take(r, 1) << 14) - 0x4000;
    }
    return delta;
}

/* The target of a jump that is no return. */
INLINE bool take_target(reader *r, unsigned form, uint32_t from)
{
    const hint *known =
        form == WIRE_TARGET_DIRECT || r->has_calls ? find_hint(r->hints, r->hint_mask, from) : NULL;
    uint32_t kind = known != NULL ? known->kind : HINT_FREE;
    if (form == WIRE_TARGET_NEAR)
        r->target = take_near(r, from - (2U << WIRE_TARGET_BACK_BITS));
    else if (form != WIRE_TARGET_DIRECT)
        r->target = form == WIRE_TARGET_PAGE ? take_paged(r, from) : take_far(r);
    else if (G_LIKELY(kind == HINT_CALL || kind == HINT_JUMP))
        r->target = known->target;
    else if (kind == HINT_POINTER_CALL)
        r->target = (from & ~PAGE_MASK) | r->callee;
    else
        return false;
    if (kind >= HINT_CALL) {
        r->stack[++r->depth] = known->back;
        if (G_UNLIKELY(kind == HINT_POINTER_CALL))
            r->callee = r->target & PAGE_MASK;
    }
    return true;
}

INLINE bool read_jump(reader *r, unsigned form, uint32_t from, record *out)
{
    uint8_t kind = RECORD_JUMP;
    if (form == WIRE_TARGET_RETURN) {
        if (G_UNLIKELY(r->depth == 0))
            return false;
        r->target = (from & ~PAGE_MASK) | r->stack[r->depth--];
    } else if (form <= WIRE_TARGET_FAR) {
        if (G_UNLIKELY(!take_target(r, form, from)))
            return false;
    } else if (G_LIKELY(form <= WIRE_TARGET_FETCH)) {
        r->target = take_near(r, from - (2U << WIRE_TARGET_BACK_BITS));
        kind = form == WIRE_TARGET_STEP ? RECORD_STEP : RECORD_FETCH;
    } else {
        return false;
    }
    *out = (record){.kind = kind, .from = from, .to = r->target};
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

/* Reads all of a record but its head and its time. It fails for WIRE_HEAD_CLOSE. Where a branch
 * gives a form as a constant, the compiler leaves only that form's code. */
INLINE bool read_record(reader *r, unsigned head, record *out, wire_frame *frame)
{
    if (G_LIKELY(head < WIRE_HEAD_JUMP)) {
        uint32_t back = 1U << WIRE_DISTANCE_BACK_BITS;
        uint32_t distance = ((head + back) & ((1U << WIRE_DISTANCE_BITS) - 1)) - back;
        uint32_t from = r->target + 2 * distance;
        if (head >= WIRE_TARGET_NEAR << WIRE_DISTANCE_BITS)
            return read_jump(r, WIRE_TARGET_NEAR, from, out);
        if (head >= WIRE_TARGET_RETURN << WIRE_DISTANCE_BITS)
            return read_jump(r, WIRE_TARGET_RETURN, from, out);
        return read_jump(r, WIRE_TARGET_DIRECT, from, out);
    }
    if (head == HEAD_WORD_WRITE) {
        read_access(r, HEAD_WORD_WRITE, out);
    } else if (head < WIRE_HEAD_WHOLE) {
        uint32_t from = take_origin(r, (head >> 3) & 3);
        if ((head & 7) == WIRE_TARGET_PAGE)
            return read_jump(r, WIRE_TARGET_PAGE, from, out);
        if ((head & 7) == WIRE_TARGET_DIRECT)
            return read_jump(r, WIRE_TARGET_DIRECT, from, out);
        return read_jump(r, head & 7, from, out);
    } else if (head >= WIRE_HEAD_ACCESS) {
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
    reader r = {.next = bytes,
                .hints = hints->slots,
                .hint_mask = hints->mask,
                .has_calls = hints->has_calls,
                .stack = stack};
    *frame = (wire_frame){0};
    if (take(&r, 1) != WIRE_SYNC_0 || take(&r, 1) != WIRE_SYNC_1) {
        frame->size_bytes = (size_t)(r.next - bytes);
        return false;
    }
    frame->sequence = (uint16_t)take(&r, 2);
    uint64_t epoch = take(&r, 4);
    epoch = (epoch | (uint64_t)take(&r, 2) << 32) << WIRE_EPOCH_BITS;

    record *out = records;
    uint64_t cycle = epoch;
    unsigned head = take(&r, 1);
    while (G_LIKELY(out < records + WIRE_FRAME_RECORDS) && read_record(&r, head, out, frame)) {
        cycle += take_delta(&r);
        out++->cycle = cycle;
        head = take(&r, 1);
    }

    frame->epoch_cycle = epoch;
    frame->steps_back = cycle - epoch > OFFSET_MASK;
    for (record *at = records; frame->steps_back && at < out; at++)
        at->cycle = epoch | (at->cycle & OFFSET_MASK);
    frame->count = (size_t)(out - records);
    frame->size_bytes = (size_t)(r.next - bytes);
    if (head != WIRE_HEAD_CLOSE)
        return false;
    uint32_t sum = libdeflate_crc32(0, bytes, frame->size_bytes);
    frame->size_bytes += CHECK_BYTES;
    return sum == take(&r, CHECK_BYTES);
}
