/* SPDX-License-Identifier: Apache-2.0 */
/* A boot's raw samples: one row of CSV for each call, span and period. */
#include "host/results/samples.h"

#include "host/error.h"

#include <inttypes.h>
#include <libdeflate.h>

/* A spreadsheet would take these for the start of a formula, so a ' goes before them. */
#define GUARDED "=+-@\t'"

static uint32_t add_to_sum(uint32_t sum, const char *text)
{
    return libdeflate_crc32(sum, text, strlen(text));
}

void samples_write(FILE *out, const sample *s, uint32_t *sum)
{
    g_autoptr(GString) quoted = NULL;
    if (strpbrk(s->name, ",;\t\"\r\n") || strspn(s->name, GUARDED)) {
        quoted = g_string_new(s->name);
        g_strdelimit(quoted->str, "\r\n", ' ');
        g_string_replace(quoted, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend(quoted, strspn(s->name, GUARDED) ? "\"'" : "\""), '"');
    }
    g_autofree char *row = g_strdup_printf(
        "%" PRIu64 ",%" PRIu64 ",%s,%s,%" PRIu64 "\n", s->configuration, s->iteration,
        s->measured ? "measured" : "warmup", quoted ? quoted->str : s->name, s->cycles);
    fputs(row, out);
    *sum = add_to_sum(*sum, row);
}

/* Ends it with just a line feed, whatever has saved it since. */
static bool take_line(FILE *in, char **line, size_t *room)
{
    ssize_t length = getline(line, room, in);
    if (length > 0 && g_str_has_suffix(*line, "\r\n"))
        memcpy(*line + strlen(*line) - 2, "\n", 2);
    return length > 0;
}

static bool take_number(char **at, char separator, uint64_t *value)
{
    char *start = *at;
    *value = g_ascii_strtoull(start, at, 10);
    return *at != start && *(*at)++ == separator;
}

static bool parse_row(char *at, GString *name, sample *s)
{
    if (!take_number(&at, ',', &s->configuration) || !take_number(&at, ',', &s->iteration))
        return false;
    s->measured = g_str_has_prefix(at, "measured,");
    char *before = strchr(at, ','), *after = strrchr(at, ',');
    if (before == after)
        return false;
    g_string_append_len(g_string_truncate(name, 0), before + 1, after - before - 1);
    if (name->len > 2 && name->str[0] == '"') {
        g_string_erase(g_string_truncate(name, name->len - 1), 0, name->str[1] == '\'' ? 2 : 1);
        g_string_replace(name, "\"\"", "\"", 0);
    }
    s->name = name->str;
    at = after + 1;
    return take_number(&at, '\n', &s->cycles);
}

bool samples_each(const results *r, const json_t *configuration, const json_t *sweep_entry,
                  samples_sink *sink, void *context, GError **error)
{
    g_autofree char *path = results_boot_path(r, configuration, sweep_entry, SAMPLES_SUFFIX);
    FILE *in = fopen(path, "re");
    if (!in)
        return host_fail_errno(path, "read it", error);
    uint64_t wanted = (uint64_t)results_integer(configuration, "configuration");
    g_autoptr(GString) name = g_string_new(NULL);
    g_autofree char *line = NULL;
    size_t room = 0;
    uint32_t sum = 0;
    bool sound = take_line(in, &line, &room) && g_str_equal(line, SAMPLES_HEADER);
    for (sample s; sound && take_line(in, &line, &room);) {
        sound = parse_row(line, name, &s);
        if (!sound || s.configuration < wanted)
            continue;
        if (s.configuration > wanted)
            break;
        sum = add_to_sum(sum, line);
        sink(context, &s);
    }
    fclose(in);
    sound = sound && sum == results_integer(configuration, "samples_crc32");
    if (!sound)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is damaged or was edited; run the suite again with --resume", path);
    return sound;
}
