/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the names that users type into the objects that they stand for. An object points into no
 * image, and all its arrays and texts come from g_malloc. */
#pragma once

#include "extract/code.h"
#include "extract/value.h"

typedef enum {
    OBJECT_FUNCTION, /* Calls of the function whose entry is `address`. */
    OBJECT_VARIABLE, /* `pieces` and `fields`: static storage, or a raw address with @r or @w. */
    OBJECT_LOCAL,    /* `slots` and `fields`: a variable on the stack. */
    OBJECT_LINE,     /* Arrivals at any of `addresses`: a source line, or a raw code address. */
    OBJECT_INLINED,  /* The same, for the first instruction of each inlined copy of a function. */
    OBJECT_SPAN,     /* From an event of any of `from` to the next of any of `to`. */
    OBJECT_STACK,    /* `@stack`: the deepest address that the stack reaches. */
} object_kind;

enum {
    OBJECT_READS = 1 << 0,
    OBJECT_WRITES = 1 << 1,
    OBJECT_EXITS = 1 << 2, /* Of a function at a span's end: its exit, not its entry. */
};

/* The object's bytes from `offset_bytes` on lie at `address`. Most variables are one piece. Bytes
 * in no piece have no storage, and no field covers them. */
typedef struct {
    uint32_t offset_bytes;
    uint32_t size_bytes;
    uint32_t address;
} object_piece;

/* A slot's base: the canonical frame address, which is the stack pointer just before the call. */
#define OBJECT_BASE_CFA UINT32_MAX

/* While the frame of `function` is at an instruction in [first, end), or in a call made there, the
 * local lies at base + offset. Any other base than the CFA is a register, by its DWARF number: the
 * frame has no fixed layout there (alloca, a variable-length array, a realigned stack). */
typedef struct {
    uint32_t function; /* Its entry. Clones and inlined copies put one local in several. */
    uint32_t first, end;
    uint32_t base;
    int32_t offset_bytes;
} object_slot;

typedef struct object object;
struct object {
    object_kind kind;
    char *name;          /* As results show it, without @r or @w; unique within the image. */
    uint32_t address;    /* The entry, the first piece or copy, a local's first function; or 0. */
    uint32_t size_bytes; /* Of a function's body, a variable or a local; else 0. */

    unsigned access; /* OBJECT_READS, OBJECT_WRITES or both. */
    bool big_endian;
    value_field *fields; /* In the order of their declarations. */
    uint32_t field_count;
    object_piece *pieces; /* By offset. */
    uint32_t piece_count;
    object_slot *slots; /* By `first`; they do not overlap. */
    uint32_t slot_count;
    bool partial; /* Outside its slots the local lives on in registers, where it may change. */
    /* If its address is taken: slots for its whole scope, where the compiler lists only a part. */
    object_slot *homes;
    uint32_t home_count;

    uint32_t *addresses; /* Ascending. */
    uint32_t address_count;

    /* Each owns its objects, none of them a span. A function stands for its entry. */
    GPtrArray *from, *to;

    char *caveat;   /* What the user must know to read its results rightly, or NULL. */
    bool uncertain; /* Its addresses need not give its count. The caveat says why. */
};

void object_free(object *o);

/* The slots in which to watch a local. */
static inline const object_slot *object_watched_slots(const object *o, uint32_t *count)
{
    *count = o->homes ? o->home_count : o->slot_count;
    return o->homes ? o->homes : o->slots;
}

/* Resolves a NULL-terminated list. Returns an array that owns its objects: in the order of the
 * selectors, a glob's matches by name, each object once (`x@r` and `x@w` make one object). A
 * selector that matches nothing is an error that suggests the nearest name; an ambiguous one lists
 * its candidates. */
G_GNUC_WARN_UNUSED_RESULT GPtrArray *selector_resolve(image *img, const char *const *selectors,
                                                      GError **error);

/* What a raw address stands for: memory of no known type, or with `access` 0 the function or the
 * instruction there. */
G_GNUC_WARN_UNUSED_RESULT object *selector_address(image *img, uint32_t address,
                                                   uint32_t size_bytes, unsigned access,
                                                   GError **error);

/* A local of no known type, at an offset from the CFA while the code in `range` runs. */
object *selector_slot(image *img, code_range range, int32_t offset_bytes, uint32_t size_bytes,
                      unsigned access);

/* A glob matches only functions with a symbol. Returns the name of one that it passes over because
 * it exists only inlined, or NULL. The caller owns the name. */
char *selector_passed_over(image *img, const char *selector);

/* How many copies of a function the compiler inlined. Those run without a call, so counts of calls
 * leave them out. Fails if DWARF does not describe the function. */
bool selector_inlined_copies(image *img, const object *o, uint32_t *count);
