/* SPDX-License-Identifier: Apache-2.0 */
/* Does numbered pieces of work on several threads, in flat memory. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>
#include <stdint.h>

/* `kept` is the thread's own, starts as NULL, and lasts from one piece to its next. */
typedef bool jobs_work(void *context, uint64_t number, void **kept, GError **error);

/* Starts the pieces 0 to count - 1 in order, and none after a failure or cancellation. The error
 * is that of the lowest piece that failed. `free_kept` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT bool jobs_run(unsigned threads, uint64_t count, jobs_work *work,
                                        void *context, GDestroyNotify free_kept,
                                        GCancellable *cancel, GError **error);
