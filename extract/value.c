/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a field's elements, and turns their bytes into values and text. */
#include "extract/value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void value_field_clear(value_field *field)
{
    for (uint32_t i = 0; i < field->enumerator_count; i++)
        g_free(field->enumerators[i].name);
    g_free(field->enumerators);
    g_free(field->dimensions);
    g_free(field->path);
}

/* How many elements lie in one step of the dimension before `first`. */
static uint32_t count_from(const value_field *field, uint32_t first)
{
    uint32_t count = 1;
    for (uint32_t i = first; i < field->dimension_count; i++)
        count *= field->dimensions[i].count;
    return count;
}

uint32_t value_element_count(const value_field *field)
{
    return count_from(field, 0);
}

uint32_t value_element_offset(const value_field *field, uint32_t element)
{
    uint32_t offset_bytes = field->offset_bytes;
    for (uint32_t i = field->dimension_count; i-- > 0;) {
        offset_bytes += element % field->dimensions[i].count * field->dimensions[i].stride_bytes;
        element /= field->dimensions[i].count;
    }
    return offset_bytes;
}

uint32_t value_element_from(const value_field *field, uint32_t offset_bytes)
{
    if (offset_bytes < field->offset_bytes)
        return 0;
    uint32_t rest = offset_bytes - field->offset_bytes;
    uint32_t element = 0;
    for (uint32_t i = 0; i < field->dimension_count; i++) {
        const value_dimension *d = &field->dimensions[i];
        uint32_t index = MIN(rest / d->stride_bytes, d->count - 1);
        rest -= index * d->stride_bytes;
        element = element * d->count + index;
    }
    return element + (rest >= field->size_bytes);
}

void value_append_path(GString *text, const value_field *field, uint32_t element)
{
    uint32_t dimension = 0;
    for (const char *c = field->path; *c; c++) {
        g_string_append_c(text, *c);
        if (c[0] != '[' || c[1] != ']' || dimension == field->dimension_count)
            continue;
        uint32_t count = field->dimensions[dimension++].count;
        g_string_append_printf(text, "%u", element / count_from(field, dimension) % count);
    }
}

uint64_t value_decode(const value_field *field, const uint8_t *bytes, bool big_endian)
{
    uint64_t value = 0;
    for (uint32_t i = 0; i < field->size_bytes; i++)
        value = value << 8 | bytes[big_endian ? i : field->size_bytes - 1 - i];
    uint64_t sign = 1ULL << (field->width_bits - 1);
    value = (value >> field->shift_bits) & (sign | (sign - 1));
    if (field->scale != 0)
        return value * (uint64_t)field->scale + (uint64_t)field->bias;
    return field->is_signed ? (value ^ sign) - sign : value;
}

static void append_real(GString *text, double number, bool single)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int count = single ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", count);
        double back = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, number), NULL);
        if (isnan(number) || (single ? (float)back : back) == number)
            break;
    }
    g_string_append(text, digits);
}

static void append_pointer(GString *text, uint64_t value, image *img)
{
    uint32_t offset_bytes = 0;
    const char *name = img && value != 0 && value <= UINT32_MAX
                           ? image_symbol_at(img, (uint32_t)value, &offset_bytes)
                           : NULL;
    if (!name)
        g_string_append_printf(text, "0x%" PRIx64, value);
    else if (offset_bytes == 0)
        g_string_append(text, name);
    else
        g_string_append_printf(text, "%s+%u", name, offset_bytes);
}

void value_append(GString *text, const value_field *field, uint64_t value, image *img)
{
    for (uint32_t i = 0; i < field->enumerator_count; i++) {
        if ((uint64_t)field->enumerators[i].value == value) {
            g_string_append(text, field->enumerators[i].name);
            return;
        }
    }
    if (field->kind == VALUE_FLOAT || field->kind == VALUE_DOUBLE)
        append_real(text, value_as_double(field, value), field->kind == VALUE_FLOAT);
    else if (field->kind == VALUE_POINTER)
        append_pointer(text, value, img);
    else if (field->is_signed)
        g_string_append_printf(text, "%" PRId64, (int64_t)value);
    else
        g_string_append_printf(text, "%" PRIu64, value);
}
