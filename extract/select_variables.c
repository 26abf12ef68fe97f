/* SPDX-License-Identifier: Apache-2.0 */
/* Makes objects of variables and of their members and elements. */
#include "extract/resolver.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_SPLIT_ELEMENTS 65536
#define MAX_CHOICES 64

static bool refuse_storage(const resolver *r, const query *q, const variable *v, GError **error)
{
    const debug_tables *t = r->img->debug->entries;
    debug_places places = debug_places_of(t, v->entry);
    const char *reason = "has no storage: it was optimised out; mark it volatile";
    /* GCC gives no location at all for a thread-local on RISC-V. */
    const char *name = debug_text(t, debug_complete(t, v->entry).name);
    if (places.at < places.end ? places.at->kind == PLACE_THREAD
                               : name && g_hash_table_contains(r->img->thread_locals, name))
        reason = "is thread-local, so it has no fixed address; watch one thread's by its address";
    else if (places.at < places.end && places.at->unlinked && v->address == CODE_NONE)
        reason = "has no storage: the linker discarded it as unused; use it, or mark it "
                 "__attribute__((used, retain))";
    else if (debug_complete(t, v->entry).flags & ENTRY_CONSTANT)
        reason = "has no storage: it was optimised out, as a constant; mark it volatile";
    else if (v->entry->flags & ENTRY_DECLARATION)
        reason = "has no storage: it is declared, but the program does not define it";
    return image_fail(r->img, error, "'%s' %s", q->text, reason);
}

static uint64_t as_field(const value_field *field, uint64_t value)
{
    uint64_t sign = 1ULL << (field->width_bits - 1);
    value &= sign | (sign - 1);
    return field->is_signed ? (value ^ sign) - sign : value;
}

static value_field copy_element(const value_field *field, uint32_t element)
{
    value_field one = *field;
    GString *path = g_string_new(NULL);
    value_append_path(path, field, element);
    one.path = g_string_free(path, false);
    one.offset_bytes = value_element_offset(field, element);
    one.dimensions = NULL;
    one.dimension_count = 0;
    one.enumerators = g_new(value_enumerator, field->enumerator_count);
    for (uint32_t i = 0; i < field->enumerator_count; i++)
        one.enumerators[i] =
            (value_enumerator){g_strdup(field->enumerators[i].name), field->enumerators[i].value};
    return one;
}

/* Gives a scalar of a split or shrunk variable its piece, if it has storage. */
static bool place_scalar(debug_places places, uint32_t start_bytes, value_field *field,
                         object_piece *piece)
{
    uint64_t offset_bytes = (uint64_t)start_bytes + field->offset_bytes;
    for (const dwarf_place *p = places.at; p < places.end; p++) {
        if (p->unlinked || offset_bytes < p->offset_bytes ||
            (p->size_bytes > 0 &&
             offset_bytes + field->size_bytes > (uint64_t)p->offset_bytes + p->size_bytes))
            continue;
        if (p->kind == PLACE_FLAG && offset_bytes == p->offset_bytes) {
            uint64_t cleared = as_field(field, p->bias);
            field->scale = (int64_t)(as_field(field, p->bias + p->scale) - cleared);
            field->bias = (int64_t)cleared;
            field->size_bytes = 1;
            field->width_bits = 8;
            field->shift_bits = 0;
        } else if (p->kind != PLACE_ADDRESS) {
            continue;
        }
        *piece = (object_piece){field->offset_bytes, field->size_bytes,
                                p->number + (uint32_t)offset_bytes - p->offset_bytes};
        return true;
    }
    return false;
}

/* Bit-fields and the members of unions share bytes. */
static void take_pieces(object *o, GArray *pieces)
{
    g_array_sort(pieces, compare_words);
    o->pieces = g_new0(object_piece, pieces->len + 1);
    for (uint32_t i = 0; i < pieces->len; i++) {
        const object_piece *p = &ITEMS(pieces, object_piece)[i];
        object_piece *last = &o->pieces[MAX(o->piece_count, 1) - 1];
        if (i > 0 && p->offset_bytes < last->offset_bytes + last->size_bytes)
            last->size_bytes =
                MAX(last->size_bytes, p->offset_bytes + p->size_bytes - last->offset_bytes);
        else
            o->pieces[o->piece_count++] = *p;
    }
    o->address = o->pieces[0].address;
}

static void place_split(debug_places places, uint32_t start_bytes, object *o)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(value_field));
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(object_piece));
    uint32_t left = MAX_SPLIT_ELEMENTS;
    bool whole = true;
    for (uint32_t i = 0; i < o->field_count; i++) {
        for (uint32_t k = 0; k < value_element_count(&o->fields[i]) && left > 0; k++, left--) {
            value_field one = copy_element(&o->fields[i], k);
            object_piece piece;
            bool placed = place_scalar(places, start_bytes, &one, &piece);
            if (placed) {
                g_array_append_val(fields, one);
                g_array_append_val(pieces, piece);
            } else {
                value_field_clear(&one);
            }
            whole &= placed;
        }
        value_field_clear(&o->fields[i]);
    }
    g_free(o->fields);
    o->field_count = fields->len;
    o->fields = g_array_steal(fields, NULL);
    take_pieces(o, pieces);
    if (o->field_count == 1 && !*o->fields[0].path)
        o->size_bytes = o->fields[0].size_bytes;
    if (!whole || left == 0)
        o->caveat = g_strdup("some members were optimised out, and show no events; mark the "
                             "variable volatile to keep them");
}

static bool place_static(const resolver *r, const query *q, const variable *v,
                         uint32_t offset_bytes, object *o, GError **error)
{
    debug_places places = {0};
    if (v->entry && !v->by_symbol)
        places = debug_places_of(r->img->debug->entries, v->entry);
    if (places.at && (places.end - places.at > 1 || places.at->size_bytes > 0 ||
                      places.at->kind == PLACE_FLAG)) {
        place_split(places, offset_bytes, o);
        return o->piece_count > 0 || refuse_storage(r, q, v, error);
    }
    uint64_t end = (uint64_t)v->address + offset_bytes + o->size_bytes;
    if (end > UINT32_MAX)
        return image_fail(r->img, error, "'%s' reaches past the end of memory", q->text);
    /* A compiler may shrink a variable and not say how; an overlay may be declared larger. */
    if (v->symbol && v->symbol->size_bytes > 0 && !v->by_symbol &&
        end > v->address + v->symbol->size_bytes)
        return image_fail(r->img, error,
                          "'%s': the compiler has shrunk it to %u bytes, and not recorded how; "
                          "mark it volatile",
                          q->text, v->symbol->size_bytes);
    o->address = v->address + offset_bytes;
    o->pieces = g_memdup2(&(object_piece){0, o->size_bytes, o->address}, sizeof(object_piece));
    o->piece_count = 1;
    return true;
}

static layout *layout_of(const resolver *r, const query *q, const variable *v, const char *path,
                         GString *name, GError **error)
{
    if (v->entry) {
        uint32_t type = debug_complete(r->img->debug->entries, v->entry).type;
        type_part part = type_start(r->img, q->text, type);
        part.room_bytes = v->symbol ? v->symbol->size_bytes : 0;
        return type_follow(&part, path, name, error) ? type_layout(&part, error) : NULL;
    }
    const char *problem = debug_problem(r->img);
    if (!*path && !(problem && r->img->has_dwarf))
        return type_raw_layout(v->symbol->size_bytes);
    image_fail(r->img, error, "'%s': the type of %s is not known: %s", q->text, name->str,
               problem ? problem : "build the file that defines it with -g");
    return NULL;
}

static object *variable_object(resolver *r, const query *q, const variable *v, const char *path,
                               GError **error)
{
    if (!v->is_local && v->address == CODE_NONE) {
        refuse_storage(r, q, v, error);
        return NULL;
    }
    g_autofree char *shown = variables_shown(r, v);
    g_autoptr(GString) name = g_string_new(shown);
    g_autoptr(layout) l = layout_of(r, q, v, path, name, error);
    if (!l)
        return NULL;
    if (l->field_count == 0) {
        image_fail(r->img, error, "'%s' has no size, so nothing can be stored in it", q->text);
        return NULL;
    }
    g_autoptr(object) o = object_new(v->is_local ? OBJECT_LOCAL : OBJECT_VARIABLE, name->str);
    object_take_layout(o, r->img, l);
    o->access = q->access ? q->access : OBJECT_WRITES;
    if (!v->entry)
        o->caveat = g_strdup("no type is recorded, so values print as unsigned; build with -g");
    bool placed = v->is_local ? locals_place(r, q, v, l->offset_bytes, o, error)
                              : place_static(r, q, v, l->offset_bytes, o, error);
    return placed ? g_steal_pointer(&o) : NULL;
}

static GPtrArray *choices_of(resolver *r, const GPtrArray *variables, const char *path)
{
    GPtrArray *choices = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < variables->len && i < MAX_CHOICES; i++) {
        g_autofree char *shown = variables_shown(r, variables->pdata[i]);
        g_ptr_array_add(choices, g_strconcat(shown, path, NULL));
    }
    return choices;
}

/* Locals of one name in different blocks of one function are rows of their own, like clones. */
static bool are_blocks_of_one(const GPtrArray *variables)
{
    for (uint32_t i = 1; i < variables->len; i++) {
        const variable *v = variables->pdata[i];
        if (!v->is_local || v->ordinal != i + 1)
            return false;
    }
    return true;
}

static bool lacks_function(const query *q, const GPtrArray *variables)
{
    return ((const variable *)variables->pdata[0])->is_local && !strstr(q->name, "::");
}

match select_variables(resolver *r, const query *q, GPtrArray *found, GError **error)
{
    const char *path = NULL;
    g_autoptr(GPtrArray) variables = variables_of(r, q, &path);
    if (variables->len == 0 || lacks_function(q, variables) ||
        (path[0] == '[' && g_ascii_isalpha(path[1]) && strchr(path, '*')))
        return MATCH_NONE;
    if (!are_blocks_of_one(variables)) {
        g_autoptr(GPtrArray) choices = choices_of(r, variables, path);
        resolver_refuse_ambiguous(r, q, choices, error);
        return MATCH_FAILED;
    }
    for (uint32_t i = 0; i < variables->len; i++) {
        const variable *v = variables->pdata[i];
        g_autofree char *shown = variables->len > 1 ? variables_shown(r, v) : NULL;
        query one = *q;
        one.text = shown ? shown : q->text;
        object *o = variable_object(r, &one, v, path, error);
        if (!o)
            return MATCH_FAILED;
        g_ptr_array_add(found, o);
    }
    return MATCH_FOUND;
}

bool select_explain_local(resolver *r, const query *q, GError **error)
{
    const char *path = NULL;
    g_autoptr(GPtrArray) variables = variables_of(r, q, &path);
    if (variables->len == 0)
        return true;
    g_autoptr(GPtrArray) choices = choices_of(r, variables, path);
    if (choices->len > 1)
        return resolver_refuse_ambiguous(r, q, choices, error);
    return image_fail(r->img, error, "'%s' is a local; write %s", q->text,
                      (const char *)choices->pdata[0]);
}

static int compare_objects(const void *a, const void *b)
{
    return strcmp((*(const object *const *)a)->name, (*(const object *const *)b)->name);
}

match select_variables_by_glob(resolver *r, const query *q, GPtrArray *found, GError **error)
{
    g_autoptr(GPtrArray) words = variables_names(r);
    bool scoped = strstr(q->name, "::");
    for (uint32_t i = 0; i < words->len; i++) {
        if (!scoped && fnmatch(q->name, words->pdata[i], 0) != 0)
            continue;
        g_autoptr(GPtrArray) variables = variables_find_all(r, q->file, words->pdata[i]);
        for (uint32_t k = 0; k < variables->len; k++) {
            const variable *v = variables->pdata[k];
            if (v->address == CODE_NONE || (scoped && fnmatch(q->name, v->name, 0) != 0))
                continue;
            object *o = variable_object(
                r, &(query){.text = v->name, .name = v->name, .access = q->access}, v, "", error);
            if (!o)
                return MATCH_FAILED;
            g_ptr_array_add(found, o);
        }
    }
    g_ptr_array_sort(found, compare_objects);
    return found->len > 0 ? MATCH_FOUND : MATCH_NONE;
}
