/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that build a `code`, and what they share. */
#pragma once

#include "extract/debug.h"
#include "extract/sweep.h"

/* One symbol's name for a function. */
typedef struct {
    const symbol *symbol;
    const char *source;    /* As in the source: no clone suffix, no C++ parameters. */
    const char *signature; /* The same with C++ parameters. */
    const char *suffix;    /* The compiler's, such as ".constprop.0", or "". */
    const char *shown;     /* Selects this function and no other. */
    uint32_t function;
} function_name;

typedef struct {
    uint32_t first;
    uint32_t function; /* Up to the next span; may be CODE_NONE. */
} code_span;

struct code_store {
    code code; /* First, so that a `code` leads back to its store. */
    GArray *functions;
    GArray *transfers;
    GArray *ranges;
    GArray *spans;
    uint32_t *spans_before; /* For each stretch of 2^stretch_bits bytes from the first span's. */
    unsigned stretch_bits;
    GArray *names; /* Of function_name, by function. */
    GPtrArray *tables;
    sweep *sweep;
    bool *returns;             /* For each function: whether a call to it may come back. */
    bool *switches_stack;      /* For each function; made on first use. */
    struct resolver *resolver; /* Made on first use, under the image's lock. */
};

void code_store_free(code_store *store);

bool code_instruction_at(const code *c, uint32_t address, isa_insn *insn);

/* In the order in which they run. */
void references_mark(sweep *s);
void functions_find(code_store *store, sweep *s);
void indirect_resolve(code_store *store, sweep *s);
void fall_through_find(code_store *store, const sweep *s);
void names_assign(code_store *store, image *img);

/* For each function, whether a call to it may return. The caller owns the array. */
bool *fall_through_returning(const code *c, const sweep *s);

/* The length of a symbol's name without the suffixes that compilers give to clones. */
size_t names_stem_length(const char *name);

/* What DWARF says of a function, and the file that was compiled to make it. Either may be NULL. */
const debug_function *names_definition(image *img, const function_name *name);
const char *names_file(image *img, const function_name *name);

/* Strips a mangled name to what the source calls it. The image owns the result. */
const char *names_demangle(image *img, const char *name, bool with_parameters);
