/* SPDX-License-Identifier: Apache-2.0 */
/* Compares the code of one source function, in one function of the image, with its outline. */
#pragma once

#include "extract/flows.h"
#include "extract/outline.h"

/* Why a statement's count cannot be had. The later the worse. */
typedef enum {
    FAULT_NONE,
    FAULT_SHARED,   /* It is where the outline has it, but its address is also reached otherwise. */
    FAULT_MISSED,   /* Control can pass it with nothing to show for that. */
    FAULT_PACKED,   /* Its loop may do several turns in one. */
    FAULT_IDLE,     /* Its loop may leave out turns that do nothing. */
    FAULT_RESHAPED, /* The code around it does not branch as the source does. */
    FAULT_HIDDEN,   /* The outline is in doubt there. */
    FAULT_CALLER,   /* Any of these, for the statement into which its function was inlined. */
    FAULT_LOST,     /* A call of its function has left neither a call nor an inlined copy. */
    FAULT_PURE,     /* Its function has no effect, and calls of it may be missing. */
    FAULT_OPEN,     /* The same as either, by a macro of which the image has no record. */
    FAULT_FOLDED,   /* Its function's code serves another function too. */
    FAULT_COMPILER,
    FAULT_NO_SOURCE,
    FAULT_OTHER_SOURCE,
} fault;

/* A place in the code that can be trusted to stand for a node: GCC's mark for a statement, or else
 * a branch, a call or a store, which compilers do not run on speculation. */
typedef struct {
    uint32_t address;
    uint32_t node;             /* NODE_NONE: a transfer outside the inlined copy. */
    const source_line *row;    /* Unless it is a mark. */
    bool leads;                /* A mark at its node's first token. */
    bool reached;              /* It starts a run of its node. */
    bool any_turn;             /* Not only as the first test of a loop. */
    bool passed_by, jumped_to; /* A mark at a join: whether jumps there miss it, and meet it. */
    bool continues;            /* It can follow another of its node. */
    bool is_late;              /* A mark that was moved past a call which may not return. */
} sighting;

typedef struct {
    fault fault;
    GArray *points; /* Of uint32_t: one of these addresses runs each time that the node does. */
    uint64_t flow;  /* How often it runs, among the survey's `flows`; 0 if that is unknown. */
} verdict;

typedef struct {
    image *img;
    const code *c;
    const outline *source;
    const char *name;
    GHashTable *paths;       /* The image's names for the source file, as pointers. */
    uint32_t host;           /* The function of the image. */
    const dwarf_entry *copy; /* Without marks, each inlined copy is surveyed alone. May be NULL. */
    bool inlined;
    bool sets_options;               /* The source may override the level of optimisation. */
    const flows *flows, *wary_flows; /* Of the host. They may be the same. */

    bool marked, optimised;
    bool may_unswitch;  /* Its options may let the compiler make versions of a loop. */
    bool may_unroll;    /* It may unroll one and leave no sign of some turns. */
    GArray *sightings;  /* By address. */
    GArray *joins;      /* Of uint32_t, ascending: where jumps lead. */
    GHashTable *blocks; /* For sightings_first_of. */
    verdict *verdicts;  /* For each node. */
    unsigned
        *hides; /* The same: its own, and HIDES_INLINED unless its calls are seen to be real. */
    uint32_t *callees;      /* The same: a function that it really calls, plus 1; or 0. */
    uint8_t *signs;         /* For each node; for turns.c, as are the next two. */
    uint32_t *idle, *quiet; /* Made on first use. */
} survey;

/* How a function was compiled, as the flags of a dwarf_row. */
unsigned survey_flags(image *img, const code_function *f);

/* Whether its code was made in another unit than its own, as at link time. */
bool survey_is_linked(image *img, const debug_function *f);

/* Fills in the rest of `s`, from `marked` on. */
void survey_run(survey *s);
void survey_clear(survey *s);

/* Each makes a verdict worse, if it is not yet as bad: a node's, or those inside a loop. */
void survey_blame(survey *s, uint32_t node, fault f);
void survey_blame_loop(survey *s, uint32_t loop, fault f);

/* Walks from each sighting, and blames the nodes around it if the code is unlike the outline. */
void conformance_check(survey *s);

/* Counts further nodes, whose flows follow from those of the nodes that are counted. */
void balance_run(survey *s);

/* The same, trusting nothing but the flow that enters the function. */
void balance_restart(survey *s, uint64_t entry_flow);

/* Whether control runs straight from the lower address to the higher, and comes no other way. */
bool survey_is_straight(const survey *s, uint32_t a, uint32_t b, bool through_calls);

/* For survey.c, from sightings.c. The first fails if the image does not fit the source. */
bool sightings_find(survey *s);
void sightings_find_calls(survey *s);
uint32_t sightings_node_at(const survey *s, uint32_t address);
code_range sightings_block(const survey *s, uint32_t address);
const code_transfer *sightings_transfer(const survey *s, uint32_t address);

/* As sightings_node_at, but with marks too the code of an inlined call belongs to its statement. */
uint32_t sightings_owner(const survey *s, uint32_t address);

/* Whether a node may branch within itself: by an operator, a macro or an inlined function. */
bool sightings_may_branch(const survey *s, const sighting *seen);

/* The instruction that runs just when control runs on into a join, or CODE_NONE. */
uint32_t sightings_before(const survey *s, uint32_t join);

/* The first instruction of a node in the block of an address, or CODE_NONE. No jump counts. */
uint32_t sightings_first_of(const survey *s, uint32_t node, uint32_t near);

typedef enum {
    REST_NONE,
    REST_MOVES, /* Of registers or constants, which have the row of a branch for want of another. */
    REST_WORK,
} rest;

/* What a node has in the block of an address. */
rest sightings_rest_of(const survey *s, uint32_t node, uint32_t near);

/* Whether a node surely makes a real call. */
static inline bool survey_is_call(const survey *s, uint32_t node)
{
    return (s->hides[node] & (HIDES_CALL | HIDES_INLINED | HIDES_BRANCH)) == HIDES_CALL;
}

/* What conformance.c makes of a walk. */
typedef struct {
    uint32_t node;
    const sighting *start; /* Or NULL. */
    guint forks, sighted;  /* How many branches it passed, and how many nodes it came to. */
    bool first_turn;       /* It started at the first test of a loop. */
    bool is_unlike;        /* Those nodes are not the ones that the outline has next. */
    bool has_stranger;     /* It passed a branch that is not its own node's. */
} turns_walk;

/* A walk from the node `from` tells turns.c what it passes, and which decisions and first tests it
 * finds gone. In the end, turns_blame judges the loops by that. */
void turns_note_code(survey *s, uint32_t from, code_range range);
void turns_note_transfer(survey *s, uint32_t from, const code_transfer *t);
void turns_note_mark(survey *s, uint32_t from, uint32_t index);
void turns_note_unseen(survey *s, uint32_t node);
void turns_note_walk(survey *s, const turns_walk *w);
void turns_blame(survey *s);

/* Whether a node lies on a way round a loop that may have no effect. */
bool turns_may_idle(survey *s, uint32_t node);

/* Whether a way of a decision leads to a node through statements that may have no code. */
bool turns_may_slip(const survey *s, uint32_t from, guint way, uint32_t to);

/* Blames the marks that a jump with a delay slot may lead past, in a walk from the node `from`.
 * Returns false if the slot may hide a whole way. */
bool delay_slots_check(survey *s, uint32_t from, const code_transfer *t);

/* Whether a node can run twice with no call of another between. */
bool turns_may_recur(survey *s, uint32_t node);

/* Whether a node is an `if` whose text asks for just so many branches. */
bool turns_has_all_branches(const survey *s, uint32_t node, guint forks);

/* Whether what a node assigns to, by the `=` at the token `end`, is a new place in each turn. */
bool strides_move(const outline *o, uint32_t node, guint end);

/* Whether a loop, whose code is `body` with no branch or call, may do several turns in one.
 * If the file's options make that `unlikely`, only the plainest signs count. */
bool packing_is_possible(const survey *s, uint32_t loop, code_range body, bool unlikely);

typedef enum {
    EFFECTS_NONE,
    EFFECTS_BY_POINTER, /* Stores that may go only where an argument points. */
    EFFECTS_LASTING,    /* A store to a fixed place, or a call through a pointer. */
} effects;

/* The most that is sure of a function of the image and those that it calls. */
effects effects_of(const survey *s, uint32_t function);

/* Whether compilers know what a function of this name does, whoever defines it. */
bool effects_are_known(const char *name);

/* Whether a function takes and returns nothing that could be a pointer. False for NULL. */
bool effects_take_numbers(const image *img, const debug_function *f);
