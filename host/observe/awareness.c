/* SPDX-License-Identifier: Apache-2.0 */
/* Plans a run with as much of its kernel as the observer can follow. */
#include "host/observe/awareness.h"

#include "host/timeline/profile.h"

#define NO_ROOM "the observer has no room to watch task structures"

filter *awareness_plan(const observe_request *request, const plan_target *target, bool lossless,
                       timeline_setup *setup, kernel **found, GError **error)
{
    if (!profile_resolve(request->img, request->kernel, found, error))
        return NULL;
    kernel *k = *found;
    if (k != NULL && !lossless && !request->tasks)
        kernel_drop(k, KERNEL_POOL, "on a board, task structures on the heap need observe --tasks");
    setup->kernel = k;
    setup->wants_interrupts = request->tasks;
    if ((k != NULL || request->tasks) && !target->hides_reads)
        setup->claim_address = request->platform->claim_address;
    while (k != NULL) {
        filter *f = plan_filter(setup, target, request->flow, NULL);
        if (f != NULL)
            return f;
        if (!kernel_drop(k, KERNEL_POOL, NO_ROOM) && !kernel_drop(k, KERNEL_TASK, NO_ROOM))
            break;
    }
    if (!request->tasks && request->kernel == NULL) {
        setup->kernel = NULL;
        setup->claim_address = 0;
    }
    return plan_filter(setup, target, request->flow, error);
}
