/* SPDX-License-Identifier: Apache-2.0 */
/* A progress bar with the time left, on standard error if that is a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct {
    gint64 start_us, drawn_us;
    bool shown;
} progress;

/* A `done` of 0 starts the clock afresh. */
void progress_show(progress *p, const char *label, uint64_t done, uint64_t total);

/* Takes the bar away, before anything else is printed. */
void progress_hide(progress *p);
