/* SPDX-License-Identifier: Apache-2.0 */
/* Looks names up in DWARF, and steps through types as C's operators do. */
#include "extract/shape.h"

typedef enum {
    MEANS_VARIABLE,
    MEANS_TYPEDEF,
    MEANS_TAG,
    MEANINGS,
} meaning;

/* How surely an entry is what its name means. */
typedef enum {
    RANK_NONE,
    RANK_OTHER_UNIT,
    RANK_MAYBE, /* Of the unit, or of a block that may not be open. */
    RANK_FUNCTION,
    RANK_SAME_LINE,
} rank;

typedef struct {
    rank rank;
    shape s;
} choice;

struct shape_names {
    image *img;
    const dwarf_entry *function;
    const char *unit;
    GHashTable *constants;
    GHashTable *locals;          /* From a name to a GPtrArray of the function's entries. */
    GHashTable *outer[MEANINGS]; /* From a name to its choice outside functions, in `unit`. */
};

static shape shape_of(type_part part)
{
    return (shape){part.img, part, .width_bits = part.width_bits, .is_volatile = part.is_volatile};
}

static bool same_shape(const shape *a, const shape *b)
{
    return a->part.type == b->part.type && a->is_volatile == b->is_volatile;
}

shape_names *shape_names_new(image *img)
{
    shape_names *n = g_new(shape_names, 1);
    *n = (shape_names){img, .constants = g_hash_table_new(g_str_hash, g_str_equal),
                       .locals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                       (GDestroyNotify)g_ptr_array_unref)};
    for (int i = 0; i < MEANINGS; i++)
        n->outer[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const debug_tables *t = debug_entries(img);
    for (uint32_t i = 0; t && i < t->entry_count; i++) {
        const dwarf_entry *e = &t->entries[i];
        if (e->name && (e->tag == DW_TAG_subprogram || e->tag == DW_TAG_enumerator))
            g_hash_table_add(n->constants, t->texts + e->name);
    }
    return n;
}

void shape_names_free(shape_names *n)
{
    for (int i = 0; i < MEANINGS; i++)
        g_hash_table_unref(n->outer[i]);
    g_hash_table_unref(n->locals);
    g_hash_table_unref(n->constants);
    g_free(n);
}

void shape_names_enter(shape_names *n, const dwarf_entry *function)
{
    const debug_tables *t = debug_entries(n->img);
    const char *unit = debug_unit_file(t, function);
    for (int i = 0; i < MEANINGS && g_strcmp0(unit, n->unit) != 0; i++)
        g_hash_table_remove_all(n->outer[i]);
    n->unit = unit;
    n->function = function;
    g_hash_table_remove_all(n->locals);
    for (const dwarf_entry *e = function + 1; e < t->entries + function->end;
         e = e->tag == DW_TAG_lexical_block ? e + 1 : t->entries + e->end) {
        char *name = t->texts + debug_complete(t, e).name;
        GPtrArray *all = g_hash_table_lookup(n->locals, name);
        if (!all)
            g_hash_table_insert(n->locals, name, all = g_ptr_array_new());
        g_ptr_array_add(all, (void *)e);
    }
}

bool shape_is_constant(const shape_names *n, const char *name)
{
    return g_hash_table_contains(n->constants, name);
}

static meaning meaning_of(const dwarf_entry *e)
{
    if (e->tag == DW_TAG_variable || e->tag == DW_TAG_formal_parameter)
        return MEANS_VARIABLE;
    if (e->tag == DW_TAG_typedef)
        return MEANS_TYPEDEF;
    return debug_is_record(e) || e->tag == DW_TAG_enumeration_type ? MEANS_TAG : MEANINGS;
}

/* With `rivals`, the entry may hide the choice so far. */
static void consider(image *img, choice *c, const dwarf_entry *e, rank r, bool rivals)
{
    const debug_tables *t = debug_entries(img);
    uint32_t type =
        meaning_of(e) == MEANS_TAG ? (uint32_t)(e - t->entries) : debug_complete(t, e).type;
    shape s = shape_of(type_start(img, "", type));
    if (r > c->rank)
        *c = (choice){r, s};
    else if ((rivals || (r == c->rank && r > RANK_OTHER_UNIT)) && !same_shape(&s, &c->s))
        c->s = (shape){0};
}

static choice look_outside(shape_names *n, const char *name, meaning wanted)
{
    const choice *known = g_hash_table_lookup(n->outer[wanted], name);
    if (known)
        return *known;
    const debug_tables *t = debug_entries(n->img);
    choice c = {0};
    for (const dwarf_entry *e = debug_first_named(n->img, name); e;
         e = debug_next_named(n->img, e)) {
        if (e->tag == DW_TAG_formal_parameter || meaning_of(e) != wanted ||
            debug_enclosing(t, e, DW_TAG_subprogram))
            continue;
        if (g_strcmp0(debug_unit_file(t, e), n->unit) == 0)
            consider(n->img, &c, e, RANK_MAYBE, false);
        else if (c.rank == RANK_NONE && wanted == MEANS_VARIABLE &&
                 (debug_complete(t, e).flags & ENTRY_EXTERNAL))
            consider(n->img, &c, e, RANK_OTHER_UNIT, false);
    }
    g_hash_table_insert(n->outer[wanted], g_strdup(name), g_memdup2(&c, sizeof c));
    return c;
}

static bool look_up(shape_names *n, const char *name, meaning wanted, uint32_t line, shape *out)
{
    const debug_tables *t = debug_entries(n->img);
    const GPtrArray *locals = g_hash_table_lookup(n->locals, name);
    choice c = {0};
    for (guint i = 0; locals && i < locals->len; i++) {
        const dwarf_entry *e = locals->pdata[i];
        uint32_t declared = debug_complete(t, e).line;
        bool in_block = &t->entries[e->parent] != n->function;
        if (meaning_of(e) == wanted && declared <= line)
            consider(n->img, &c, e,
                     declared == line && in_block ? RANK_SAME_LINE
                     : in_block                   ? RANK_MAYBE
                                                  : RANK_FUNCTION,
                     in_block && c.rank == RANK_FUNCTION);
    }
    choice outer = c.rank <= RANK_MAYBE ? look_outside(n, name, wanted) : (choice){0};
    if (c.rank == RANK_NONE)
        c = outer;
    else if (outer.rank == RANK_MAYBE && !same_shape(&c.s, &outer.s))
        c.s = (shape){0};
    *out = c.s;
    return c.rank > RANK_NONE;
}

bool shape_of_variable(shape_names *n, const char *name, uint32_t line, shape *out)
{
    return look_up(n, name, MEANS_VARIABLE, line, out);
}

bool shape_of_type(shape_names *n, const char *name, bool tag, shape *out)
{
    static const struct {
        const char *name;
        uint32_t size_bytes; /* The least, where targets differ. */
    } known[] = {{"void", 0},     {"char", 1},    {"_Bool", 1},    {"bool", 1},     {"short", 2},
                 {"int", 4},      {"signed", 4},  {"unsigned", 4}, {"float", 4},    {"double", 8},
                 {"int8_t", 1},   {"uint8_t", 1}, {"int16_t", 2},  {"uint16_t", 2}, {"int32_t", 4},
                 {"uint32_t", 4}, {"int64_t", 8}, {"uint64_t", 8}, {"long", 4},     {"size_t", 4},
                 {"uintptr_t", 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(known) && !tag; i++) {
        if (strcmp(name, known[i].name) == 0) {
            *out = (shape){n->img, .size_bytes = known[i].size_bytes};
            return true;
        }
    }
    return look_up(n, name, tag ? MEANS_TAG : MEANS_TYPEDEF, UINT32_MAX, out);
}

shape shape_pointer_to(shape s)
{
    s.base_volatile |= s.is_volatile;
    s.is_volatile = false;
    s.pointers++;
    return s;
}

bool shape_is_array(const shape *s)
{
    return s->pointers == 0 && s->part.type && s->part.type->tag == DW_TAG_array_type;
}

bool shape_is_address(const shape *s)
{
    return s->pointers > 0 || shape_is_array(s) ||
           (s->part.type && s->part.type->tag == DW_TAG_pointer_type);
}

shape shape_pointee(shape s)
{
    if (s.pointers > 0) {
        s.is_volatile = --s.pointers == 0 && s.base_volatile;
        return s;
    }
    if (!shape_is_address(&s))
        return (shape){0};
    if (!shape_is_array(&s))
        return shape_of(type_start(s.img, "", s.part.type->type));
    s.part.is_volatile = s.is_volatile;
    return shape_of(type_element(&s.part));
}

bool shape_member(shape *s, const char *name, bool *alone)
{
    type_part part = s->part;
    part.is_volatile = s->is_volatile;
    part.in_union = false;
    bool found = s->pointers == 0 && type_member(&part, name);
    *alone = *alone && found && !part.in_union;
    *s = found ? shape_of(part) : (shape){0};
    return found;
}

bool shape_follow_reference(shape *s)
{
    const dwarf_entry *e = s->pointers == 0 ? s->part.type : NULL;
    if (!e || (e->tag != DW_TAG_reference_type && e->tag != DW_TAG_rvalue_reference_type))
        return false;
    *s = shape_of(type_start(s->img, "", e->type));
    return true;
}

uint64_t shape_bits(const shape *s)
{
    if (s->pointers > 0)
        return 32;
    return s->width_bits > 0 ? s->width_bits
                             : 8ULL * (s->part.type ? type_size(&s->part) : s->size_bytes);
}
