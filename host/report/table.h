/* SPDX-License-Identifier: Apache-2.0 */
/* Rows of typed cells, written as an aligned table, as data, or as part of a document.
 *
 * Give one cell for each column, in order, then table_end_row; after the last row, table_finish.
 * Only table_new, in a form for people, keeps rows in memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    TABLE_ALIGNED,
    TABLE_CSV,
    TABLE_JSON, /* An array with an object for each row. */
    TABLE_MARKDOWN,
    TABLE_TEX,     /* A tabular. */
    TABLE_DATAREF, /* \drefset{/KEY/COLUMN}{VALUE} for each cell; see TABLE_KEY. */
    TABLE_HTML,
} table_format;

/* These forms have the aligned form's columns, titles and rounding; the others are data. */
static inline bool table_is_for_people(table_format format)
{
    return format != TABLE_CSV && format != TABLE_JSON && format != TABLE_DATAREF;
}

enum {
    TABLE_LEFT = 1,         /* Aligned to the left, as names are. */
    TABLE_DATA_ONLY = 2,    /* In the forms that are data only. */
    TABLE_ALIGNED_ONLY = 4, /* In the forms for people only. */
    TABLE_OPTIONAL = 8,     /* Left out of table_new's forms for people if all cells are empty. */
    /* Leading columns that name a row in dataref. Without any, the first column of data does, or in
     * a stream the row's number. A name that recurs gets /2, /3 and so on. */
    TABLE_KEY = 16,
    TABLE_UNLESS_ZERO =
        32 | TABLE_OPTIONAL, /* The same, where 0 says no more than an empty cell. */
};

typedef struct {
    const char *name;
    unsigned flags;
    unsigned width;    /* The least width in a stream's aligned form. */
    const char *title; /* The heading in the aligned form; NULL for `name`. */
} table_column;

typedef struct table table;

/* Borrows `out` and `columns`. Columns are as wide as their widest cell. Where that is too wide
 * for the terminal, long names in the first column get a line of their own, or else the table is
 * laid out as panels.h says; nothing is cut. */
table *table_new(FILE *out, table_format format, const table_column *columns, size_t count);

/* The same in flat memory, for any number of rows: aligned columns have their stated width. */
table *table_new_stream(FILE *out, table_format format, const table_column *columns, size_t count);

void table_empty(table *t);

/* Any bytes; NULL is an empty cell. It never becomes a formula or a terminal's control sequence. */
void table_text(table *t, const char *text);
void table_unsigned(table *t, uint64_t value);
void table_signed(table *t, int64_t value);

static inline void table_unsigned_if(table *t, bool known, uint64_t value)
{
    if (known)
        table_unsigned(t, value);
    else
        table_empty(t);
}

/* 0x and at least eight hexadecimal digits; a string in JSON. */
void table_address(table *t, uint64_t address);

/* sum / count by integer arithmetic, to six decimals (one when aligned); empty if count is 0. */
void table_mean(table *t, __int128 sum, uint64_t count);

/* With just enough digits to read back as the same value. Strings in JSON if not finite. */
void table_real(table *t, double value);
void table_float(table *t, float value);

/* Returns false once writing has failed: stop, and table_finish gives the reason. */
bool table_end_row(table *t);

/* Writes what remains and flushes `out`. Fails with a G_FILE_ERROR. */
G_GNUC_WARN_UNUSED_RESULT bool table_finish(table *t, GError **error);

/* Writes lines of valid text that go with an aligned table. A terminal gets them wrapped. */
void table_write_prose(FILE *out, const char *text);

void table_free(table *t);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)
