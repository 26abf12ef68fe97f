/* SPDX-License-Identifier: Apache-2.0 */
/* Tables in all their forms. */
#include "host/report/table.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

static const table_column columns[] = {
    {"name", TABLE_LEFT, 6, NULL},
    {"calls", 0, 7, NULL},
    {"mean", 0, 0, NULL},
    {"extra", TABLE_DATA_ONLY, 0, NULL},
};

typedef void filler(table *t);

static char *render(table_format format, bool stream, filler *fill)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    g_autoptr(table) t =
        (stream ? table_new_stream : table_new)(out, format, columns, G_N_ELEMENTS(columns));
    fill(t);
    g_assert_true(table_finish(t, NULL));
    fclose(out);
    return text;
}

static void expect(table_format format, bool stream, filler *fill, const char *expected)
{
    g_autofree char *text = render(format, stream, fill);
    g_assert_cmpstr(text, ==, expected);
}

static void add_row(table *t, const char *name, uint64_t calls, __int128 sum)
{
    table_text(t, name);
    table_unsigned(t, calls);
    table_mean(t, sum, calls);
    table_signed(t, -1);
    table_end_row(t);
}

static void fill_plain(table *t)
{
    add_row(t, "control", 3, 200);
    add_row(t, "f", 0, 0);
}

static void fill_nothing(table *t G_GNUC_UNUSED)
{
}

static void test_forms(void)
{
    expect(TABLE_ALIGNED, false, fill_plain,
           "name     calls  mean\ncontrol      3  66.7\nf            0\n");
    expect(TABLE_ALIGNED, true, fill_plain,
           "name      calls  mean\ncontrol        3  66.7\nf             0\n");
    expect(TABLE_CSV, false, fill_plain,
           "name,calls,mean,extra\ncontrol,3,66.666667,-1\nf,0,,-1\n");
    expect(TABLE_JSON, true, fill_plain,
           "[\n{\"name\":\"control\",\"calls\":3,\"mean\":66.666667,\"extra\":-1},\n"
           "{\"name\":\"f\",\"calls\":0,\"mean\":null,\"extra\":-1}\n]\n");
    expect(TABLE_JSON, false, fill_nothing, "[]\n");
    expect(TABLE_CSV, false, fill_nothing, "name,calls,mean,extra\n");
}

static void fill_hostile(table *t)
{
    add_row(t, "[<b>|a_b`\\%\n", 3, 200);
    add_row(t, "f", 0, 0);
    add_row(t, "f", 0, 0);
}

static void test_documents(void)
{
    expect(TABLE_MARKDOWN, false, fill_hostile,
           "| name | calls | mean |\n|:--|--:|--:|\n"
           "| \\[\\<b\\>\\|a_b\\`\\\\%\\\\x0a | 3 | 66.7 |\n| f | 0 |  |\n| f | 0 |  |\n");
    expect(TABLE_TEX, false, fill_hostile,
           "\\begin{tabular}{lrr}\n\\hline\nname & calls & mean \\\\\n\\hline\n"
           "{[}\\textless{}b\\textgreater{}\\textbar{}a\\_b\\textasciigrave{}\\textbackslash{}\\%"
           "\\textbackslash{}x0a & 3 & 66.7 \\\\\nf & 0 &  \\\\\nf & 0 &  \\\\\n"
           "\\hline\n\\end{tabular}\n");
    expect(TABLE_DATAREF, false, fill_hostile,
           "\\drefset{/+5B+3Cb+3E+7Ca_b+60+5C+25+0A/calls}{3}\n"
           "\\drefset{/+5B+3Cb+3E+7Ca_b+60+5C+25+0A/mean}{66.666667}\n"
           "\\drefset{/+5B+3Cb+3E+7Ca_b+60+5C+25+0A/extra}{-1}\n"
           "\\drefset{/f/calls}{0}\n\\drefset{/f/extra}{-1}\n"
           "\\drefset{/f/2/calls}{0}\n\\drefset{/f/2/extra}{-1}\n");
    expect(TABLE_HTML, false, fill_hostile,
           "<table><thead><tr><th class=l>name<th>calls<th>mean\n<tbody>\n"
           "<tr><td class=l>[&lt;b&gt;|a_b`\\%\\x0a<td>3<td>66.7\n"
           "<tr><td class=l>f<td>0<td>\n<tr><td class=l>f<td>0<td>\n</table>\n");
}

static void fill_extremes(table *t)
{
    add_row(t, "big", 2, (__int128)UINT64_MAX * 2 - 1);
    add_row(t, "carry", 10000000, 99999999);
    add_row(t, "below", 4, -1);
    table_real(t, 0.1);
    table_float(t, 0.1F);
    table_real(t, 0.1 + 0.2);
    table_signed(t, INT64_MIN);
    table_end_row(t);
}

static void test_numbers(void)
{
    expect(TABLE_CSV, true, fill_extremes,
           "name,calls,mean,extra\nbig,2,18446744073709551614.5,-1\ncarry,10000000,10,-1\n"
           "below,4,-0.25,-1\n0.1,0.1,0.30000000000000004,-9223372036854775808\n");
}

static void fill_odd_text(table *t)
{
    table_text(t, "=1+1");
    table_text(t, " @x");
    table_text(t, "a,\"b\"\n\033\xff");
    table_real(t, INFINITY);
    table_end_row(t);
}

static void test_text_stays_text(void)
{
    expect(TABLE_CSV, true, fill_odd_text,
           "name,calls,mean,extra\n'=1+1,' @x,\"a,\"\"b\"\"\n\033\ufffd\",inf\n");
    g_autofree char *aligned = render(TABLE_ALIGNED, false, fill_odd_text);
    g_assert_nonnull(strstr(aligned, "a,\"b\"\\x0a\\x1b\ufffd\n"));
    g_autofree char *text = render(TABLE_JSON, true, fill_odd_text);
    json_auto_t *rows = json_loads(text, 0, NULL);
    const char *name = NULL, *mean = NULL, *extra = NULL;
    json_unpack(rows, "[{ss ss ss}]", "name", &name, "mean", &mean, "extra", &extra);
    g_assert_cmpstr(name, ==, "=1+1");
    g_assert_cmpstr(mean, ==, "a,\"b\"\n\033\ufffd");
    g_assert_cmpstr(extra, ==, "inf");
}

enum {
    LONG_ROWS = 20000
};

static uint64_t scattered(uint64_t row)
{
    return row * 0x9e3779b97f4a7c15U >> row % 64;
}

static void fill_long(table *t)
{
    for (uint64_t row = 0; row < LONG_ROWS; row++)
        add_row(t, "f", scattered(row), 0);
}

static void test_long_stream_agrees_with_printf(void)
{
    g_autoptr(GString) expected = g_string_new("name,calls,mean,extra\n");
    for (uint64_t row = 0; row < LONG_ROWS; row++)
        g_string_append_printf(expected, "f,%" PRIu64 ",%s,-1\n", scattered(row),
                               scattered(row) ? "0" : "");
    expect(TABLE_CSV, true, fill_long, expected->str);
}

static void test_full_disk(void)
{
    FILE *out = fopen("/dev/full", "w");
    g_autoptr(table) t = table_new_stream(out, TABLE_CSV, columns, G_N_ELEMENTS(columns));
    fill_plain(t);
    g_autoptr(GError) error = NULL;
    g_assert_false(table_finish(t, &error));
    g_assert_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC);
    fclose(out);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/table/forms", test_forms);
    g_test_add_func("/table/documents", test_documents);
    g_test_add_func("/table/numbers", test_numbers);
    g_test_add_func("/table/text", test_text_stays_text);
    g_test_add_func("/table/long", test_long_stream_agrees_with_printf);
    g_test_add_func("/table/full-disk", test_full_disk);
    return g_test_run();
}
