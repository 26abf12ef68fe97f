/* SPDX-License-Identifier: Apache-2.0 */
/* The tree of calls, with the self time of each path, drawn as a flame graph. */
#pragma once

#include "host/report/html/page.h"
#include "host/timeline/recording.h"

typedef struct flame flame;

flame *flame_new(const timeline_setup *setup);
void flame_free(flame *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flame, flame_free)

void flame_take(flame *f, const event *events, size_t count);

/* Adds the graph, if any call finished. Call it once. */
void flame_draw(flame *f, page *p, uint32_t clock_hz);
