/* SPDX-License-Identifier: Apache-2.0 */
/* Checks rules while the target runs. */
#include "host/analysis/rules/live.h"

bool live_check_start(live_check *l, const timeline_setup *setup, GError **error)
{
    l->checker = checker_new(l->set, setup, error);
    if (l->checker == NULL)
        return false;
    /* Events that no rule names still show that a time has run out. */
    uint32_t wanted = checker_wanted(l->checker);
    if (l->stop != NULL)
        wanted |= EVENT_ALL | EVENT_BIT(EVENT_TIME);
    l->events = timeline_new(setup, wanted, checker_take, l->checker);
    return true;
}

void live_check_feed(live_check *l, const uint8_t *bytes, size_t size_bytes)
{
    timeline_feed(l->events, bytes, size_bytes);
    if (l->stop != NULL && !l->stopped && checker_has_failed(l->checker)) {
        l->stopped = true;
        g_cancellable_cancel(l->stop);
    }
}

bool live_check_finish(live_check *l, GError **error)
{
    timeline_summary summary;
    timeline_finish(l->events, &summary);
    g_clear_pointer(&l->events, timeline_free);
    return checker_finish(l->checker, &summary, error);
}

void live_check_clear(live_check *l)
{
    g_clear_pointer(&l->events, timeline_free);
    g_clear_pointer(&l->checker, checker_free);
}
