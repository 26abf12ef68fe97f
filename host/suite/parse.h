/* SPDX-License-Identifier: Apache-2.0 */
/* The lines and blocks of a suite file. */
#pragma once

#include "host/suite/suite.h"

typedef enum {
    BLOCK_FILE,
    BLOCK_SUITE,
    BLOCK_SWEEP,
    BLOCK_VARIANT,
    BLOCK_SIZE,
    BLOCK_KINDS
} block_kind;

extern const char *const block_words[BLOCK_KINDS];

/* A line within a block. What it means depends on the platform, so expand.c reads it. */
typedef struct {
    char *text;
    unsigned line;
    const platform *read_for; /* The platform for which it was last read as `assignment`. */
    parameter *assignment;
} statement;

typedef struct block block;
struct block {
    block_kind kind;
    char *name;
    unsigned line;
    block *parent;
    GPtrArray *statements, *children;
};

/* Turns `s->text` into a tree of blocks. */
G_GNUC_WARN_UNUSED_RESULT block *parse_suite(const suite *s, GError **error);
void parse_free(block *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(block, parse_free)

/* The one of that name, or the first if `name` is NULL; NULL if there is none. */
const block *parse_child(const block *parent, block_kind kind, const char *name);
