/* SPDX-License-Identifier: Apache-2.0 */
/* The events of a flow trace: EVENT_JUMP, EVENT_PREEMPT and EVENT_EXCEPTION. Each comes after the
 * entries, exits and interrupts that it causes. */
#pragma once

#include "host/timeline/stage.h"

extern const stage flow_stage;

static inline uint32_t flow_origin(const event *e)
{
    return (uint32_t)(e->value >> 32);
}

static inline uint32_t flow_target(const event *e)
{
    return (uint32_t)e->value;
}

/* See record_ends_trap. */
static inline bool flow_ends_trap(const event *e)
{
    return e->outermost;
}
