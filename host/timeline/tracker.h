/* SPDX-License-Identifier: Apache-2.0 */
/* The call tracker's state, and the moves on it that calls.c and switching.c share. */
#pragma once

#include "host/timeline/calls.h"
#include "host/timeline/causes.h"
#include "host/timeline/parking.h"
#include "host/timeline/sites.h"
#include "host/timeline/tasks.h"

#define LONGEST_INSTRUCTION_BYTES 4U

/* A call of setjmp. It holds while the frame that made it is on the stack. */
typedef struct {
    uint32_t back;
    size_t depth;
    uint64_t start_cycle; /* Of that frame. */
} jump_mark;

/* What is known of the calls beneath the stack. */
typedef enum {
    BENEATH_NOTHING,
    BENEATH_UNFOLLOWED, /* Any return may be theirs. */
    BENEATH_LOST,       /* So may any return from a trap. */
} beneath;

struct calls {
    image *img;
    timeline_summary *summary;
    sites sites;
    const timeline_setup *setup;
    frames stack;
    beneath beneath;
    bool started;
    bool unmarked;     /* Only its resumption shows just where a trap was taken. */
    bool quiet_faults; /* As in filter_core. */
    uint32_t position; /* Where the last record led, or CODE_NONE after a gap. */
    uint32_t owed; /* An entry that was run on to and resumed at, but has not run; or CODE_NONE. */
    uint32_t *suspended; /* By object: traps taken at its entry, to be resumed on another stack. */
    GArray *marks;       /* Of jump_mark, by depth. */
    size_t object_count;
    roster *own_roster; /* If the setup has none. */
    causes *causes;
    uint32_t claim_address;
    tasks *tasks; /* NULL without a kernel. */
    parking parking;
    uint64_t switch_cycle; /* When the running task got the CPU. */
};

static inline void tracker_push_tail(calls *c, uint32_t object, uint64_t cycle)
{
    if (object != CODE_NONE)
        frames_push(&c->stack, FRAME_TAIL, c->stack.top->back, object, cycle);
}

/* Leaves every call on the stack unfinished. */
void tracker_end_stack(calls *c, uint64_t cycle);

/* Notes a trap that will be resumed on another stack. */
void tracker_remember_suspended(calls *c, frames_ended trap);

/* Counts refused calls, and keeps the reason if it is the first; see tracker_refuse. */
void tracker_count_refused(calls *c, const record *r, uint64_t count, const char *before,
                           const char *after);

/* Gives up on all open calls. The reason is `before`, the place that `r` left, and `after`. */
void tracker_refuse(calls *c, const record *r, const char *before, const char *after);

/* The call counts, but its end cannot be told from that of another. */
void tracker_refuse_entry(calls *c, const record *r, uint32_t object);

/* Enters with no call. The top frame is the origin's only if the origin is followed. */
void tracker_enter_from(calls *c, const record *r, uint32_t origin, uint32_t object);

/* Control reached `to` from the instruction before it. */
static inline void tracker_run_on(calls *c, const record *r)
{
    const site *there = sites_find(&c->sites, r->to);
    if (there->entry != CODE_NONE)
        tracker_enter_from(c, r, r->to - 2, there->entry);
}

/* Control reached `to` on a stack of which nothing is known. */
void tracker_start_or_resume(calls *c, const record *r, bool from_trap);

/* A return to elsewhere than the top frame's return site. */
void tracker_take_other_return(calls *c, const record *r);
