/* SPDX-License-Identifier: Apache-2.0 */
/* Looks backwards through the code: what can run just before an address, and what that implies. */
#pragma once

#include "extract/sweep.h"

typedef struct {
    uint32_t to, from;
} path_edge;

typedef struct {
    const sweep *s;
    const code *c;
    const bool *returns;     /* For each function: whether a call to it may come back. */
    GArray *edges;           /* Of path_edge, sorted: direct transfers and resolved tables. */
    int64_t budget;          /* Steps left. It keeps all searches together linear in the image. */
    uint32_t global_pointer; /* Or CODE_NONE. */
} paths;

/* An instruction, with its delay slot where that runs. */
typedef struct {
    isa_insn insn;
    isa_insn slot;
    bool has_slot;
    bool taken;
} path_step;

/* Of path_edge, sorted. The caller owns them. */
GArray *paths_direct_edges(const code *c);

/* Sets the edges to those, and the cases that the transfers' tables now have. */
void paths_update(paths *p, const GArray *direct);

/* Whether control may come to an address from code that the edges do not show. */
bool paths_is_start(const paths *p, uint32_t address);

/* Gives the ways into an address, one for each call. `*cursor` starts at 0. */
bool paths_next(paths *p, uint32_t address, uint32_t *cursor, path_step *step);

/* The registers that a step leaves unknown by calling something. */
uint32_t paths_clobbers(const paths *p, const path_step *step);

/* Whether a register holds the same constant on every path from the function's entry. */
bool paths_constant(paths *p, uint32_t address, uint8_t reg, uint32_t *value);

/* The same for the word at an offset from the stack or frame pointer: a spilled register. */
bool paths_spilled_constant(paths *p, uint32_t address, uint8_t reg, uint32_t offset,
                            uint32_t *value);

/* Whether the ISA's second link register holds a return address on every path to here. */
bool paths_hold_link(paths *p, uint32_t address);

/* Without Thumb-2, GCC calls a helper that returns to a case of the table behind the call. */
typedef struct {
    const char *name;
    uint8_t entry_bytes;
    bool is_signed;
} table_helper;

/* NULL for any other transfer. */
const table_helper *table_helper_of(const image *img, const code_transfer *call);

/* Adds to `targets` all that an indirect jump can reach, if the code before it proves them. */
bool table_resolve(paths *p, const code_transfer *jump, GArray *targets);
