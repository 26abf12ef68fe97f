/* SPDX-License-Identifier: Apache-2.0 */
/* What each address means to the call tracker, in a table made for one look-up a record. */
#pragma once

#include "host/timeline/reach.h"
#include "host/timeline/timeline.h"

/* What a jump is, by the instruction that it leaves. */
typedef enum {
    SITE_UNKNOWN,    /* The image has no transfer there. */
    SITE_LOCAL,      /* It cannot enter or leave anything. */
    SITE_CALL,       /* A followed call. */
    SITE_SETJMP,     /* A followed call whose return site a longjmp may come back to. */
    SITE_STRAY_CALL, /* A call whose return is not seen. */
    SITE_TAIL,       /* It enters `object` with no call. */
    SITE_INDIRECT,   /* A jump table, a tail call or even a return. */
    SITE_RETURN,
    SITE_TABLE_RETURN, /* A followed switch helper's, to a case of its caller. */
    SITE_TRAP_RETURN,
} site_kind;

typedef struct {
    uint32_t address; /* SITES_FREE in a free slot. */
    uint32_t next;    /* Where a call returns to. */
    uint32_t target;  /* Where the image says that it goes, or CODE_NONE. */
    uint32_t object;  /* Watches the function whose entry is `target`; or CODE_NONE. */
    uint32_t entry;   /* Watches the function whose entry is `address`; or CODE_NONE. */
    uint8_t kind;     /* A site_kind. */
    bool may_switch;  /* See reach_may_switch. */
    bool conditional;
    bool falls_in;      /* The instruction before can run on into `entry`. */
    bool return_site;   /* A followed call returns to `address`. */
    bool table_site;    /* A followed call of a switch helper has its table at `address`. */
    uint8_t padding[6]; /* To a power of two. */
} site;

#define SITES_FREE UINT32_MAX

typedef struct {
    site *slots;
    uint32_t mask;
    reach *reach;
    address_map origins;       /* If no call is followed: the few sites that are not SITE_LOCAL. */
    bool has_entries;          /* Some function is watched. */
    bool all_seen;             /* The filter shows each followed call and its return. */
    bool returns_into_entries; /* Some followed call returns to a watched entry. */
} sites;

void sites_init(sites *s, const timeline_setup *setup);
void sites_clear(sites *s);

/* An address that means nothing gives a free slot, which says just that. */
static inline site *sites_find(const sites *s, uint32_t address)
{
    /* Neighbouring code stays in neighbouring slots, and so in the cache. */
    uint32_t i = (address >> 1) & s->mask;
    site *slot = &s->slots[i];
    for (uint32_t step = 1; slot->address != address && G_UNLIKELY(slot->address != SITES_FREE);) {
        i = (i + step++) & s->mask;
        slot = &s->slots[i];
    }
    return slot;
}
