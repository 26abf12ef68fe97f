/* SPDX-License-Identifier: Apache-2.0 */
/* Reads and writes of variables and locals, with their values. */
#pragma once

#include "host/timeline/stage.h"

/* Asks for the writes that change the wait states, which bound how late an access can show. */
G_GNUC_WARN_UNUSED_RESULT bool values_plan_waits(const timeline_setup *setup, const char *who,
                                                 needs *n, GError **error);

extern const stage values_stage;

/* Whether the object is a raw address, whose events bear the value of each transfer. */
static inline bool values_is_raw(const object *o)
{
    return o->kind == OBJECT_VARIABLE && g_str_has_prefix(o->name, "0x");
}
