/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of selector_resolve share. Each select_ function adds objects to `found`. */
#pragma once

#include "extract/code_private.h"
#include "extract/selector.h"
#include "extract/types.h"

typedef struct resolver {
    image *img;
    const code *c;
    /* Each is made on first use. */
    GHashTable *functions; /* From each spelling, without spaces, to a GSList of function_name. */
    GHashTable *objects;   /* From the last part of a name to a GSList of data symbols. */
    GHashTable *scoped;    /* From "word", and from "scope::word", to a GPtrArray of entries. */
    GHashTable *lines;     /* From a line's number to a GPtrArray of debug_statement. */
    GHashTable *heads;     /* From a file to a GArray of the lines where its functions begin. */
    struct counts *counts;
} resolver;

typedef struct {
    const char *text; /* All of the selector, for messages. */
    const char *file; /* Or NULL. */
    const char *name;
    unsigned access; /* 0 unless it was given. */
    bool calls_only; /* Inlined copies are left out. */
} query;

typedef enum {
    MATCH_NONE,
    MATCH_FOUND,
    MATCH_FAILED, /* With an error. */
} match;

/* One variable of the source. */
typedef struct {
    char *name;               /* With its scopes: "ctl::Pid::step::calls". */
    char *signed_name;        /* The same, with the parameters of a C++ function. */
    const char *file, *unit;  /* Either may be NULL. */
    const symbol *symbol;     /* Or NULL. */
    const dwarf_entry *entry; /* The one that says most, or NULL. */
    GPtrArray *copies;        /* Of a local: its entry in each copy of its function. */
    uint32_t address;         /* CODE_NONE without static storage. */
    uint32_t ordinal;         /* From 1, among its function's variables of this name; or 0. */
    bool in_function, is_local;
    bool by_symbol; /* Its address is its symbol's, where DWARF has none or another. */
} variable;

void resolver_clear(resolver *r);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(resolver, resolver_clear)

/* Whether `pattern` matches the path, or its last components. */
bool resolver_file_matches(const char *pattern, const char *path);

/* Whether a name was typed without its outer scopes, template arguments or ABI tags. */
bool resolver_is_short_for(const char *typed, const char *full);

/* C++ names can be typed with any spacing. The caller owns the result. */
char *resolver_squeeze(const char *text);

/* The colon that ends a file's name, as opposed to those of C++; or NULL. */
char *resolver_file_colon(char *text);

bool resolver_refuse_ambiguous(const resolver *r, const query *q, GPtrArray *names, GError **error);

typedef enum {
    NAMES_EXACT,
    NAMES_SHORT,
    NAMES_GLOB
} name_form;

match select_functions(resolver *r, const query *q, name_form form, GPtrArray *found,
                       GError **error);

/* A function that has no symbol: its inlined copies, or why it has no code. */
match select_absent_function(resolver *r, const query *q, GPtrArray *found, GError **error);
bool select_is_function(resolver *r, const query *q);

/* Each fails with the reason why nothing matched; the first only if a local has the name. */
bool select_explain_local(resolver *r, const query *q, GError **error);
bool select_explain_absence(resolver *r, const query *q, GError **error);

match select_variables(resolver *r, const query *q, GPtrArray *found, GError **error);
match select_variables_by_glob(resolver *r, const query *q, GPtrArray *found, GError **error);
bool select_lines(resolver *r, const query *q, GPtrArray *found, GError **error);

/* The variables that a name without members or indices may mean, even those that a better fit would
 * hide. The array owns them. */
GPtrArray *variables_find_all(resolver *r, const char *file, const char *name);

/* The data symbols with just this name. It needs no DWARF. */
GPtrArray *variables_find_symbols(resolver *r, const char *file, const char *name);

/* The variables for the name that a selector starts with; `path` gets the rest. */
GPtrArray *variables_of(resolver *r, const query *q, const char **path);

/* The shortest name that selects just this variable. The caller owns it. */
char *variables_shown(resolver *r, const variable *v);

/* Every data symbol's name, without its scopes. The image owns the names. */
GPtrArray *variables_names(resolver *r);

/* Adds the entries whose places locals_place will need. */
void locals_list_entries(const resolver *r, const variable *v, GPtrArray *entries);

/* Gives an object the slots of the part of a local that starts at `offset_bytes`. */
bool locals_place(resolver *r, const query *q, const variable *v, uint32_t offset_bytes, object *o,
                  GError **error);

object *object_new(object_kind kind, const char *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(object, object_free)

/* Takes the layout's fields and size. */
void object_take_layout(object *o, const image *img, layout *l);

/* Sorts the addresses, and takes each once. */
void object_set_addresses(object *o, GArray *addresses);
