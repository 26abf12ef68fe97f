/* SPDX-License-Identifier: Apache-2.0 */
/* What `observe` and `replay` share. */
#pragma once

#include "host/cli/cli.h"

/* With `replay`, the first argument is a waveform, which takes the place of the target. */
bool observing_run(cli *c, bool replay, GError **error);
