/* SPDX-License-Identifier: Apache-2.0 */
/* What DWARF says of an image. Each part is read on first use. */
#pragma once

#include "extract/debug_child.h"
#include "extract/image_private.h"
#include "extract/source.h"

#include <dwarf.h>

typedef struct {
    const char *name; /* Mangled, where the language does that. */
    const char *file; /* That holds its source, or NULL. */
    const char *unit; /* The file that was compiled, or NULL. */
    const dwarf_entry *entry;
    uint32_t line;
    uint32_t address; /* Where it is entered, or CODE_NONE. Discarded code is at 0. */
    bool external;
    bool inlined; /* A copy, inside a function that the image holds. */
} debug_function;

typedef struct {
    const char *file;
    uint32_t address;
    uint32_t line;
    uint16_t column;
    bool marked; /* It starts a statement; otherwise it is any change of line. */
} debug_statement;

typedef struct {
    const dwarf_place *at, *end;
} debug_places;

typedef struct {
    const char *name; /* NULL for a base class or an anonymous member. */
    uint64_t offset_bits;
    uint32_t type; /* An entry's index. */
    uint16_t width_bits;
    bool last;
} debug_member;

struct debug_info {
    GPtrArray *answers;   /* Owns all tables. */
    debug_child *reading; /* The entries, until debug_entries takes them. */
    bool asked_entries, asked_frames;
    bool has_skeletons, lines_damaged;
    const debug_tables *entries, *frames;
    GArray *functions;
    GHashTable *by_address; /* From an entry address to a debug_function. */
    /* Variables and types are chained by the hash of their name. Both hold indexes of entries. */
    uint32_t *chains; /* The first for each hash, modulo the count of entries. */
    uint32_t *links;  /* For each entry, the next. */
    GHashTable *frame_places;
    GHashTable *members; /* From a record's entry to a GArray of debug_member. */
    uint32_t members_missed;
    bool members_damaged;
    GArray *lines, *statements; /* By address; made by source_lines. */
};

debug_info *debug_new(void);
void debug_free(debug_info *debug);

/* Runs the reader, under the image's lock. The image owns the result, which may be NULL. */
const debug_tables *debug_ask(image *img, const dwarf_request *request);

/* Starts to read the entries, so that the caller can do other work until it needs them. */
void debug_expect_entries(image *img);

/* NULL without readable DWARF. */
const debug_tables *debug_entries(image *img);

/* Why DWARF is missing or incomplete, and the remedy; or NULL. */
const char *debug_problem(image *img);

static inline const char *debug_text(const debug_tables *t, uint32_t text)
{
    return text ? t->texts + text : NULL;
}

static inline debug_places debug_places_of(const debug_tables *t, const dwarf_entry *e)
{
    return (debug_places){t->places + e->first_place, t->places + e->first_place + e->place_count};
}

/* Whether the code of a function, a block or an inlined copy holds an address. */
static inline bool debug_holds(const debug_tables *t, const dwarf_entry *e, uint32_t address)
{
    for (debug_places r = debug_places_of(t, e); r.at < r.end; r.at++)
        if (address >= r.at->first && address < r.at->end)
            return true;
    return false;
}

static inline bool debug_is_record(const dwarf_entry *e)
{
    return e && (e->tag == DW_TAG_structure_type || e->tag == DW_TAG_union_type ||
                 e->tag == DW_TAG_class_type);
}

#define FOR_CHILDREN(child, t, e)                                                                  \
    for (const dwarf_entry *(child) = (e) + 1; (child) < (t)->entries + (e)->end;                  \
         (child) = (t)->entries + (child)->end)

/* The entry that this one completes or copies, in the end; or itself. */
const dwarf_entry *debug_declaration(const debug_tables *t, const dwarf_entry *e);

/* The entry with the names, type and source position that it leaves to its origins. */
dwarf_entry debug_complete(const debug_tables *t, const dwarf_entry *e);

/* The nearest ancestor with this tag, or NULL. */
const dwarf_entry *debug_enclosing(const debug_tables *t, const dwarf_entry *e, unsigned tag);
const char *debug_unit_file(const debug_tables *t, const dwarf_entry *e);

/* The variables, parameters and types of one name, until NULL. */
const dwarf_entry *debug_first_named(image *img, const char *name);
const dwarf_entry *debug_next_named(const image *img, const dwarf_entry *e);

/* Reads, in one go, where locals are and the frame bases of functions. Afterwards
 * debug_frame_places has them, or NULL if they are damaged. */
void debug_read_frame_places(image *img, const GPtrArray *entries);
const debug_places *debug_frame_places(image *img, const dwarf_entry *e);

/* Reads, in few goes, the members of these types' records and of all the records inside. */
void debug_read_members(image *img, const GArray *types);

/* Of debug_member: those at fixed offsets. It reads them if need be. */
const GArray *debug_members(image *img, const dwarf_entry *record);

/* Whether an entry at address 0 is really there, and was not discarded. */
bool debug_is_at_zero(image *img, const dwarf_entry *e);
bool debug_has_code(image *img, const dwarf_entry *function);

/* Of debug_function, by name; NULL if there is no readable DWARF. */
const GArray *debug_functions(image *img);

/* The run of functions with this name. */
const debug_function *debug_named(const GArray *all, const char *name, uint32_t *count);
const debug_function *debug_function_at(image *img, uint32_t entry);

/* The innermost inlined copy that holds an address, in the function with this entry; or NULL. */
const dwarf_entry *debug_copy_at(image *img, uint32_t entry, uint32_t address);

/* Whether two of one name are the same function. */
bool debug_same_function(const debug_function *a, const debug_function *b);

/* The definition behind a symbol whose name, without a clone's suffix, is `stem`; or NULL. */
const debug_function *debug_definition(image *img, const char *stem, const symbol *sym);
