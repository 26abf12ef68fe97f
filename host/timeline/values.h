/* SPDX-License-Identifier: Apache-2.0 */
/* Reads and writes of variables and locals, with their values. */
#pragma once

#include "host/timeline/stage.h"

extern const stage values_stage;

/* Whether the object is a raw address, whose events bear the value of each transfer. */
static inline bool values_is_raw(const object *o)
{
    return o->kind == OBJECT_VARIABLE && g_str_has_prefix(o->name, "0x");
}
