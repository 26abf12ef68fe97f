/* SPDX-License-Identifier: Apache-2.0 */
/* Reads an annotation file. */
#include "host/analysis/wcet/facts.h"

#include "host/error.h"
#include "host/text.h"

#define LIMIT_BYTES ((size_t)1 << 20)
#define MOST_LINE_BYTES 8192U
#define NUMBER "(\\d{1,12})"
#define PLACE "(\"[^\"]+\"|[^\\s\",]+)"

static void term_clear(void *term)
{
    g_free(((fact_term *)term)->place);
}

static void fact_free(void *data)
{
    fact *f = data;
    g_free(f->origin);
    g_array_unref(f->terms);
    g_free(f);
}

/* Matches at the start of the text and moves past the match. Returns the groups, or NULL. Groups
 * at the end that took no part are left out. */
static char **take(const char **text, const char *pattern)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, *text, 0, &match))
        return NULL;
    char **groups = g_match_info_fetch_all(match);
    *text += strlen(groups[0]);
    *text += strspn(*text, " \t");
    return groups;
}

static bool skip(const char **text, const char *pattern)
{
    g_auto(GStrv) groups = take(text, pattern);
    return groups != NULL;
}

static void add_term(fact *f, int64_t factor, const char *place, bool iterations)
{
    bool quoted = place != NULL && *place == '"';
    fact_term term = {factor, quoted ? g_strndup(place + 1, strlen(place) - 2) : g_strdup(place),
                      iterations};
    g_array_append_val(f->terms, term);
}

static bool take_place(fact *f, const char **text, const char *pattern)
{
    g_auto(GStrv) groups = take(text, pattern);
    if (groups != NULL)
        add_term(f, 1, groups[1], false);
    return groups != NULL;
}

bool facts_read_limits(const char *text, uint64_t *min, uint64_t *max)
{
    g_auto(GStrv) groups = take(&text, "\\s*(?:min\\s+" NUMBER "\\s+)?max\\s+" NUMBER "\\s*$");
    if (groups == NULL)
        return false;
    *min = g_ascii_strtoull(groups[1], NULL, 10);
    *max = g_ascii_strtoull(groups[2], NULL, 10);
    return *min <= *max;
}

static bool take_sum(fact *f, const char **text, int64_t side)
{
    for (int64_t sign = side; sign != 0;) {
        g_auto(GStrv) number = take(text, NUMBER "(?![\\w.:])\\s*(\\*?)");
        int64_t factor = sign * (number != NULL ? g_ascii_strtoll(number[1], NULL, 10) : 1);
        g_auto(GStrv) loop = NULL;
        g_auto(GStrv) place = NULL;
        if (number != NULL && *number[2] == '\0')
            add_term(f, factor, NULL, false);
        else if ((loop = take(text, "loop\\s*\\(\\s*(\"[^\"]+\"|[^\\s\")]+)\\s*\\)")) != NULL)
            add_term(f, factor, loop[1], true);
        else if ((place = take(text, "(\"[^\"]+\"|[^\\s\"<>=+*]+)")) != NULL)
            add_term(f, factor, place[1], false);
        else
            return false;
        sign = skip(text, "\\+") ? side : skip(text, "-") ? -side : 0;
    }
    return true;
}

static fact *add_fact(facts *all, const char *origin, fact_kind kind)
{
    fact *f = g_new0(fact, 1);
    *f = (fact){.kind = kind,
                .origin = g_strdup(origin),
                .terms = g_array_new(FALSE, FALSE, sizeof(fact_term))};
    g_array_set_clear_func(f->terms, term_clear);
    g_ptr_array_add(all, f);
    return f;
}

/* An equation makes two facts. */
static bool read_flow(facts *all, fact *f, const char *text)
{
    g_auto(GStrv) relation = take_sum(f, &text, 1) ? take(&text, "<=|>=|==?") : NULL;
    if (relation == NULL || !take_sum(f, &text, -1) || *text != '\0')
        return false;
    fact *reverse = *relation[0] == '=' ? add_fact(all, f->origin, FACT_FLOW) : NULL;
    bool any_place = false;
    for (guint i = 0; i < f->terms->len; i++) {
        fact_term *term = &g_array_index(f->terms, fact_term, i);
        any_place = any_place || term->place != NULL;
        if (reverse != NULL)
            add_term(reverse, -term->factor, term->place, term->iterations);
        if (*relation[0] == '>')
            term->factor = -term->factor;
    }
    return any_place;
}

static bool read_rest(facts *all, fact *f, const char *text)
{
    if (f->kind == FACT_FLOW)
        return read_flow(all, f, text);
    if (f->kind == FACT_EXCLUDE)
        return take_place(f, &text, "(\"[^\"]+\"|(?:(?!->)[^\\s\"])+)") &&
               (!skip(&text, "->") || take_place(f, &text, PLACE)) && *text == '\0';
    if (!take_place(f, &text, PLACE))
        return false;
    if (f->kind != FACT_TARGETS)
        return facts_read_limits(text, &f->min, &f->max);
    while (take_place(f, &text, "(?:,|->)?\\s*" PLACE))
        continue;
    return f->terms->len > 1 && *text == '\0';
}

static bool read_line(facts *all, const char *origin, const char *text, GError **error)
{
    static const struct {
        const char *keyword, *form;
    } kinds[] = {
        [FACT_LOOP] = {"loop\\s", "loop FILE:LINE [min A] max B, with A at most B"},
        [FACT_RECURSION] = {"recursion\\s", "recursion FUNCTION max CALLS"},
        [FACT_EXCLUDE] = {"exclude\\s", "exclude PLACE, or exclude PLACE -> PLACE"},
        [FACT_TARGETS] = {"targets\\s", "targets PLACE -> TARGET, TARGET..."},
        [FACT_FLOW] = {"flow\\s", "flow SUM <= SUM, as in: flow 3 * a.c:12 <= loop(a.c:9) + 1"},
    };
    if (strlen(text) > MOST_LINE_BYTES) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the line is over the limit of %u bytes", origin, MOST_LINE_BYTES);
        return false;
    }
    const char *form = "loop, recursion, exclude, targets or flow, and what it declares";
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        if (!skip(&text, kinds[k].keyword))
            continue;
        if (read_rest(all, add_fact(all, origin, (fact_kind)k), text))
            return true;
        form = kinds[k].form;
        break;
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s: expected %s", origin, form);
    return false;
}

facts *facts_load(const char *path, GError **error)
{
    g_autofree char *text = text_load(path, LIMIT_BYTES, error);
    if (text == NULL)
        return NULL;
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(fact_free);
    char *cursor = text;
    size_t number = 1;
    for (char *line; (line = text_next_line(&cursor)) != NULL; number++) {
        line[strcspn(line, "#")] = '\0';
        g_autofree char *origin = g_strdup_printf("%s:%zu", path, number);
        if (*g_strstrip(line) != '\0' && !read_line(all, origin, line, error))
            return NULL;
    }
    return g_steal_pointer(&all);
}
