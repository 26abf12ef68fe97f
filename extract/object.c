/* SPDX-License-Identifier: Apache-2.0 */
/* The life of an object. */
#include "extract/resolver.h"

void object_free(object *o)
{
    if (!o)
        return;
    for (uint32_t i = 0; i < o->field_count; i++)
        value_field_clear(&o->fields[i]);
    g_free(o->fields);
    g_free(o->pieces);
    g_free(o->slots);
    g_free(o->homes);
    g_free(o->addresses);
    g_clear_pointer(&o->from, g_ptr_array_unref);
    g_clear_pointer(&o->to, g_ptr_array_unref);
    g_free(o->caveat);
    g_free(o->name);
    g_free(o);
}

object *object_new(object_kind kind, const char *name)
{
    object *o = g_new0(object, 1);
    o->kind = kind;
    o->name = g_strdup(name);
    return o;
}

void object_take_layout(object *o, const image *img, layout *l)
{
    o->big_endian = img->isa->big_endian;
    o->size_bytes = l->size_bytes;
    o->fields = g_steal_pointer(&l->fields);
    o->field_count = l->field_count;
    l->field_count = 0;
}

void object_set_addresses(object *o, GArray *addresses)
{
    g_array_sort(addresses, compare_words);
    o->addresses = g_new0(uint32_t, addresses->len + 1);
    for (uint32_t i = 0; i < addresses->len; i++)
        if (i == 0 || ITEMS(addresses, uint32_t)[i] != o->addresses[o->address_count - 1])
            o->addresses[o->address_count++] = ITEMS(addresses, uint32_t)[i];
    o->address = o->addresses[0];
}
