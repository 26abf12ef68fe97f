/* SPDX-License-Identifier: Apache-2.0 */
/* What the code alone says of where each jump may land, and of what it would mean there. */
#pragma once

#include "host/timeline/reach.h"
#include "host/timeline/settle/cortex.h"
#include "host/timeline/settle/kinds.h"
#include "host/timeline/timeline.h"

#define TERRAIN_WORD(address) ((address) & ~3U)
#define TERRAIN_MOST_SITES 4

/* Jumps of one meaning, and with one key, give the same events. */
typedef enum {
    MEANING_NONE,
    MEANING_CALL,
    MEANING_TAIL,
    MEANING_RETURN,
    MEANING_SWITCH,
    MEANING_TRAP_RETURN,
    MEANING_ASKED,   /* A stage wants it. */
    MEANING_ARRIVAL, /* No jump: an instruction ran whose every run counts. */
} meaning;

/* An explanation counts only if there is none of a lower rank. */
typedef enum {
    RANK_USUAL,
    RANK_REFETCH, /* A flush, a wrong prediction, a trap instruction that took no trap. */
    RANK_ODD,     /* A jump that compilers do not make. */
    RANK_WILD,
} rank;

/* The return sites of the calls that one entry may have come from. The first stands for all. */
typedef struct {
    uint32_t sites[TERRAIN_MOST_SITES];
    uint32_t count;
} open_call;

typedef struct {
    uint32_t address;
    rank rank;
} landing;

typedef struct {
    uint32_t address;
    bool counts; /* Each run of it is reported. Otherwise, nothing can run on into it. */
} landmark;

typedef struct {
    const code *code;
    const reach *reach;
    const filter_core *core;
    bool compressed;     /* A word may hold two instructions. */
    bool delay_slots;    /* SPARC. */
    GHashTable *vectors; /* See vectors_find. */
    kinds *kinds;
    cortex *cortex;    /* Or NULL. */
    GHashTable *calls; /* Of code_transfer, by return site. */
    GHashTable *asked; /* Of flags, by address. */
    GArray *landmarks; /* Sorted. */
    bool *leaves;      /* By function: it may end in another one. */
} terrain;

/* `asked` holds the filter_point that the stages need. Borrows the others. */
terrain *terrain_new(image *img, const reach *r, const filter_core *core, const GArray *asked);
void terrain_free(terrain *land);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(terrain, terrain_free)

/* The first transfer or landmark that control meets from `address` on, or the end of the array. */
const code_transfer *terrain_transfer_from(const terrain *land, uint32_t address);
const landmark *terrain_landmark_from(const terrain *land, uint32_t address);

static inline const code_transfer *terrain_transfers_end(const terrain *land)
{
    return land->code->transfers + land->code->transfer_count;
}

static inline const landmark *terrain_landmarks_end(const terrain *land)
{
    return (const landmark *)(void *)land->landmarks->data + land->landmarks->len;
}

/* The last word that must be fetched before `t` can jump: a delay slot, even if it is annulled. */
static inline uint32_t terrain_tail(const terrain *land, const code_transfer *t)
{
    return land->delay_slots && t->kind != TRANSFER_TRAP ? t->address + 4
                                                         : TERRAIN_WORD(t->next - 1);
}

/* The most words that the core fetches past the tail. */
static inline uint32_t terrain_most_words(const terrain *land, const code_transfer *t)
{
    return t->conditional ? land->core->most_words : land->core->most_jump_words;
}

/* The first transfer whose tail is at most `words` before `word`. */
const code_transfer *terrain_transfer_near(const terrain *land, uint32_t word, uint32_t words);

/* Where in `word` the transfer may land; at most two places. `top` is the latest followed call, or
 * NULL if that is unknown. */
unsigned terrain_landings(const terrain *land, const code_transfer *t, uint32_t word,
                          const open_call *top, landing *found);

/* Whether each run of the call and its return are seen: it is a followed one, or returns into the
 * same word as one. */
bool terrain_tracks(const terrain *land, const code_transfer *call);

meaning terrain_meaning(const terrain *land, const code_transfer *t, uint32_t to);

bool terrain_is_site_of(const open_call *call, uint32_t address);
