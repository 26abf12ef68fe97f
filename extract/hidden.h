/* SPDX-License-Identifier: Apache-2.0 */
/* What a run of tokens may do to the flow of control, once its macros are expanded. */
#pragma once

#include "extract/includes.h"

enum {
    HIDES_BRANCH = 1 << 0, /* Within itself: by a keyword or an operator. */
    HIDES_RETURN = 1 << 1,
    HIDES_BREAK = 1 << 2,
    HIDES_CONTINUE = 1 << 3,
    HIDES_STATEMENTS = 1 << 4, /* Outside braces, so that they may govern what follows. */
    HIDES_ANYTHING = 1 << 5,   /* A goto, a label, or one end of a block. */
    HIDES_UNKNOWN = 1 << 6,    /* A name that may be a macro, whose definition was not found. */
    HIDES_ACCESS = 1 << 7,     /* To memory that is not volatile. */
    HIDES_CALL = 1 << 8,
    HIDES_INLINED = 1 << 9, /* A call of what has no symbol, or through a pointer. */
    HIDES_EDIT = 1 << 10,   /* Its place in the text suggests that a brace has moved. */
    HIDES_HARMLESS = HIDES_BRANCH | HIDES_ACCESS | HIDES_CALL | HIDES_INLINED,
    HIDES_JUMP = HIDES_RETURN | HIDES_BREAK | HIDES_CONTINUE,
};

typedef struct hidden hidden;

/* Those that these files define or include. It borrows `k`. */
hidden *hidden_new(includes *k, const GPtrArray *paths);
void hidden_free(hidden *m);

/* What the tokens in [first, end) hide. More than one jump counts as HIDES_ANYTHING. */
unsigned hidden_flow(hidden *m, const tokens *t, guint first, guint end);

/* Whether the image has recorded the macros as they were compiled. */
bool hidden_is_recorded(const hidden *m);

/* As conditions_failed. */
bool hidden_has_failed(const hidden *m, const token *directive);

/* Whether the name at `i` is a macro or, with no record, is nothing that the image knows. */
bool hidden_may_expand(hidden *m, const tokens *t, guint i);

/* As includes_know. */
bool hidden_is_known(const hidden *m, const token *name);

/* Whether the name at `i` is called, and is no member. */
bool hidden_is_call(const tokens *t, guint i);

/* And whether it is of the language or its library, whose macros are not read and hide no jump. */
bool hidden_is_standard_call(const tokens *t, guint i);

/* Whether the name at `i` is a member or a tag, or has a scope or is one. */
bool hidden_is_member(const tokens *t, guint i);

/* As hidden_flow for one name, if it is a macro; or else 0. */
unsigned hidden_by(hidden *m, const token *name);

/* The most calls of a function that the tokens may hold. */
uint32_t hidden_calls(hidden *m, const tokens *t, guint first, guint end, const char *name);

/* What the text of some tokens does not tell of their calls. */
typedef struct {
    uint32_t by_pointer; /* At most. */
    bool is_open;        /* It has a name that -D or a missing header may have made a call. */
    bool has_loop;       /* Which may repeat any call, or once have done so. */
} hidden_blind_calls;

hidden_blind_calls hidden_blind(hidden *m, const tokens *t, guint first, guint end);

/* The names that a macro's expansion calls, as keys of the type token; or NULL if it is none. */
GHashTable *hidden_callees(hidden *m, const token *name);
