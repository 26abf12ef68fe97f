/* SPDX-License-Identifier: Apache-2.0 */
/* The life of an object. */
#include "extract/selector.h"

void object_free(object *o)
{
    if (!o)
        return;
    for (uint32_t i = 0; i < o->field_count; i++)
        value_field_clear(&o->fields[i]);
    g_free(o->fields);
    g_free(o->pieces);
    g_free(o->slots);
    g_free(o->addresses);
    g_clear_pointer(&o->from, g_ptr_array_unref);
    g_clear_pointer(&o->to, g_ptr_array_unref);
    g_free(o->name);
    g_free(o);
}
