/* SPDX-License-Identifier: Apache-2.0 */
/* The flow of control between the statements of one function, as its source text has it. */
#pragma once

#include "extract/claims.h"

#define NODE_NONE UINT32_MAX
#define OUTLINE_MOST_NEIGHBOURS 32 /* How far a straight run of statements is followed. */

/* The first nodes of each outline. */
enum {
    NODE_END,   /* The function has returned. */
    NODE_CLOSE, /* Its closing brace. */
    NODE_ENTRY, /* Its head and opening brace. */
};

typedef enum {
    NODE_PLAIN,
    NODE_JUMP,    /* return, break, continue or goto. */
    NODE_CHOICE,  /* if or switch, or a statement that hides one jump. */
    NODE_LOOP,    /* What runs once as a loop starts. */
    NODE_TEST,    /* A loop's condition. Its first way leads into the body. */
    NODE_ENDLESS, /* The same where it always holds. Control never takes its second way. */
} node_kind;

typedef struct {
    node_kind kind;
    guint first, end; /* Its tokens. A label has none. */
    GArray *ways;     /* Of uint32_t: the nodes that can run next. */
    GArray *sources;  /* The reverse. */
    uint32_t meeting; /* The nearest node that all ways from here lead to. */
    uint32_t rank;    /* Greater than its meeting's. */
    uint32_t loop;    /* The NODE_LOOP of the innermost loop that repeats it, or NODE_NONE. */
    uint32_t test;    /* Of a NODE_LOOP. */
    guint loop_end;   /* Of a NODE_LOOP, or a macro that may be one: the token after it all. */
    guint reach;      /* The token that ends the body of its innermost loop, switch or function. */
    guint nesting;    /* How many statements govern it. An `else if` adds none. */
    unsigned hides;   /* HIDES_ flags, but for those that its ways account for. */
    uint32_t bypass_line; /* Of a jump: a macro there may lead past it to the same place; or 0. */
} outline_node;

typedef struct {
    const tokens *text;
    guint first, open, close; /* The first token of its head, and its braces. */
    outline_node *nodes;
    uint32_t count;
    uint32_t *owners; /* For each token from `first` on: its node, or NODE_NONE. */
    hidden *macros;
    /* Of its file, for the caller of outline_read to set. A check sum has vouched for what is
     * `proven`. */
    claims *claims;
    bool proven;
    bool has_labels;
    /* From `first_doubtful` on, the ways may be wrong, because of what node `hider` hides. Both are
     * NODE_NONE if all is in sight. */
    uint32_t first_doubtful, hider;
} outline;

/* Of outline: the functions that a text defines, in order, with no nodes yet. */
GArray *outline_list(const tokens *text);

/* Adds the nodes. Fails where the statements nest too deeply, where a jump leads nowhere, or
 * where they cannot be those that were compiled. */
bool outline_read(outline *o, hidden *m);

/* The node of the token that starts at a position, or NODE_NONE. */
uint32_t outline_node_at(const outline *o, uint32_t line, uint32_t column);

/* The nearest node, either of the two included, that all ways from both lead to. */
uint32_t outline_meeting(const outline *o, uint32_t a, uint32_t b);

/* The node before or after this one, if each always runs with the other; or NODE_NONE. */
uint32_t outline_neighbour(const outline *o, uint32_t node, bool forward);

/* How many branches the condition of an `if` or a loop needs to one of its two ways, in code that
 * has `forks` of them in all: 1 where that is not plain to see. */
guint outline_edges(const outline *o, uint32_t node, guint way, guint forks);

/* How often a name may be called among the tokens in [first, end), by macros too. */
uint32_t outline_calls(const outline *o, guint first, guint end, const char *name);

static inline uint32_t outline_line(const outline *o, guint token_index)
{
    return o->text->at[token_index].line;
}

static inline uint32_t outline_way(const outline *o, uint32_t node, guint index)
{
    return g_array_index(o->nodes[node].ways, uint32_t, index);
}

/* Whether a node is a `return` with a value. */
static inline bool outline_has_value(const outline *o, const outline_node *node)
{
    return tokens_is(o->text, node->first, "return") && node->end > node->first + 2;
}

/* How many of a node's ways control can take. */
static inline guint outline_way_count(const outline *o, uint32_t node)
{
    return o->nodes[node].kind == NODE_ENDLESS ? 1 : o->nodes[node].ways->len;
}
