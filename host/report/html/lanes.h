/* SPDX-License-Identifier: Apache-2.0 */
/* The task timeline: a lane for each task and interrupt, over a stretch of the run. */
#pragma once

#include "host/report/html/ruler.h"
#include "host/timeline/recording.h"

#define LANES_EVENTS                                                                               \
    (EVENT_BIT(EVENT_INTERRUPT) | EVENT_BIT(EVENT_RESUME) | EVENT_BIT(EVENT_SWITCH) |              \
     EVENT_BIT(EVENT_RELEASE) | EVENT_BIT(EVENT_COMPLETE) | EVENT_BIT(EVENT_ABANDON) |             \
     EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_UNBLOCK) | EVENT_BIT(EVENT_LOST) |                   \
     EVENT_BIT(EVENT_END))
#define LANES_MOST 48

typedef struct lanes lanes;

/* Borrows both. The setup's roster must be whole. */
lanes *lanes_new(const timeline_setup *setup, const ruler *stretch);
void lanes_free(lanes *l);

void lanes_take(lanes *l, const event *events, size_t count);

/* The caller owns the result. Past LANES_MOST, the rest share one lane. */
plot *lanes_draw(const lanes *l);
