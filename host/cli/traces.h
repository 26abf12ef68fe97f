/* SPDX-License-Identifier: Apache-2.0 */
/* What the commands that read a stored trace share. */
#pragma once

#include "host/timeline/recording.h"

/* Ends such a command: says so if the traced run had failed, and fails unless the trace is whole.
 */
G_GNUC_WARN_UNUSED_RESULT bool traces_conclude(const recording *r, const timeline_summary *summary,
                                               GError **error);
