/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the way that a run ended into words. */
#pragma once

#include "host/observe/observe.h"

/* `*failed` says whether the firmware did. The caller owns the result. */
char *ending_describe(const observe_request *request, const capture_outcome *outcome, bool *failed);
