/* SPDX-License-Identifier: Apache-2.0 */
/* Tells instructions from data in the executable sections. */
#pragma once

#include "extract/image_private.h"

/* What is known of one halfword. */
enum {
    MARK_START = 1 << 0,  /* An instruction starts here. */
    MARK_INSIDE = 1 << 1, /* The rest of one. */
    MARK_DATA = 1 << 2,   /* A symbol says so. */
    MARK_FILL = 1 << 3,   /* With MARK_START: padding that no known path reaches. */
    MARK_SLOT = 1 << 4,   /* With MARK_START: a delay slot. */
    MARK_TARGET = 1 << 5, /* Of a direct transfer. */
    MARK_CALLED = 1 << 6,
    MARK_TAKEN = 1 << 7, /* Data or code may hold this address. */
    MARK_ENTRY = 1 << 8, /* A function starts here. */
    MARK_SIZED = 1 << 9, /* Within a function whose symbol has a size. */
    MARK_BODY = 1 << 10, /* The same, and past its first instruction. */
};

typedef struct {
    const image *img;
    uint16_t **marks;  /* For each of the image's sections; NULL unless it is executable. */
    GArray *transfers; /* Of code_transfer, by address. */
} sweep;

G_GNUC_WARN_UNUSED_RESULT sweep *sweep_new(const image *img, GError **error);
void sweep_free(sweep *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sweep, sweep_free)

/* 0 outside the executable sections, where adding marks does nothing. */
unsigned sweep_marks(const sweep *s, uint32_t address);
void sweep_add_marks(sweep *s, uint32_t address, unsigned marks);

/* Decodes the instruction that starts at an address, or the one that ends there, if there is one.
 */
bool sweep_insn_at(const sweep *s, uint32_t address, isa_insn *insn);
bool sweep_insn_before(const sweep *s, uint32_t address, isa_insn *insn);

/* Calls `visit` for each instruction in address order, padding aside. */
void sweep_each(const sweep *s, void (*visit)(const isa_insn *insn, void *data), void *data);

/* Whether a symbol may name code: it is neither data nor a linker script's section boundary. */
bool sweep_may_name_code(const sweep *s, const symbol *sym);
