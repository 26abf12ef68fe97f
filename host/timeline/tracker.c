/* SPDX-License-Identifier: Apache-2.0 */
/* Entries and returns that no call explains, and giving up on the open calls. */
#include "host/timeline/tracker.h"

void tracker_end_stack(calls *c, uint64_t cycle)
{
    frames_unwind(&c->stack, c->stack.bottom, cycle);
    g_array_set_size(c->marks, 0);
}

void tracker_remember_suspended(calls *c, frames_ended trap)
{
    uint32_t object = sites_find(&c->sites, trap.resume)->entry;
    if (trap.arrived && object != CODE_NONE)
        c->suspended[object]++;
}

void tracker_count_refused(calls *c, const record *r, uint64_t count, const char *before,
                           const char *after)
{
    if (count > 0 && c->summary->refused_calls == 0) {
        g_autofree char *place = image_describe(c->img, r->from);
        g_snprintf(c->summary->refusal, sizeof c->summary->refusal,
                   "at cycle %" G_GUINT64_FORMAT ", %s %s%s", r->cycle, before, place, after);
    }
    c->summary->refused_calls += count;
}

void tracker_refuse(calls *c, const record *r, const char *before, const char *after)
{
    uint64_t count = 0;
    for (const frame *fr = c->stack.bottom; fr <= c->stack.top; fr++) {
        /* The image's entry has no caller, so it was never going to finish. */
        count +=
            fr->object != EVENT_NO_OBJECT &&
            (c->beneath != BENEATH_NOTHING || fr != c->stack.bottom + 1 || fr->kind != FRAME_TAIL);
        if (frames_is_trap(fr))
            tracker_remember_suspended(c, frames_ended_of(fr));
    }
    tracker_count_refused(c, r, count, before, after);
    tracker_end_stack(c, r->cycle);
    c->beneath = MAX(c->beneath, BENEATH_UNFOLLOWED);
}

void tracker_refuse_entry(calls *c, const record *r, uint32_t object)
{
    if (object == CODE_NONE)
        return;
    frames_push(&c->stack, FRAME_CALL, FRAMES_NO_ADDRESS, object, r->cycle);
    tracker_refuse(c, r, "a watched function was entered from",
                   c->sites.all_seen && sites_find(&c->sites, r->from)->kind == SITE_UNKNOWN
                       ? ", where the image has no jump"
                       : ", in a way that the points do not cover: observe with --flow");
}

void tracker_enter_from(calls *c, const record *r, uint32_t origin, uint32_t object)
{
    const reach *reach = c->sites.reach;
    if (c->sites.all_seen && reach->followed[reach_function_at(reach, origin)])
        tracker_push_tail(c, object, r->cycle);
    else
        tracker_refuse_entry(c, r, object);
}

void tracker_start_or_resume(calls *c, const record *r, bool from_trap)
{
    bool unseen = from_trap && c->beneath == BENEATH_LOST;
    c->stack.out->trap_unseen = unseen;
    uint32_t object = sites_find(&c->sites, r->to)->entry;
    if (object == CODE_NONE)
        return;
    if (from_trap && c->suspended[object] > 0) {
        c->suspended[object]--;
    } else if (unseen) {
        outlet_put_missed(c->stack.out, r->cycle, EVENT_BIT(EVENT_ENTER));
    } else {
        if (c->stack.top != c->stack.bottom)
            frames_push(&c->stack, FRAME_BASE, FRAMES_NO_ADDRESS, EVENT_NO_OBJECT, r->cycle);
        tracker_push_tail(c, object, r->cycle);
    }
}

/* A return to a followed call site, which the top frame did not expect. */
static void return_past(calls *c, const record *r)
{
    frame *found = NULL;
    unsigned count = 0;
    bool skips_watched = false; /* When such a call really ended is unknown, and so is `self`. */
    for (frame *fr = c->stack.top; fr > c->stack.bottom && count < 2; fr--) {
        if (fr->back == r->to && (fr == c->stack.top || fr[1].kind != FRAME_TAIL)) {
            found = fr;
            count++;
        }
        skips_watched = skips_watched || (count == 0 && fr->object != EVENT_NO_OBJECT);
    }
    if (count == 1 && skips_watched) {
        tracker_refuse(c, r, "a return from", " passed a watched call that was not seen to return");
    } else if (count == 1) {
        frames_unwind(&c->stack, found, r->cycle);
        frames_finish_chain(&c->stack, r->cycle);
    } else if (c->beneath != BENEATH_NOTHING &&
               frames_chain_start(c->stack.top) == c->stack.bottom) {
        frames_finish_chain(&c->stack, r->cycle);
    } else {
        tracker_refuse(c, r, "a return from", " matched no single open call");
    }
}

void tracker_take_other_return(calls *c, const record *r)
{
    const site *there = sites_find(&c->sites, r->to);
    if (there->return_site)
        return_past(c, r);
    if (there->entry != CODE_NONE)
        tracker_enter_from(c, r, there->falls_in ? r->to - 2 : r->from, there->entry);
}
