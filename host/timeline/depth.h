/* SPDX-License-Identifier: Apache-2.0 */
/* The deepest address of the main stack that a run touched. */
#pragma once

#include "host/timeline/stage.h"

extern const stage depth_stage;

/* The addresses that the stack may grow through, from `bottom` to just below `top`. */
G_GNUC_WARN_UNUSED_RESULT bool depth_find_stack(const image *img, uint32_t *bottom, uint32_t *top,
                                                GError **error);
