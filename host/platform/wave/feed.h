/* SPDX-License-Identifier: Apache-2.0 */
/* Samples a waveform, on a thread of its own, into the rows that a replayer reads. */
#pragma once

#include "host/platform/wave/wiring.h"

typedef struct feed feed;

/* Borrows both until feed_finish. Unknown bits of data become those of `fill`. */
G_GNUC_WARN_UNUSED_RESULT feed *feed_start(vcd *v, const wiring *w, uint32_t fill, GError **error);

/* The rows come out of this. It is the feed's own. */
int feed_fd(const feed *f);

/* Stops and frees it. Fails with HOST_ERROR_INCOMPLETE if the rows ended in good order but before
 * the simulation did, and with HOST_ERROR_BAD_INPUT if they were broken off. `filled` says whether
 * any data had unknown bits. */
G_GNUC_WARN_UNUSED_RESULT bool feed_finish(feed *f, bool *filled, GError **error);
