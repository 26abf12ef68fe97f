/* SPDX-License-Identifier: Apache-2.0 */
/* The watched objects as a trace stores them. Whatever is read back is safe to use. */
#include "host/timeline/description.h"

static const char *const KIND_NAMES[] = {
    [OBJECT_FUNCTION] = "function", [OBJECT_VARIABLE] = "variable",
    [OBJECT_LOCAL] = "local",       [OBJECT_LINE] = "line",
    [OBJECT_INLINED] = "inlined",   [OBJECT_SPAN] = "span",
    [OBJECT_STACK] = "stack",       NULL};
static const char *const TYPE_NAMES[] = {
    [VALUE_UNSIGNED] = "unsigned", [VALUE_SIGNED] = "signed",   [VALUE_BOOL] = "bool",
    [VALUE_CHAR] = "char",         [VALUE_FLOAT] = "float",     [VALUE_DOUBLE] = "double",
    [VALUE_ENUM] = "enum",         [VALUE_POINTER] = "pointer", NULL};

/* Dimensions, pieces, slots and addresses are made of 32-bit words, and are stored as just that. */
G_STATIC_ASSERT(sizeof(value_dimension) == 8 && sizeof(object_piece) == 12 &&
                sizeof(object_slot) == 20);

const char *description_of_kind(object_kind kind)
{
    return KIND_NAMES[kind];
}

static void set_words(json_t *to, const char *key, const void *items, size_t size_bytes)
{
    if (size_bytes == 0)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < size_bytes / sizeof(uint32_t); i++)
        json_array_append_new(list, json_integer(((const uint32_t *)items)[i]));
    json_object_set_new(to, key, list);
}

static void *get_words(json_t *from, const char *key, size_t item_bytes, uint32_t *count)
{
    json_t *list = json_object_get(from, key);
    size_t per_item = item_bytes / sizeof(uint32_t);
    *count = (uint32_t)(json_array_size(list) / per_item);
    uint32_t *words = g_new(uint32_t, *count *per_item);
    for (size_t i = 0; i < *count * per_item; i++)
        words[i] = (uint32_t)json_integer_value(json_array_get(list, i));
    return words;
}

static json_t *of_field(const value_field *f)
{
    json_t *value =
        json_pack("{so ss sb sb s[IIII] s[II]}", "path", description_of_text(f->path), "type",
                  TYPE_NAMES[f->kind], "signed", f->is_signed, "packed", f->packed, "place",
                  (json_int_t)f->offset_bytes, (json_int_t)f->size_bytes, (json_int_t)f->shift_bits,
                  (json_int_t)f->width_bits, "coding", (json_int_t)f->scale, (json_int_t)f->bias);
    set_words(value, "dimensions", f->dimensions, f->dimension_count * sizeof *f->dimensions);
    json_t *names = json_array();
    for (uint32_t i = 0; i < f->enumerator_count; i++)
        json_array_append_new(names, json_pack("[oI]", description_of_text(f->enumerators[i].name),
                                               (json_int_t)f->enumerators[i].value));
    json_object_set_new(value, "enumerators", names);
    return value;
}

static bool to_enumerators(json_t *list, value_field *f)
{
    f->enumerators = g_new0(value_enumerator, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = NULL;
        json_int_t number = 0;
        if (json_unpack(json_array_get(list, i), "[sI]", &name, &number) != 0)
            return false;
        f->enumerators[f->enumerator_count++] = (value_enumerator){g_strdup(name), number};
    }
    return true;
}

/* Whether its elements lie one after another, within the object. */
static bool fits(const value_field *f, uint32_t size_bytes)
{
    uint64_t extent_bytes = f->size_bytes;
    for (uint32_t i = f->dimension_count; i-- > 0 && extent_bytes <= size_bytes;) {
        const value_dimension *d = &f->dimensions[i];
        if (d->count == 0 || d->stride_bytes == 0 ||
            (d->count > 1 && d->stride_bytes < extent_bytes))
            return false;
        extent_bytes += (uint64_t)(d->count - 1) * d->stride_bytes;
    }
    return f->offset_bytes + extent_bytes <= size_bytes;
}

static bool to_field(json_t *value, const object *o, value_field *f)
{
    const char *path = NULL;
    const char *type = NULL;
    int is_signed = 0;
    int packed = 0;
    json_int_t n[6] = {0};
    if (json_unpack(value, "{ss ss sb sb s[IIII] s[II]}", "path", &path, "type", &type, "signed",
                    &is_signed, "packed", &packed, "place", &n[0], &n[1], &n[2], &n[3], "coding",
                    &n[4], &n[5]) != 0 ||
        description_index_of(TYPE_NAMES, type) < 0 ||
        (uint64_t)(n[0] | n[1] | n[2] | n[3]) > UINT32_MAX || n[1] > 8 || n[3] == 0 ||
        n[2] + n[3] > 8 * n[1])
        return false;
    *f = (value_field){.path = g_strdup(path),
                       .offset_bytes = (uint32_t)n[0],
                       .size_bytes = (uint32_t)n[1],
                       .shift_bits = (uint32_t)n[2],
                       .width_bits = (uint32_t)n[3],
                       .kind = (value_kind)description_index_of(TYPE_NAMES, type),
                       .is_signed = is_signed != 0,
                       .packed = packed != 0,
                       .scale = n[4],
                       .bias = n[5]};
    f->dimensions = get_words(value, "dimensions", sizeof *f->dimensions, &f->dimension_count);
    return to_enumerators(json_object_get(value, "enumerators"), f) && fits(f, o->size_bytes);
}

static json_t *of_object(const object *o)
{
    json_t *value = json_pack("{ss so sI sI}", "kind", KIND_NAMES[o->kind], "name",
                              description_of_text(o->name), "address", (json_int_t)o->address,
                              "size", (json_int_t)o->size_bytes);
    if (o->access != 0)
        json_object_set_new(value, "access", json_integer(o->access));
    if (o->field_count > 0) {
        json_t *fields = json_array();
        for (uint32_t i = 0; i < o->field_count; i++)
            json_array_append_new(fields, of_field(&o->fields[i]));
        json_object_set_new(value, "fields", fields);
        json_object_set_new(value, "big_endian", json_boolean(o->big_endian));
    }
    set_words(value, "pieces", o->pieces, o->piece_count * sizeof *o->pieces);
    uint32_t slot_count = 0;
    const object_slot *slots = object_watched_slots(o, &slot_count);
    set_words(value, "slots", slots, slot_count * sizeof *slots);
    set_words(value, "addresses", o->addresses, o->address_count * sizeof *o->addresses);
    return value;
}

static json_t *of_list(const GPtrArray *objects)
{
    json_t *list = json_array();
    for (guint i = 0; i < objects->len; i++)
        json_array_append_new(list, of_object(objects->pdata[i]));
    return list;
}

json_t *description_of_objects(const GPtrArray *objects)
{
    json_t *list = of_list(objects);
    for (guint i = 0; i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->kind == OBJECT_SPAN) {
            json_object_set_new(json_array_get(list, i), "from", of_list(o->from));
            json_object_set_new(json_array_get(list, i), "to", of_list(o->to));
        }
    }
    return list;
}

static bool to_object(json_t *value, object *o)
{
    const char *kind = NULL;
    const char *name = NULL;
    json_int_t address = 0;
    json_int_t size_bytes = 0;
    if (json_unpack(value, "{ss ss sI sI}", "kind", &kind, "name", &name, "address", &address,
                    "size", &size_bytes) != 0 ||
        description_index_of(KIND_NAMES, kind) < 0 || (uint64_t)(address | size_bytes) > UINT32_MAX)
        return false;
    o->kind = (object_kind)description_index_of(KIND_NAMES, kind);
    o->name = g_strdup(name);
    o->address = (uint32_t)address;
    o->size_bytes = (uint32_t)size_bytes;
    o->access = (unsigned)json_integer_value(json_object_get(value, "access"));
    o->big_endian = json_is_true(json_object_get(value, "big_endian"));
    o->pieces = get_words(value, "pieces", sizeof *o->pieces, &o->piece_count);
    o->slots = get_words(value, "slots", sizeof *o->slots, &o->slot_count);
    o->addresses = get_words(value, "addresses", sizeof *o->addresses, &o->address_count);
    json_t *fields = json_object_get(value, "fields");
    o->field_count = (uint32_t)json_array_size(fields);
    o->fields = g_new0(value_field, o->field_count);
    for (uint32_t i = 0; i < o->field_count; i++)
        if (!to_field(json_array_get(fields, i), o, &o->fields[i]))
            return false;
    return true;
}

static GPtrArray *to_list(json_t *value, bool of_ends)
{
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)object_free);
    for (size_t i = 0; i < json_array_size(value); i++) {
        object *o = g_new0(object, 1);
        g_ptr_array_add(objects, o);
        if (!to_object(json_array_get(value, i), o) || (of_ends && o->kind == OBJECT_SPAN))
            return NULL;
    }
    return json_is_array(value) ? g_steal_pointer(&objects) : NULL;
}

GPtrArray *description_to_objects(json_t *value)
{
    g_autoptr(GPtrArray) objects = to_list(value, false);
    for (guint i = 0; objects != NULL && i < objects->len; i++) {
        object *o = objects->pdata[i];
        if (o->kind != OBJECT_SPAN)
            continue;
        o->from = to_list(json_object_get(json_array_get(value, i), "from"), true);
        o->to = to_list(json_object_get(json_array_get(value, i), "to"), true);
        if (o->from == NULL || o->to == NULL)
            return NULL;
    }
    return g_steal_pointer(&objects);
}
