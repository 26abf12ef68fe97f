/* SPDX-License-Identifier: Apache-2.0 */
/* Turns each transfer on the bus into events of the scalars that it touches. */
#include "host/timeline/values.h"

#include "host/error.h"
#include "host/timeline/join_needs.h"
#include "host/timeline/shadow.h"
#include "host/timeline/trail.h"

#define HABITS 1024U

/* A piece of a variable. */
typedef struct {
    uint32_t first;
    uint32_t last;
    uint32_t reach; /* The highest `last` of this and all before it. */
    uint32_t object;
    const object_piece *piece;
} area;

/* What a transfer came to, kept if it always will: it moves just one whole scalar, or none. Most
 * do, and then take a tenth of the time. */
typedef struct {
    uint32_t address;
    uint8_t kind, size_bytes; /* Of the record. A size of 0 marks a free slot. */
    uint32_t sign;            /* Its bit, or 0. */
    shadow_word *word;
    event access; /* Its object may be EVENT_NO_OBJECT. */
} habit;

typedef struct {
    const stage_site *site;
    const GPtrArray *objects;
    GArray *areas; /* Of area, by `first`. */
    shadow *memory;
    joins *joins;
    machine *machine; /* This and the next are NULL if accesses are not traced. */
    trail *trail;
    slots *slots; /* NULL if no local is watched. */
    bool big_endian;
    bool idle;   /* There is no trail and no statement under way, so habits hold. */
    bool jumped; /* While idle: `jump` was the latest, and `joins` has not had it yet. */
    record jump;
    habit lesson; /* Of the transfer in hand. */
    habit habits[HABITS];
} values;

/* An access, with its word before and after. */
typedef struct {
    const record *r;
    joins_origin origin;
    shadow_word before;
    const shadow_word *after;
} transfer;

static bool is_bit_field(const value_field *f)
{
    return f->width_bits != 8 * f->size_bytes;
}

/* Whether the code may have no single transfer for one of the field's elements. */
static bool is_spread(const value_field *f, uint32_t address)
{
    return f->size_bytes > SHADOW_WORD_BYTES || f->size_bytes == 3 ||
           address % f->size_bytes != 0 || (f->packed && f->size_bytes > 1);
}

static bool has_spread_field(const object *o)
{
    for (uint32_t i = 0; i < o->field_count && !values_is_raw(o); i++)
        if (is_spread(&o->fields[i], o->address + o->fields[i].offset_bytes))
            return true;
    return false;
}

static bool has_bytes_to_join(const object *o)
{
    for (uint32_t i = 0; i < o->field_count && !values_is_raw(o); i++)
        if (o->fields[i].size_bytes > 1)
            return true;
    return false;
}

/* Where loads fetch whole words, one of a neighbour would count as a read of a narrow scalar. */
static bool check_reads(const object *o, const plan_target *target, GError **error)
{
    if (!target->word_reads || (o->access & OBJECT_READS) == 0 || values_is_raw(o))
        return true;
    for (const value_field *f = o->fields; f < o->fields + o->field_count; f++) {
        if ((f->size_bytes | (o->address + f->offset_bytes)) % SHADOW_WORD_BYTES != 0 ||
            f->packed) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "reads of %s%s cannot be watched on this platform, because its bus reads "
                        "whole words, and so cannot tell them from reads of its neighbours: watch "
                        "only writes, make it 32 bits wide, or say sized_reads = yes in the "
                        "platform file if the bus does show sizes",
                        o->name, f->path);
            return false;
        }
    }
    return true;
}

bool values_plan_waits(const timeline_setup *setup, const char *who, needs *n, GError **error)
{
    uint32_t address = setup->wait_states_address;
    return address == 0 || needs_data(n, who, address, address, FILTER_WRITE, error);
}

static bool plan(const timeline_setup *setup, needs *n, GError **error)
{
    const char *joined = NULL, *watched = NULL;
    bool reads = false;
    for (guint i = 0; i < setup->objects->len; i++) {
        const object *o = setup->objects->pdata[i];
        if (!check_reads(o, n->target, error))
            return false;
        if (o->kind == OBJECT_LOCAL &&
            !(slots_check(o, n->target, error) && trail_plan(o->name, true, n, error)))
            return false;
        if (o->kind != OBJECT_VARIABLE)
            continue;
        watched = o->name;
        /* A read of a part needs the rest, so writes are followed in any case. */
        uint32_t flags = (o->access & OBJECT_READS) != 0 ? FILTER_READ : 0;
        if ((o->access & OBJECT_WRITES) != 0 || !values_is_raw(o))
            flags |= FILTER_WRITE;
        for (const object_piece *p = o->pieces; p < o->pieces + o->piece_count; p++)
            if (p->size_bytes > 0 &&
                !needs_data(n, o->name, p->address, p->address + p->size_bytes - 1, flags, error))
                return false;
        /* Only its instruction tells which statement a part belongs to. */
        if (has_spread_field(o) && !trail_plan(o->name, (o->access & OBJECT_READS) != 0, n, error))
            return false;
        if (joined == NULL && has_bytes_to_join(o))
            joined = o->name;
        reads = reads || (has_bytes_to_join(o) && (o->access & OBJECT_READS) != 0);
    }
    if (joined != NULL && n->flow && n->target->ranges > 0 && join_needs_trail(setup) &&
        !trail_plan(joined, reads, n, error))
        return false;
    if (joined != NULL)
        return join_needs_plan(setup, joined, n, error);
    return watched == NULL || n->target->hides_writes ||
           values_plan_waits(setup, watched, n, error);
}

/* Where a byte of the object lies: nearly always in the piece at hand. */
static uint32_t address_of(const object *o, const object_piece *near, uint32_t offset_bytes)
{
    for (uint32_t i = 0; offset_bytes - near->offset_bytes >= near->size_bytes; i++) {
        if (i == o->piece_count)
            break;
        near = &o->pieces[i];
    }
    return near->address + (offset_bytes - near->offset_bytes);
}

/* A store that changes only the bits around a scalar was meant for its neighbour. `own` has the
 * scalar's bits in each byte of the word. */
static bool is_for_neighbour(const transfer *t, const uint8_t *own)
{
    bool others_changed = false;
    for (unsigned i = 0; i < SHADOW_WORD_BYTES; i++) {
        unsigned changed = t->before.bytes[i] ^ t->after->bytes[i];
        if ((own[i] & (t->before.known[i] ? changed : UINT8_MAX)) != 0)
            return false;
        others_changed = others_changed || (t->before.known[i] && changed != 0);
    }
    return others_changed;
}

static void touch_element(values *v, const transfer *t, const object_piece *piece, event access)
{
    const object *o = v->objects->pdata[access.object];
    const value_field *f = &o->fields[access.field];
    uint32_t offset_bytes = value_element_offset(f, access.element);
    uint64_t bits = UINT64_MAX >> (64 - f->width_bits) << f->shift_bits;
    joins_part part = {
        .access = access, .address = address_of(o, piece, offset_bytes), .origin = t->origin};
    uint8_t own[SHADOW_WORD_BYTES] = {0};
    unsigned own_bytes = 0;
    for (uint32_t i = 0; i < f->size_bytes; i++) {
        uint8_t byte_bits = (uint8_t)(bits >> 8 * (o->big_endian ? f->size_bytes - 1 - i : i));
        if (byte_bits == 0)
            continue;
        uint32_t address = address_of(o, piece, offset_bytes + i);
        bool moved = address - t->r->to < t->r->size_bytes;
        const shadow_word *word = moved ? t->after : shadow_at(v->memory, address);
        part.bytes[i] = word->bytes[address % SHADOW_WORD_BYTES];
        part.known |= (uint8_t)(word->known[address % SHADOW_WORD_BYTES] << i);
        part.needed |= (uint8_t)(1U << i);
        part.moved |= (uint8_t)(moved << i);
        if (moved) {
            own[address % SHADOW_WORD_BYTES] = byte_bits;
            own_bytes += byte_bits == UINT8_MAX;
        }
    }
    part.spread = is_spread(f, part.address);
    part.shared = own_bytes < t->r->size_bytes;
    bool shares = is_bit_field(f) || f->packed || part.address % MIN(f->size_bytes, 4) != 0;
    if (shares || part.shared || part.moved != part.needed || f->scale != 0 ||
        v->lesson.access.object != EVENT_NO_OBJECT)
        v->lesson.size_bytes = 0;
    v->lesson.access = access;
    v->lesson.sign = f->is_signed ? 1U << (8 * t->r->size_bytes - 1) : 0;
    if (part.moved != 0 && !(shares && access.kind == EVENT_WRITE && is_for_neighbour(t, own)))
        joins_add(v->joins, &part);
}

static void touch(values *v, const transfer *t, uint32_t index, const object_piece *piece)
{
    const object *o = v->objects->pdata[index];
    const record *r = t->r;
    bool writes = r->kind == RECORD_WRITE;
    event access = {.cycle = r->cycle,
                    .object = index,
                    .master = r->master,
                    .task = v->site->out->task,
                    .kind = writes ? EVENT_WRITE : EVENT_READ};
    if ((o->access & (writes ? OBJECT_WRITES : OBJECT_READS)) == 0 ||
        (v->site->next->wanted & EVENT_BIT(access.kind)) == 0)
        return;
    if (values_is_raw(o)) {
        v->lesson.size_bytes = 0;
        access.value = r->value;
        outlet_put(v->site->out, access);
        return;
    }
    uint32_t first = piece->offset_bytes + (MAX(r->to, piece->address) - piece->address);
    uint32_t end =
        piece->offset_bytes + MIN(r->to + r->size_bytes - piece->address, piece->size_bytes);
    for (access.field = 0; access.field < o->field_count; access.field++) {
        const value_field *f = &o->fields[access.field];
        if (f->offset_bytes >= end ||
            (f->dimension_count == 0 && f->offset_bytes + f->size_bytes <= first))
            continue;
        uint32_t count = value_element_count(f);
        for (access.element = value_element_from(f, first);
             access.element < count && value_element_offset(f, access.element) < end;
             access.element++)
            touch_element(v, t, piece, access);
    }
}

/* The first area that reaches as far as the address. */
static const area *area_from(const values *v, uint32_t address)
{
    const area *low = (const area *)(void *)v->areas->data;
    for (guint count = v->areas->len; count > 0;) {
        guint half = count / 2;
        bool before = low[half].reach < address;
        low += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return low;
}

G_STATIC_ASSERT(RECORD_WRITE == RECORD_READ + 1);

static inline habit *habit_of(values *v, const record *r)
{
    return &v->habits[(r->to + r->kind * (HABITS / 2)) % HABITS];
}

static void take_access(values *v, const record *r, joins_origin origin)
{
    uint32_t last = r->to + r->size_bytes - 1;
    const area *a = area_from(v, r->to);
    const area *end = &g_array_index(v->areas, area, v->areas->len);
    if (v->slots == NULL && (a == end || a->first > (last | (SHADOW_WORD_BYTES - 1))))
        return;

    shadow_word *word = shadow_at(v->memory, r->to);
    transfer t = {r, origin, *word, word};
    shadow_store(word, r, v->big_endian);
    v->lesson =
        (habit){r->to, r->kind, r->size_bytes, .word = word, .access.object = EVENT_NO_OBJECT};
    for (; a < end && a->first <= last; a++)
        if (a->last >= r->to)
            touch(v, &t, a->object, a->piece);
    if (v->trail == NULL && r->to != v->site->setup->wait_states_address)
        *habit_of(v, r) = v->lesson;

    size_t count = 0;
    const slots_place *places = v->slots != NULL ? slots_find(v->slots, r, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        touch(v, &t, places[i].object, &places[i].piece);
}

static G_GNUC_NO_INLINE void take_in_full(values *v, const record *r)
{
    if (v->jumped)
        joins_break(v->joins, &v->jump);
    v->jumped = false;
    joins_take(v->joins, r);
    if (r->kind == RECORD_TIME)
        return;
    joins_origin origin =
        v->trail != NULL ? trail_take(v->trail, r) : (joins_origin){CODE_NONE, false};
    if (r->kind == RECORD_READ || r->kind == RECORD_WRITE) {
        take_access(v, r, origin);
        if (v->trail != NULL)
            trail_catch_up(v->trail);
    } else if (r->kind == RECORD_LOST) {
        shadow_forget(v->memory);
        memset(v->habits, 0, sizeof v->habits);
    } else if (v->trail == NULL && (RECORD_BIT(r->kind) & JOINS_BREAKS) != 0) {
        joins_break(v->joins, r);
    }
    v->idle = v->trail == NULL && joins_is_idle(v->joins);
}

static inline void take_one(void *state, const record *r)
{
    values *v = state;
    if (v->idle && r->kind == RECORD_JUMP) {
        v->jump = *r;
        v->jumped = true;
        return;
    }
    const habit *h = habit_of(v, r);
    if (!v->idle || h->address != r->to || h->kind != r->kind || h->size_bytes != r->size_bytes) {
        take_in_full(v, r);
        return;
    }
    shadow_store(h->word, r, v->big_endian);
    if (h->access.object == EVENT_NO_OBJECT)
        return;
    outlet *out = v->site->out;
    event *e = &out->batch[out->count];
    *e = h->access;
    e->cycle = r->cycle;
    e->value = (uint64_t)(r->value ^ h->sign) - h->sign;
    e->master = r->master;
    e->task = out->task;
    outlet_send(out);
}

static void take(void *state, const record *first, const record *end)
{
    stage_take_each(((values *)state)->site, state, first, end, take_one);
}

static int by_first(const void *a, const void *b)
{
    const area *x = a;
    const area *y = b;
    return (x->first > y->first) - (x->first < y->first);
}

static GArray *find_areas(const GPtrArray *objects)
{
    GArray *areas = g_array_sized_new(FALSE, FALSE, sizeof(area), 1);
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        for (uint32_t k = 0; k < o->piece_count && o->kind == OBJECT_VARIABLE; k++) {
            const object_piece *p = &o->pieces[k];
            area a = {p->address, p->address + p->size_bytes - 1, 0, i, p};
            if (p->size_bytes > 0)
                g_array_append_val(areas, a);
        }
    }
    g_array_sort(areas, by_first);
    uint32_t reach = 0;
    for (guint i = 0; i < areas->len; i++) {
        area *a = &g_array_index(areas, area, i);
        /* The rest of its last word counts, for is_for_neighbour. */
        a->reach = reach = MAX(reach, a->last | (SHADOW_WORD_BYTES - 1));
    }
    return areas;
}

static void *create(stage_site *site)
{
    const GPtrArray *objects = site->setup->objects;
    bool any = false;
    for (guint i = 0; i < objects->len; i++)
        any = any || ((const object *)objects->pdata[i])->field_count > 0;
    if (!any || (site->next->wanted & (EVENT_BIT(EVENT_READ) | EVENT_BIT(EVENT_WRITE))) == 0)
        return NULL;
    site->records = RECORD_ACCESSES | RECORD_TRAPS | RECORD_BIT(RECORD_JUMP) |
                    RECORD_BIT(RECORD_LOST) | RECORD_BIT(RECORD_DOUBT) | RECORD_BIT(RECORD_TIME);
    site->events = EVENT_BIT(EVENT_END);
    const timeline_setup *setup = site->setup;
    machine *m = trail_is_traced(setup) ? machine_new(setup->img, setup->code) : NULL;
    values *v = g_new(values, 1);
    *v = (values){.site = site,
                  .objects = objects,
                  .areas = find_areas(objects),
                  .memory = shadow_new(setup->img),
                  .joins = joins_new(site, m),
                  .machine = m,
                  .big_endian = image_is_big_endian(setup->img),
                  .slots = m != NULL ? slots_new(setup, m, site->summary) : NULL};
    v->trail = m != NULL ? trail_new(setup, m, v->slots, v->joins) : NULL;
    return v;
}

static void pass(void *state, const event *events, size_t count)
{
    joins_pass(((values *)state)->joins, events, count);
}

static void destroy(void *state)
{
    values *v = state;
    g_array_unref(v->areas);
    shadow_free(v->memory);
    joins_free(v->joins);
    slots_free(v->slots);
    trail_free(v->trail);
    machine_free(v->machine);
    g_free(v);
}

const stage values_stage = {plan, create, take, pass, destroy};
