/* SPDX-License-Identifier: Apache-2.0 */
/* What the reader needs of libdwarf, in terms that are the same for all its releases. Damage that
 * the library finds ends the process, unless a function says otherwise. */
#pragma once

#include "extract/dwarf_sections.h"

typedef struct library library;
typedef struct Dwarf_Die_s library_die;

typedef struct {
    library_die *die;
    const char *name, *folder, *producer; /* Each may be NULL. */
    uint64_t base_address, lines_offset;
    uint64_t macros_offset, texts_base;
    const char *macros_section; /* Or NULL. */
    uint16_t version;
    bool has_lines; /* A line program that is its own. */
    bool is_partial, is_skeleton;
} library_unit;

typedef struct {
    library *lib;
    library_die *die;
    struct Dwarf_Attribute_s *handle;
    uint16_t code, form;
} library_attribute;

/* An address that is given by index comes as DW_OP_addr. */
typedef struct {
    uint64_t number, number2;
    uint8_t atom;
} library_op;

/* An expression that holds while the code in [first, end) runs. */
typedef struct {
    uint64_t first, end;
    const library_op *ops;
    size_t op_count;
} library_location;

/* The call-frame information for the code in [first, end). */
typedef struct {
    uint64_t first, end;
    struct Dwarf_Fde_s *handle;
} library_frame;

/* Up to `end`, the CFA is register `base` + offset_bytes, unless it is `computed`. */
typedef struct {
    uint64_t end;
    uint32_t base, offset_bytes;
    bool computed;
} library_rule;

typedef void library_attribute_fn(const library_attribute *attribute, void *data);
typedef void library_range_fn(uint64_t first, uint64_t end, void *data);
typedef void library_location_fn(const library_location *location, void *data);

/* NULL if they hold no DWARF that can be read. Borrows them. */
library *library_open(dwarf_sections *sections);

/* In the order of their keys. Call it before asking for any entry. */
const library_unit *library_units(library *lib, size_t *count);

/* The paths in the unit's line program, from its first. */
char **library_files(const library_unit *unit, size_t *count);

/* A key finds an entry again, in any process. */
uint32_t library_key(library_die *die);
library_die *library_die_at(library *lib, uint32_t key);
unsigned library_tag(library_die *die);
bool library_has(library_die *die, unsigned code);

/* NULL if there is none. library_next releases its argument, and skips the children unread. */
library_die *library_child(library_die *die);
library_die *library_next(library *lib, library_die *die);

bool library_find(library *lib, library_die *die, unsigned code, library_attribute *attribute);
void library_each_attribute(library *lib, library_die *die, library_attribute_fn *take, void *data);

/* Each of these is false, or empty, for an attribute of another class. */
bool library_constant(const library_attribute *attribute, uint64_t *value);
bool library_address(const library_attribute *attribute, uint64_t *address);
bool library_flag(const library_attribute *attribute);
bool library_block(const library_attribute *attribute, const uint8_t **bytes, size_t *size_bytes);

const char *library_text(const library_attribute *attribute);
uint32_t library_reference(const library_attribute *attribute); /* A key. */

/* The ranges of the entry that has this DW_AT_ranges. */
void library_each_range(const library_attribute *attribute, const library_unit *unit,
                        library_range_fn *take, void *data);

/* False if the library cannot read it, as with an operation that it does not know. */
bool library_each_location(const library_attribute *attribute, library_location_fn *take,
                           void *data);

/* By address, from .eh_frame or from .debug_frame; none if that is damaged. */
library_frame *library_frames(library *lib, bool for_exceptions, size_t *count);
bool library_rule_at(const library_frame *frame, uint64_t address, library_rule *rule);
