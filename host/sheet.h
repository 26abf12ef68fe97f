/* SPDX-License-Identifier: Apache-2.0 */
/* A table of text, as a spreadsheet saves it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    unsigned number;  /* From 1, as a spreadsheet shows it. */
    GPtrArray *cells; /* Of text, with no space round it. The last is not empty. */
} sheet_row;

typedef struct {
    char *text; /* Holds the cells. */
    char separator;
    GArray *rows; /* Of sheet_row: the header, then each row below it that is not blank. */
} sheet;

typedef bool sheet_header_test(const sheet_row *row);

/* Refuses a text that is far longer than any table. Its rows would take 100 times its size. */
G_GNUC_WARN_UNUSED_RESULT bool sheet_check_size(const char *text, GError **error);

/* Splits what text_load gave at whichever of , ; tab and | gives a row that passes `is_header`, and
 * drops the rows above that one. Returns NULL if none does. */
sheet *sheet_parse(const char *text, sheet_header_test *is_header);
void sheet_free(sheet *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sheet, sheet_free)

/* "" past the row's end. */
const char *sheet_cell(const sheet_row *row, size_t column);

/* Whether a row is a comment. A first cell such as "#1", with others after it, is a name. */
bool sheet_is_remark(const sheet_row *row);
/* Such as "C7". The caller frees it. */
char *sheet_cell_name(const sheet_row *row, size_t column);

/* A cell with its decimal comma as a point, and no exponent. Fails where a mark may as well group
 * thousands. The caller frees the result. */
G_GNUC_WARN_UNUSED_RESULT char *sheet_number(const sheet *s, const char *cell, GError **error);
