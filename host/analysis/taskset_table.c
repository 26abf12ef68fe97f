/* SPDX-License-Identifier: Apache-2.0 */
/* A task set as a table. */
#include "host/analysis/taskset_table.h"

#include "host/error.h"
#include "host/nearest.h"
#include "host/sheet.h"
#include "host/units.h"

#define MAX_COLUMNS 1024

/* These go on from task_time. */
enum {
    COLUMN_TASK = TASK_TIMES,
    COLUMN_PRIORITY,
    COLUMN_LOCK,
    COLUMN_OTHER
};

static const char *const HEADINGS[] = {"wcet",   "period", "deadline", "jitter", "blocking",
                                       "offset", "task",   "priority", NULL};
static const struct {
    const char *word;
    unsigned meaning;
} OTHER_HEADINGS[] = {
    {"name", COLUMN_TASK},
    {"task name", COLUMN_TASK},
    {"prio", COLUMN_PRIORITY},
    {"c", TASK_WCET},
    {"capacity", TASK_WCET},
    {"t", TASK_PERIOD},
    {"d", TASK_DEADLINE},
    {"j", TASK_JITTER},
    {"release jitter", TASK_JITTER},
    {"b", TASK_BLOCKING},
    {"blocking time", TASK_BLOCKING},
};

typedef struct {
    unsigned meaning;
    size_t lock;
    char word[64];
    char unit[16]; /* For cells with none of their own. */
} column;

typedef struct {
    const sheet *sheet;
    const taskset_options *options;
    taskset *set;
    column *columns;
    size_t column_count;
    size_t place[COLUMN_LOCK]; /* By meaning: its column, or SIZE_MAX. */
} reader;

static bool is_unit(const char *word)
{
    g_autofree char *time = g_strconcat("1", word, NULL);
    uint64_t cycles = 0;
    return g_unichar_isalpha(g_utf8_get_char(word)) &&
           units_parse_cycles(time, 1, UNITS_UP, &cycles, NULL);
}

/* "WCET (ms)", "wcet_ms" and "wcet/ms" are all one. */
static column column_of(const char *heading)
{
    g_autofree char *valid = g_utf8_make_valid(heading, -1);
    g_autofree char *word =
        g_strstrip(g_strdelimit(g_ascii_strdown(valid, -1), "_:/()[]#\r\n", ' '));
    column c = {.meaning = COLUMN_OTHER};
    char *last = strrchr(word, ' ');
    if (last != NULL && is_unit(last + 1)) {
        g_strlcpy(c.unit, last + 1, sizeof c.unit);
        *last = '\0';
    }
    g_strlcpy(c.word, g_strchomp(word), sizeof c.word);
    for (unsigned i = 0; HEADINGS[i] != NULL; i++)
        if (strcmp(word, HEADINGS[i]) == 0)
            c.meaning = i;
    for (size_t i = 0; i < G_N_ELEMENTS(OTHER_HEADINGS); i++)
        if (strcmp(word, OTHER_HEADINGS[i].word) == 0)
            c.meaning = OTHER_HEADINGS[i].meaning;
    if (g_str_has_prefix(word, "lock ") || strcmp(word, "lock") == 0)
        c.meaning = COLUMN_LOCK;
    return c;
}

static bool has_column(const sheet_row *row, unsigned first, unsigned last)
{
    for (size_t i = 0; i < MIN(row->cells->len, MAX_COLUMNS); i++) {
        unsigned meaning = column_of(sheet_cell(row, i)).meaning;
        if (meaning >= first && meaning <= last)
            return true;
    }
    return false;
}

static bool names_tasks(const sheet_row *row)
{
    return has_column(row, COLUMN_TASK, COLUMN_TASK);
}

static bool is_header(const sheet_row *row)
{
    return names_tasks(row) && has_column(row, TASK_WCET, TASK_OFFSET);
}

static bool blame(const sheet_row *row, size_t index, GError **error)
{
    g_autofree char *name = sheet_cell_name(row, index);
    g_prefix_error(error, "line %u, cell %s: ", row->number, name);
    return false;
}

/* A column that was meant for us must not be passed over: the verdict would be too kind. */
static bool pass_over(reader *r, const char *heading, const char *word, GError **error)
{
    const char *meant = strlen(word) > 3 ? nearest_name(word, HEADINGS) : NULL;
    for (unsigned i = 0; i < TASK_TIMES && meant == NULL; i++)
        if (strstr(word, HEADINGS[i]) != NULL)
            meant = HEADINGS[i];
    if (meant != NULL && r->place[column_of(meant).meaning] == SIZE_MAX) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "no column is called '%s': did you mean '%s'?", heading, meant);
        return false;
    }
    if (*heading != '\0')
        g_ptr_array_add(r->set->notes, g_strdup_printf("column '%s' is not used", heading));
    return true;
}

static bool read_header(reader *r, const sheet_row *row, GError **error)
{
    for (size_t i = 0; i < COLUMN_LOCK; i++)
        r->place[i] = SIZE_MAX;
    for (size_t i = 0; i < r->column_count; i++) {
        column *c = &r->columns[i];
        *c = column_of(sheet_cell(row, i));
        if (c->meaning == COLUMN_LOCK)
            c->lock = r->set->lock_count++;
        if (c->meaning >= COLUMN_LOCK)
            continue;
        if (r->place[c->meaning] != SIZE_MAX) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "'%s' is a second column of %s: keep one", sheet_cell(row, i),
                        HEADINGS[c->meaning]);
            return blame(row, i, error);
        }
        r->place[c->meaning] = i;
    }
    for (size_t i = 0; i < r->column_count; i++)
        if (r->columns[i].meaning == COLUMN_OTHER &&
            !pass_over(r, sheet_cell(row, i), r->columns[i].word, error))
            return blame(row, i, error);
    for (unsigned i = TASK_WCET; i <= TASK_PERIOD && !r->options->partial; i++) {
        if (r->place[i] == SIZE_MAX) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "line %u: no column is called '%s': add one, or give --trace", row->number,
                        HEADINGS[i]);
            return false;
        }
    }
    return true;
}

/* A time between two cycles is rounded to the safe side. */
static bool read_time(const reader *r, const column *c, const char *cell, task_spec *task,
                      GError **error)
{
    g_autofree char *number = sheet_number(r->sheet, cell, error);
    if (number == NULL)
        return false;
    bool bare = number[strspn(number, "0123456789.")] == '\0';
    g_autofree char *time = g_strconcat(number, bare ? c->unit : "", NULL);
    bool shorter_is_safe = c->meaning == TASK_PERIOD || c->meaning == TASK_DEADLINE;
    uint64_t cycles = 0;
    if (!units_parse_cycles(time, r->options->clock_hz, shorter_is_safe ? UNITS_DOWN : UNITS_UP,
                            &cycles, error))
        return false;
    if (c->meaning != COLUMN_LOCK)
        return taskset_give(task, (task_time)c->meaning, cycles, error);
    task->section_cycles[c->lock] = (int64_t)MIN(cycles, (uint64_t)TASKSET_MAX_CYCLES);
    return true;
}

static bool read_priority(const reader *r, const char *cell, task_spec *task, GError **error)
{
    char *end = NULL;
    int64_t priority = g_ascii_strtoll(cell, &end, 10);
    if (end == cell || priority < INT32_MIN || priority > INT32_MAX ||
        (*end != '\0' && strcmp(end, ".0") != 0 && strcmp(end, ".00") != 0)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "'%s' is not a priority: give each task a whole number", cell);
        return false;
    }
    task->urgency = r->options->low_is_urgent ? -priority : priority;
    return true;
}

static bool read_cell(const reader *r, const column *c, const char *cell, task_spec *task,
                      GError **error)
{
    if (c->meaning == COLUMN_TASK || c->meaning == COLUMN_OTHER)
        return true;
    if (c->meaning == COLUMN_PRIORITY)
        return read_priority(r, cell, task, error);
    if (*cell != '\0' && strcmp(cell, "-") != 0)
        return read_time(r, c, cell, task, error);
    if (c->meaning > TASK_PERIOD || r->options->partial)
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "'%s' has no %s: fill it in, or give --trace", task->name, HEADINGS[c->meaning]);
    return false;
}

static bool read_row(const reader *r, const sheet_row *row, GError **error)
{
    if (row->cells->len > r->column_count) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "'%s' is under no heading: quote any cell that holds a '%c'",
                    sheet_cell(row, row->cells->len - 1), r->sheet->separator);
        return blame(row, row->cells->len - 1, error);
    }
    task_spec *task = taskset_add(r->set, sheet_cell(row, r->place[COLUMN_TASK]), error);
    if (task == NULL)
        return blame(row, r->place[COLUMN_TASK], error);
    task->section_cycles = g_new0(int64_t, r->set->lock_count);
    for (size_t i = 0; i < r->column_count; i++)
        if (!read_cell(r, &r->columns[i], sheet_cell(row, i), task, error))
            return blame(row, i, error);
    return true;
}

/* A last row called "Total" is no task if it adds up the others, give or take their rounding. */
static void drop_total(taskset *set)
{
    guint count = set->tasks->len;
    const task_spec *last = count > 2 ? taskset_at(set, count - 1) : NULL;
    if (last == NULL || !g_regex_match_simple("^(grand )?(totals?|sum):?$", last->name,
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return;
    int64_t rest = last->cycles[TASK_WCET];
    for (guint i = 0; i + 1 < count && rest >= -(int64_t)count; i++)
        rest -= taskset_at(set, i)->cycles[TASK_WCET];
    if (last->given[TASK_WCET] && ABS(rest) < count) {
        g_ptr_array_add(set->notes, g_strdup_printf("row '%s' is a sum, and no task", last->name));
        g_array_set_size(set->tasks, count - 1);
    }
}

bool taskset_table_read(taskset *set, const char *text, const taskset_options *options,
                        GError **error)
{
    if (!sheet_check_size(text, error))
        return false;
    g_autoptr(sheet) s = sheet_parse(text, is_header);
    if (s == NULL)
        s = sheet_parse(text, names_tasks);
    const sheet_row *rows = s != NULL ? &g_array_index(s->rows, sheet_row, 0) : NULL;
    if (rows == NULL || rows->cells->len > MAX_COLUMNS) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "no line is a header such as task,wcet,period (of at most %d columns)",
                    MAX_COLUMNS);
        return false;
    }
    g_autofree column *columns = g_new(column, rows->cells->len);
    reader r = {s, options, set, columns, rows->cells->len, {0}};
    if (!read_header(&r, rows, error))
        return false;
    for (const sheet_row *row = rows + 1; row < rows + s->rows->len; row++) {
        if (!sheet_is_remark(row) && !read_row(&r, row, error))
            return false;
    }
    drop_total(set);
    return true;
}
