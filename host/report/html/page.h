/* SPDX-License-Identifier: Apache-2.0 */
/* One HTML file that needs nothing else: findings first, then facts, then sections in the order
 * given. Every text passed here is any bytes, and stays plain text. */
#pragma once

#include "host/report/html/plot.h"
#include "host/report/table.h"

typedef struct page page;

typedef enum {
    PAGE_FAILURE,
    PAGE_WARNING,
    PAGE_GOOD,
    PAGE_NOTE,
    PAGE_LEVELS,
} page_level;

/* Unless `parts_folder` is NULL, each plot and table is also saved there. */
page *page_new(const char *title, const char *subtitle, const char *parts_folder);
void page_free(page *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page, page_free)

/* Past the first few of a level, findings are only counted. */
G_GNUC_PRINTF(3, 4) void page_finding(page *p, page_level level, const char *format, ...);
G_GNUC_PRINTF(3, 4) void page_fact(page *p, const char *name, const char *format, ...);

/* The facts of a platform file, and the file itself, folded. `where` says whether it was simulated.
 */
G_GNUC_WARN_UNUSED_RESULT bool page_platform(page *p, const char *platform_text, const char *where,
                                             GError **error);

void page_section(page *p, const char *title);
G_GNUC_PRINTF(2, 3) void page_text(page *p, const char *format, ...);

/* Lines, as they are. */
void page_listing(page *p, const char *text);

/* Takes `drawing` over. `caption` may be NULL. */
G_GNUC_PRINTF(4, 5)
void page_plot(page *p, plot *drawing, const char *caption, const char *title_format, ...);

typedef bool page_table_writer(const void *context, FILE *out, table_format format, GError **error);

/* Adds a sortable table. `write` is called at once, for several formats. */
G_GNUC_WARN_UNUSED_RESULT bool page_table(page *p, const char *title, page_table_writer *write,
                                          const void *context, GError **error);

/* Draws the plots and writes the file, which appears whole. */
G_GNUC_WARN_UNUSED_RESULT bool page_save(page *p, const char *path, GError **error);

/* "1,200 cycles (24 us)". Borrowed, as is the next. */
const char *page_cycles(page *p, uint64_t cycles, uint64_t clock_hz);

/* "1,200 calls". `noun` takes an s, and may be NULL. */
const char *page_count(page *p, uint64_t count, const char *noun);
