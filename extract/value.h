/* SPDX-License-Identifier: Apache-2.0 */
/* The scalars that variables are made of: where each lies, and how it prints. */
#pragma once

#include "extract/image.h"

#include <string.h>

typedef enum {
    VALUE_UNSIGNED,
    VALUE_SIGNED,
    VALUE_BOOL,
    VALUE_CHAR,
    VALUE_FLOAT,
    VALUE_DOUBLE,
    VALUE_ENUM,
    VALUE_POINTER,
} value_kind;

typedef struct {
    char *name;
    int64_t value;
} value_enumerator;

typedef struct {
    uint32_t count;
    uint32_t stride_bytes;
} value_dimension;

/* A scalar, or the same scalar in each element of the arrays around it. Its value is `size_bytes`
 * bytes read as one integer in the image's byte order, shifted right by `shift_bits` and cut to
 * `width_bits`. The members of a union overlap. A wider scalar is an array of 32-bit words. */
typedef struct {
    char *path;            /* From its object: "", ".prio", "[].grid[][]"; "[]" per dimension. */
    uint32_t offset_bytes; /* Into its object, of the element whose indices are all 0. */
    uint32_t size_bytes;   /* 1 to 8. */
    uint32_t shift_bits;
    uint32_t width_bits;
    value_kind kind;
    bool is_signed;
    bool packed; /* It lies in a record that breaks alignment, so it may be stored bytewise. */
    int64_t scale, bias; /* Unless scale is 0, memory holds n for the value n * scale + bias. */
    value_dimension *dimensions; /* Outermost first. */
    uint32_t dimension_count;
    value_enumerator *enumerators;
    uint32_t enumerator_count;
} value_field;

/* Frees what the field holds: path, dimensions, enumerators and their names. */
void value_field_clear(value_field *field);

/* A field's elements are numbered from 0 in the order of their addresses. */
uint32_t value_element_count(const value_field *field);
uint32_t value_element_offset(const value_field *field, uint32_t element);

/* The first element that ends after this offset into the object, or the count of elements. */
uint32_t value_element_from(const value_field *field, uint32_t offset_bytes);

/* Appends the path with its indices: "[2].grid[1][2]". */
void value_append_path(GString *text, const value_field *field, uint32_t element);

/* The value in an element's `size_bytes` bytes: an integer extended to 64 bits as its sign asks,
 * or the bits of a float or a double. */
uint64_t value_decode(const value_field *field, const uint8_t *bytes, bool big_endian);

static inline bool value_is_real(const value_field *field)
{
    return field->kind == VALUE_FLOAT || field->kind == VALUE_DOUBLE;
}

static inline double value_as_double(const value_field *field, uint64_t value)
{
    if (!value_is_real(field))
        return field->is_signed ? (double)(int64_t)value : (double)value;
    uint32_t low = (uint32_t)value;
    float single = 0;
    double number = 0;
    memcpy(&single, &low, sizeof single);
    memcpy(&number, &value, sizeof number);
    return field->kind == VALUE_FLOAT ? single : number;
}

/* Appends a decoded value as C prints it: integers, characters and booleans in decimal, a float in
 * the fewest digits that read back the same, an enumerator's name, a pointer as "tasks+8" or
 * "0x80001000". `img` names pointers, and may be NULL. */
void value_append(GString *text, const value_field *field, uint64_t value, image *img);
