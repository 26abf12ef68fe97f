/* SPDX-License-Identifier: Apache-2.0 */
/* A variable's value as a cell of a table. */
#include "host/report/value_cell.h"

static bool has_name(const value_field *field, uint64_t value)
{
    for (uint32_t i = 0; i < field->enumerator_count; i++)
        if ((uint64_t)field->enumerators[i].value == value)
            return true;
    return field->kind == VALUE_POINTER;
}

void value_cell(table *t, const value_field *field, uint64_t value, image *img)
{
    if (has_name(field, value)) {
        g_autoptr(GString) text = g_string_new(NULL);
        value_append(text, field, value, img);
        table_text(t, text->str);
    } else if (field->kind == VALUE_FLOAT) {
        table_float(t, (float)value_as_double(field, value));
    } else if (field->kind == VALUE_DOUBLE) {
        table_real(t, value_as_double(field, value));
    } else if (field->is_signed) {
        table_signed(t, (int64_t)value);
    } else {
        table_unsigned(t, value);
    }
}
