/* SPDX-License-Identifier: Apache-2.0 */
/* The type of an expression, as far as its size and volatility go. */
#pragma once

#include "extract/types.h"

/* All zeros where nothing is known. */
typedef struct {
    image *img;
    type_part part;      /* With a `type`, if DWARF describes it; */
    uint32_t size_bytes; /* else this, for a type that the language has. */
    uint32_t width_bits; /* Of a bit-field. */
    uint32_t pointers;   /* That lead to the above. */
    bool is_volatile;
    bool base_volatile; /* What those pointers lead to. */
} shape;

/* What names mean, in one function at a time. */
typedef struct shape_names shape_names;

shape_names *shape_names_new(image *img);
void shape_names_free(shape_names *n);
void shape_names_enter(shape_names *n, const dwarf_entry *function);

/* These return whether the name has such a meaning. Where it may have several, `*out` is unknown.
 * With `tag`, the name is that of a struct, a union or an enumeration. */
bool shape_of_variable(shape_names *n, const char *name, uint32_t line, shape *out);
bool shape_of_type(shape_names *n, const char *name, bool tag, shape *out);

/* Whether DWARF has a function or an enumerator of this name. */
bool shape_is_constant(const shape_names *n, const char *name);

shape shape_pointer_to(shape s);

/* What a pointer leads to, or an array holds. */
shape shape_pointee(shape s);

/* Moves to a member, or else to nothing. Clears `*alone` unless no union is on the way. */
bool shape_member(shape *s, const char *name, bool *alone);

/* Moves from a reference to what it stands for. Returns whether it was one. */
bool shape_follow_reference(shape *s);

bool shape_is_array(const shape *s);
bool shape_is_address(const shape *s); /* An array or a pointer. */
uint64_t shape_bits(const shape *s);   /* 0 if it is not known. */
