/* SPDX-License-Identifier: Apache-2.0 */
/* What the steps of the hybrid method build, each on those before it. hybrid.c has their order.
 * A step that finds a reason to give no figure sets `refusal`, and the later ones do not run. */
#pragma once

#include "host/analysis/wcet/runs.h"

#define NONE CODE_NONE
#define MODEL_AT(array, type, index) (&g_array_index(array, type, index))

/* All that was seen of one run, in any context. */
typedef struct {
    uint32_t start, origin, target;
    uint32_t first, last; /* Its blocks, which follow each other in the graph. */
    uint32_t edge;        /* By which it ends. */
    uint64_t count;
    bool clean; /* It was seen undisturbed, and the times are only of those. */
    uint64_t min_cycles, max_cycles;
    uint64_t longest_count, longest_cycles; /* Its part in the longest call. */
} timed_run;

typedef enum {
    EDGE_FALL, /* On to the next block, with no jump. A block's first edge, if it has one. */
    EDGE_JUMP, /* Tail calls too: a graph does not end where a function does. */
    EDGE_CALL, /* Through `callee`, and back to `to`. */
    EDGE_RETURN,
} edge_kind;

typedef struct {
    uint32_t from, to, callee; /* Blocks, or NONE. */
    edge_kind kind;
    bool covered;
    bool back; /* It closes the loop that `to` heads. */
} edge;

typedef struct {
    uint32_t first, end;
    const code_transfer *transfer; /* That ends it, or NULL. */
    uint32_t first_edge, edge_count;
    uint32_t loop; /* The innermost, or NONE. */
    bool covered;
    bool targets_declared; /* Of an indirect jump or call. */
    bool opening_test;     /* To leave its loop from here is to leave before the body. */
} block;

typedef struct {
    uint32_t header;
    uint32_t parent;
    uint32_t depth;   /* 0 for an outermost loop. */
    bool tests_first; /* The header may run once more than the body does. */
    char *note;
    uint32_t exit; /* The edge by which it was last left, or NONE. */
    bool several_exits;
    uint64_t least, most; /* Seen: runs of the header, for one entry. */
    uint64_t most_midway; /* The same, of entries that ended anywhere but at an opening test. */
    uint64_t bound;
} loop;

typedef struct {
    uint32_t edge;
    int64_t factor;
} constraint_term;

/* The terms and the constant add up to at most 0, over one call. */
typedef struct {
    const fact *fact;
    GArray *terms; /* Of constraint_term. */
    int64_t constant;
} constraint;

/* A function, as called along one chain of call sites. A recursive call stays in its instance. */
typedef struct instance {
    struct instance *caller;
    uint32_t entry;
    uint64_t most; /* Seen: its calls for one from outside, that one included. */
} instance;

/* A block in one context. */
typedef struct node {
    instance *instance;
    uint32_t block;
    uint32_t later; /* A bit for each depth: that loop is past its first iteration. */
    /* What runs that start or end here have taken beyond the costs; -1 if none did. */
    int64_t start_cycles, end_cycles;
    uint64_t starts, ends;
    struct node *next[]; /* For each edge, once asked for: where it leads, and its callee. */
} node;

/* Runs that share starts or ends, so that the time from any of their starts to any of their ends
 * follows exactly. Times are counted from an origin that is the group's own. */
typedef struct {
    int64_t earliest, latest; /* Between these, control passes the start of a block. */
    int64_t likely;
} passage;

typedef struct {
    uint32_t first, last; /* Blocks. */
    passage *passages;    /* For each. */
} group;

/* By block. */
typedef struct {
    uint32_t start_group, end_group;  /* Or NONE. */
    int64_t start, end;               /* The time of a jump to the block, and of one from it. */
    uint32_t crossing;                /* A group that runs on into the next block. */
    int64_t start_cycles, end_cycles; /* The most of any of its nodes. */
} block_time;

typedef struct {
    const wcet_request *request;
    wcet *result;
    image *img;
    const code *code;
    uint32_t entry;
    char *refusal;
    GPtrArray *doubts; /* Of text: why the figure is only an estimate. */

    GHashTable *runs;   /* Of timed_run. */
    GPtrArray *busiest; /* The same, the most frequent first. */
    bool disturbed;

    GHashTable *targets; /* By the address of an indirect transfer: its declared ones, a GArray. */
    block *blocks;       /* By address. */
    uint32_t block_count;
    edge *edges;
    uint32_t edge_count;
    uint32_t root;

    GArray *loops;           /* Of loop, an inner one before its parent. */
    uint32_t deepest;        /* The most loops that hold one block. */
    GPtrArray *declarations; /* For each loop; bounds.c has their type. */
    GArray *constraints;
    GHashTable *recursions; /* By entry block: its fact. */

    uint64_t *call_bounds; /* By entry block: calls in one recursion, or 0 if none is known. */

    block_time *times;
    GArray *groups;

    uint32_t peeled; /* Loops less deep than this have their first iteration apart. */
    GPtrArray *instances;
    GHashTable *nodes;
    node *start;
    uint64_t disturbance_cycles; /* The most that traps added to one call's exec time. */
} model;

/* hybrid.c. Only the first refusal counts; a violation is one too. */
G_GNUC_PRINTF(2, 3) void model_refuse(model *m, const char *format, ...);
G_GNUC_PRINTF(2, 3) void model_violate(model *m, const char *format, ...);
G_GNUC_PRINTF(2, 3) void model_doubt(model *m, const char *format, ...);

/* "f (a.c:12) at 0x80000010". The caller frees it. */
char *model_place(const model *m, uint32_t address);

/* survey.c: fills `runs` and `busiest`. */
bool survey_take(model *m, GError **error);
timed_run *survey_find(const model *m, const run *r);

/* graph.c: builds the blocks and edges that the entry can reach, and lays the runs on them. */
void graph_build(model *m);
uint32_t graph_block_at(const model *m, uint32_t address); /* Or NONE. */

/* The address of the instruction that decides where a block goes on. */
static inline uint32_t graph_decision(const block *b)
{
    return b->transfer != NULL ? b->transfer->address : b->end - 1;
}

/* Whether a block ends by calling a Thumb-1 switch helper. It then has a call edge for each case,
 * and only the helper's return shows which was taken. */
static inline bool graph_switches(const block *b)
{
    return b->transfer != NULL && b->transfer->by_table && b->transfer->kind == TRANSFER_CALL;
}

/* coverage.c: fills the result's coverage. `excluded` is by edge, and gains all edges that can lead
 * only to excluded ones. */
void coverage_find(model *m, bool *excluded);

/* Turns counts and cycles by block into wcet_line. */
void coverage_path(const model *m, const uint64_t *counts, const double *cycles, GArray *lines);

/* loops.c: finds the loops among the covered edges. */
void loops_find(model *m);
bool loops_hold(const model *m, uint32_t index, uint32_t block_index);

/* places.c: the addresses that a fact's place stands for, as a GArray of uint32_t. */
GArray *places_resolve(const model *m, const fact *f, guint index, GError **error);
bool places_bind_targets(model *m, GError **error);
bool places_bind_exclusions(model *m, bool *excluded, GError **error);
bool places_bind_limits(model *m, GError **error); /* Recursion and flow constraints. */

/* bounds.c: ties declared bounds to loops. */
bool bounds_declare(model *m, GError **error);

/* The loops that a fact's place names, as a GArray of uint32_t. */
GArray *bounds_loops_at(model *m, const fact *f, guint index, GError **error);

/* Once the runs have been counted: sets each bound, and lists them in the result. */
void bounds_settle(model *m);

/* costs.c: fills `times` and `groups`. */
void costs_fit(model *m);

/* The time of a run that was seen, by the costs. */
int64_t costs_of_run(const model *m, uint32_t first, uint32_t last);

/* contexts.c: walks the runs again through nodes, counting loops and checking constraints. */
bool contexts_walk(model *m, GError **error);

/* Where an edge leads from a node, and the callee's first node; NULL past the limit on nodes. */
node *contexts_follow(model *m, node *n, uint32_t edge_index);
node *contexts_callee(model *m, node *n, uint32_t edge_index);
bool contexts_recurs(const node *caller, const node *callee);

/* program.c: finds the longest path, and fills the result's. Returns false if it refuses. */
bool program_solve(model *m, uint64_t *cycles);
