/* SPDX-License-Identifier: Apache-2.0 */
/* A progress bar with the time left, on standard error if that is a terminal. */
#include "host/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define FULL_BAR "=============================="
#define ERASE_LINE "\r\033[K"

enum {
    BAR_WIDTH = sizeof FULL_BAR - 1,
    REDRAW_US = 100000
};

void progress_show(progress *p, const char *label, uint64_t done, uint64_t total)
{
    gint64 now_us = g_get_monotonic_time();
    if (done == 0)
        p->start_us = now_us;
    else if (now_us - p->drawn_us < REDRAW_US)
        return;
    p->drawn_us = now_us;
    if (total == 0 || !isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    fprintf(stderr, ERASE_LINE "%s [%-*.*s] %" PRIu64 "/%" PRIu64, label, BAR_WIDTH,
            (int)(done * BAR_WIDTH / total), FULL_BAR, done, total);
    if (done > 0) {
        uint64_t left_s = (uint64_t)(now_us - p->start_us) / done * (total - done) / G_USEC_PER_SEC;
        fprintf(stderr, ", %" PRIu64 ":%02u left", left_s / 60, (unsigned)(left_s % 60));
    }
    p->shown = true;
}

void progress_hide(progress *p)
{
    if (p->shown)
        fputs(ERASE_LINE, stderr);
    p->shown = false;
}
