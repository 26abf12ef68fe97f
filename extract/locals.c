/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the stack slots of a local, in every copy of its function. */
#include "extract/frame_private.h"
#include "extract/resolver.h"

typedef struct {
    const resolver *r;
    uint32_t offset_bytes, size_bytes; /* The part of the local that is wanted. */
    GArray *slots;
    bool has_code, in_register, computed, damaged, partial;
} placing;

/* The function in whose frame this copy of a local is, if the image holds that. */
static const dwarf_entry *host_of(image *img, const dwarf_entry *e)
{
    const dwarf_entry *host = debug_enclosing(img->debug->entries, e, DW_TAG_subprogram);
    return host && debug_has_code(img, host) ? host : NULL;
}

static const dwarf_entry *scope_of(const debug_tables *t, const dwarf_entry *e,
                                   const dwarf_entry *host)
{
    const dwarf_entry *scope = &t->entries[e->parent];
    while (scope != host && scope->place_count == 0)
        scope = &t->entries[scope->parent];
    return scope;
}

/* Adds the variables on the stack of the blocks and inlined calls within the scope of `e`. */
static void list_inner(image *img, const dwarf_entry *e, const dwarf_entry *host,
                       GPtrArray *entries)
{
    const debug_tables *t = img->debug->entries;
    const dwarf_entry *scope = scope_of(t, e, host);
    for (const dwarf_entry *inner = scope + 1; inner < t->entries + scope->end; inner++)
        if (inner->tag == DW_TAG_variable && (inner->flags & ENTRY_IN_FRAME) &&
            host_of(img, inner) == host && scope_of(t, inner, host) != scope)
            g_ptr_array_add(entries, (void *)inner);
}

void locals_list_entries(const resolver *r, const variable *v, GPtrArray *entries)
{
    for (uint32_t i = 0; v->is_local && i < v->copies->len; i++) {
        const dwarf_entry *e = v->copies->pdata[i];
        const dwarf_entry *host = host_of(r->img, e);
        if (host && (e->flags & ENTRY_IN_FRAME)) {
            g_ptr_array_add(entries, (void *)e);
            g_ptr_array_add(entries, (void *)host);
            list_inner(r->img, e, host, entries);
        }
    }
}

/* A slot that is given by a register, as Clang gives all, mostly has a fixed place in the frame. */
static void add_slot(placing *p, object_slot slot, code_range body)
{
    uint32_t function = code_function_at(p->r->c, slot.first);
    int32_t below_bytes = 0;
    int32_t pointer_bytes = 0;
    if (slot.first >= slot.end || function == CODE_NONE)
        return;
    slot.function = p->r->c->functions[function].entry;
    if (slot.base != OBJECT_BASE_CFA &&
        frame_register_depth(p->r->img, slot.base, body, &below_bytes)) {
        slot.base = OBJECT_BASE_CFA;
        slot.offset_bytes = (int32_t)((uint32_t)slot.offset_bytes - (uint32_t)below_bytes);
    } else if (slot.base != OBJECT_BASE_CFA && slot.first == body.first &&
               frame_pointer_before(p->r->img, slot.first, slot.base, &pointer_bytes)) {
        slot.base = OBJECT_BASE_CFA;
        slot.offset_bytes = (int32_t)((uint32_t)slot.offset_bytes + (uint32_t)pointer_bytes);
    }
    g_array_append_val(p->slots, slot);
}

static void add_in_scope(placing *p, const dwarf_place *place, const dwarf_place *base,
                         const dwarf_entry *scope, const dwarf_entry *host)
{
    const debug_tables *t = p->r->img->debug->entries;
    uint32_t offset = place->number + p->offset_bytes - place->offset_bytes;
    bool listed = place->end != UINT32_MAX;
    object_slot slot = {.base = base->kind == PLACE_CFA ? OBJECT_BASE_CFA : base->base,
                        .offset_bytes = (int32_t)(offset + (base == place ? 0 : base->number))};
    /* A list says where the value is, and so begins after the store that puts it there. */
    uint32_t first = listed ? frame_store_before(p->r->img, place->first) : place->first;
    debug_places ranges = debug_places_of(t, scope);
    debug_places bodies = debug_places_of(t, host);
    for (const dwarf_place *range = ranges.at; range < ranges.end; range++) {
        slot.first = MAX(MAX(first, range->first), base == place ? 0 : base->first);
        slot.end = MIN(MIN(place->end, range->end), base->end);
        code_range body = {MAX(slot.first, place->first), slot.end};
        if (!listed && base->end == UINT32_MAX && bodies.at < bodies.end)
            body = (code_range){bodies.at->first, bodies.at->end};
        add_slot(p, slot, body);
    }
}

static void add_place(placing *p, const dwarf_place *place, const dwarf_entry *scope,
                      const dwarf_entry *host)
{
    uint64_t end =
        place->size_bytes ? (uint64_t)place->offset_bytes + place->size_bytes : UINT64_MAX;
    uint64_t wanted_end = (uint64_t)p->offset_bytes + p->size_bytes;
    if (wanted_end <= place->offset_bytes || p->offset_bytes >= end)
        return;
    bool covers = place->offset_bytes <= p->offset_bytes && wanted_end <= end;
    const debug_places *bases = debug_frame_places(p->r->img, host);
    if (covers && place->kind == PLACE_FRAME_BASE && bases) {
        for (const dwarf_place *base = bases->at; base < bases->end; base++)
            if (base->kind >= PLACE_CFA && base->kind <= PLACE_REGISTER)
                add_in_scope(p, place, base, scope, host);
    } else if (covers && (place->kind == PLACE_INDIRECT || place->kind == PLACE_CFA)) {
        add_in_scope(p, place, place, scope, host);
    } else {
        p->partial = true;
        p->in_register |= place->kind == PLACE_REGISTER;
        p->computed = true;
    }
}

static void add_copy(placing *p, const dwarf_entry *e)
{
    const debug_tables *t = p->r->img->debug->entries;
    const dwarf_entry *host = host_of(p->r->img, e);
    if (!host)
        return;
    p->has_code = true;
    const dwarf_entry *scope = scope_of(t, e, host);
    if (!(e->flags & ENTRY_IN_FRAME)) {
        p->partial = true;
        return;
    }
    const debug_places *places = debug_frame_places(p->r->img, e);
    p->damaged |= !places;
    for (const dwarf_place *place = places ? places->at : NULL; places && place < places->end;
         place++)
        add_place(p, place, scope, host);
}

/* A local whose address is taken has its home in one slot, even where a list says that a register
 * holds its value too. */
static void widen_to_scope(placing *p, debug_places scope)
{
    object_slot home = ITEMS(p->slots, object_slot)[0];
    for (uint32_t i = 0; i < p->slots->len; i++) {
        const object_slot *slot = &ITEMS(p->slots, object_slot)[i];
        if (slot->base != OBJECT_BASE_CFA || slot->offset_bytes != home.offset_bytes)
            return;
    }
    int32_t start_bytes = (int32_t)((uint32_t)home.offset_bytes - p->offset_bytes);
    for (const dwarf_place *range = scope.at; range < scope.end; range++)
        if (frame_takes_address(p->r->img, (code_range){range->first, range->end}, start_bytes))
            p->partial = false;
    if (p->partial)
        return;
    g_array_set_size(p->slots, 0);
    for (const dwarf_place *range = scope.at; range < scope.end; range++) {
        home.first = range->first;
        home.end = range->end;
        add_slot(p, home, (code_range){range->first, range->end});
    }
}

static void cut_out(GArray *slots, const dwarf_place *range)
{
    for (uint32_t i = slots->len; i-- > 0;) {
        object_slot *slot = &ITEMS(slots, object_slot)[i];
        if (slot->end <= range->first || slot->first >= range->end)
            continue;
        object_slot rest = *slot;
        rest.first = range->end;
        slot->end = range->first;
        if (slot->first >= slot->end)
            g_array_remove_index_fast(slots, i);
        if (rest.first < rest.end)
            g_array_append_val(slots, rest);
    }
}

/* GCC's lists, whose frame base is the CFA, also name slots that merely hold an equal value. */
static bool is_home(image *img, const dwarf_entry *e, const dwarf_entry *host)
{
    const debug_places *places = debug_frame_places(img, e);
    const debug_places *bases = debug_frame_places(img, host);
    return places && bases && places->at < places->end && bases->at < bases->end &&
           (places->at->end == UINT32_MAX || bases->at->kind != PLACE_CFA);
}

/* Before a local is first used and after its last use, an inner block may have its slot. */
static void yield_to_inner(placing *p, const dwarf_entry *e, const dwarf_entry *host)
{
    const debug_tables *t = p->r->img->debug->entries;
    object_slot own = ITEMS(p->slots, object_slot)[0];
    g_autoptr(GPtrArray) inner = g_ptr_array_new();
    list_inner(p->r->img, e, host, inner);
    for (uint32_t i = 0; i < inner->len; i++) {
        g_autoptr(GArray) slots = g_array_new(false, false, sizeof(object_slot));
        placing rival = {p->r, 0, 1, .slots = slots};
        if (is_home(p->r->img, inner->pdata[i], host))
            add_copy(&rival, inner->pdata[i]);
        const object_slot *slot = ITEMS(slots, object_slot);
        if (slots->len == 0 || slot->base != own.base ||
            (uint32_t)slot->offset_bytes + p->offset_bytes != (uint32_t)own.offset_bytes)
            continue;
        debug_places ranges = debug_places_of(t, scope_of(t, inner->pdata[i], host));
        for (const dwarf_place *range = ranges.at; range < ranges.end; range++)
            cut_out(p->slots, range);
    }
}

static void place_copy(placing *all, const dwarf_entry *e, bool at_home)
{
    const debug_tables *t = all->r->img->debug->entries;
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(object_slot));
    placing p = *all;
    p.slots = slots;
    p.partial = false;
    add_copy(&p, e);
    const dwarf_entry *host = host_of(p.r->img, e);
    if (slots->len > 0 && p.partial && at_home)
        widen_to_scope(&p, debug_places_of(t, scope_of(t, e, host)));
    if (slots->len > 0)
        yield_to_inner(&p, e, host);
    p.slots = g_array_append_vals(all->slots, slots->data, slots->len);
    p.partial |= all->partial;
    *all = p;
}

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const object_slot *)a)->first, ((const object_slot *)b)->first);
}

/* Joins slots that continue each other. A function inlined into itself can give two at once. */
static void take_slots(object *o, GArray *slots)
{
    g_array_sort(slots, compare_slots);
    o->slots = g_new0(object_slot, slots->len);
    for (uint32_t i = 0; i < slots->len; i++) {
        object_slot slot = ITEMS(slots, object_slot)[i];
        object_slot *last = &o->slots[MAX(o->slot_count, 1) - 1];
        if (i > 0 && slot.first <= last->end && slot.function == last->function &&
            slot.base == last->base && slot.offset_bytes == last->offset_bytes) {
            last->end = MAX(last->end, slot.end);
            continue;
        }
        o->partial |= slot.first < last->end;
        slot.first = MAX(slot.first, last->end);
        if (slot.first < slot.end)
            o->slots[o->slot_count++] = slot;
    }
    o->address = o->slots[0].function;
}

static void find_homes(const resolver *r, const variable *v, uint32_t offset_bytes, object *o)
{
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(object_slot));
    placing p = {r, offset_bytes, o->size_bytes, .slots = slots};
    for (uint32_t i = 0; i < v->copies->len; i++)
        place_copy(&p, v->copies->pdata[i], true);
    if (p.partial || slots->len == 0)
        return;
    object whole = {0};
    take_slots(&whole, slots);
    o->homes = whole.slots;
    o->home_count = whole.slot_count;
    o->partial = whole.partial;
}

bool locals_place(resolver *r, const query *q, const variable *v, uint32_t offset_bytes, object *o,
                  GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    locals_list_entries(r, v, entries);
    debug_read_frame_places(r->img, entries);
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(object_slot));
    placing p = {r, offset_bytes, o->size_bytes, .slots = slots};
    for (uint32_t i = 0; i < v->copies->len; i++)
        place_copy(&p, v->copies->pdata[i], false);
    if (p.damaged)
        return image_fail(r->img, error,
                          "'%s': its debug information is damaged; link or copy it again", q->text);
    if (!p.has_code)
        return image_fail(r->img, error,
                          "'%s' has no storage: its function was discarded or optimised out",
                          q->text);
    if (slots->len == 0)
        return image_fail(r->img, error,
                          "'%s' %s, so it is never on the bus; mark it volatile, or build with -O0",
                          q->text,
                          p.in_register ? "lives only in a register"
                          : p.computed  ? "is optimised out, and computed from registers"
                                        : "is optimised out");
    o->partial = p.partial;
    take_slots(o, slots);
    if (o->partial)
        find_homes(r, v, offset_bytes, o);
    if (o->partial)
        o->caveat = g_strdup("on the stack for only part of its life, and otherwise in registers, "
                             "which are not on the bus; mark it volatile to see every change");
    return true;
}
