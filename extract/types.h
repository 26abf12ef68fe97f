/* SPDX-License-Identifier: Apache-2.0 */
/* Walks into DWARF's types, and lists the scalars in them. */
#pragma once

#include "extract/debug.h"
#include "extract/layout.h"

/* Part of a variable: a type at an offset. */
typedef struct {
    image *img;
    const char *selector;    /* For messages. */
    const dwarf_entry *type; /* With no typedef or qualifier; NULL for void. */
    uint32_t dimension;      /* How many of an array's dimensions have been indexed. */
    uint64_t offset_bits;
    uint32_t width_bits; /* Of a bit-field, else 0. */
    uint32_t room_bytes; /* Of the whole variable, if its symbol says: it bounds open arrays. */
    bool packed;
    bool is_volatile;
    bool in_union; /* The way from its variable leads through one. */
} type_part;

type_part type_start(image *img, const char *selector, uint32_t type);

/* Follows ".link.next" or "[2][1]", and appends that to `name` in its plainest spelling. */
bool type_follow(type_part *part, const char *path, GString *name, GError **error);

/* The same for one member, or for any element of an array, with no reason for a failure. */
bool type_member(type_part *part, const char *name);
type_part type_element(const type_part *array);

/* In bytes; 0 if it is not known. */
uint64_t type_size(const type_part *part);

/* Moves from a pointer to the start of what it points to. */
bool type_dereference(type_part *part, GError **error);

layout *type_layout(const type_part *part, GError **error);

typedef struct {
    type_part wanted; /* A record. */
    GString *name;    /* Of the variable that is searched. */
    uint32_t address;
    GArray *found; /* Of layout_instance. */
    uint32_t steps;
} type_search;

void type_find_instances(type_search *search, const type_part *part);

/* The layout of memory whose type is unknown: an unsigned integer of up to a word, or an array. */
layout *type_raw_layout(uint32_t size_bytes);
