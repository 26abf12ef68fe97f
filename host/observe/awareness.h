/* SPDX-License-Identifier: Apache-2.0 */
/* Plans a run with as much of its kernel as the observer can follow. */
#pragma once

#include "host/observe/observe.h"
#include "host/timeline/kernel.h"
#include "host/timeline/plan.h"

/* As plan_filter. It sets the setup's kernel, which the caller owns through `*found`, and its claim
 * address. What the request did not ask for by name never makes a plan fail. `lossless` says that
 * the link can carry any load. */
G_GNUC_WARN_UNUSED_RESULT filter *awareness_plan(const observe_request *request,
                                                 const plan_target *target, bool lossless,
                                                 timeline_setup *setup, kernel **found,
                                                 GError **error);
