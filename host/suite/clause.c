/* SPDX-License-Identifier: Apache-2.0 */
/* The lines of a suite that judge a configuration or add to its results. */
#include "host/suite/clause.h"

#include "host/results/results.h"
#include "host/suite/fault.h"
#include "host/text.h"
#include "host/units.h"

#define BLANKS " \t"
#define PLAIN (G_REGEX_CASELESS | G_REGEX_RAW)

const char *const clause_attributes[CLAUSE_ATTRIBUTES] = {"sha1", "bytes", "lines"};

const char *clause_statistic(const char *name)
{
    const char *const *known = results_statistics;
    while (*known && g_ascii_strcasecmp(name, *known) != 0)
        known++;
    return *known;
}

/* Takes the name at `*at`, and the blanks after it. */
static char *take_name(const char **at)
{
    size_t length = strspn(*at, TEXT_NAME_CHARACTERS);
    char *name = g_strndup(*at, length);
    *at += length + strspn(*at + length, BLANKS);
    return name;
}

static bool find_kind(const char *text, clause_kind *kind)
{
    g_autofree char *word = take_name(&text);
    *kind = !g_ascii_strcasecmp(word, "metric")   ? CLAUSE_METRIC
            : !g_ascii_strcasecmp(word, "expect") ? CLAUSE_EXPECT
                                                  : CLAUSE_LIMIT;
    return *kind == CLAUSE_LIMIT ? *word && strspn(text, "(<>") : *text != '=';
}

bool clause_is_meant(const char *text)
{
    clause_kind kind;
    return find_kind(text, &kind);
}

static bool parse_limit(clause *c, const char *at, uint32_t clock_hz, GError **error)
{
    const char *statistic = clause_statistic(c->name);
    if (statistic)
        memcpy(c->name, statistic, strlen(statistic) + 1);
    const char *close = *at == '(' ? strchr(at, ')') : NULL;
    if (close) {
        c->subject = g_strstrip(g_strndup(at + 1, (size_t)(close - at - 1)));
        at = close + 1 + strspn(close + 1, BLANKS);
    }
    if (*at != '<' && *at != '>')
        return SUITE_FAULT(error, "write a limit like 'max <= 20us' or 'max(filter) <= 20us'");
    c->relation = g_strndup(at, at[1] == '=' ? 2 : 1);
    c->formula = g_strstrip(g_strdup(at + strlen(c->relation)));
    c->is_time =
        statistic && !g_str_equal(statistic, "samples") &&
        g_regex_match_simple("^[0-9.]+\\s*[a-z\\xc2\\xb5\\xce\\xbc]+$", c->formula, PLAIN, 0);
    return !c->is_time || units_parse_nanocycles(c->formula, clock_hz, &c->nanocycles, error);
}

static bool parse_metric(clause *c, const char *at, GError **error)
{
    if (!*c->name || g_ascii_isdigit(*c->name) || (*at && *at != '=') || c->condition)
        return SUITE_FAULT(error, "write 'metric NAME = FORMULA', or 'metric NAME' for one that "
                                  "the process hook prints");
    c->formula = *at ? g_strstrip(g_strdup(at + 1)) : NULL;
    return true;
}

static bool parse_expect(clause *c, const char *at, GError **error)
{
    if (!g_ascii_strcasecmp(c->name, "console"))
        memcpy(c->name, "console", sizeof "console");
    g_auto(GStrv) parts = g_regex_split_simple(",?\\s*\\b(sha1|bytes|lines)\\s*=", at, PLAIN, 0);
    if (!*c->name || !parts[0] || *parts[0] || !parts[1])
        return SUITE_FAULT(error,
                           "write 'expect console' or 'expect BUFFER', then any of sha1=HEX, "
                           "bytes=N and lines=N");
    for (char **part = parts + 1; *part; part += part[1] ? 2 : 1) {
        size_t i = 0;
        while (i + 1 < CLAUSE_ATTRIBUTES && g_ascii_strcasecmp(*part, clause_attributes[i]) != 0)
            i++;
        if (c->expected[i])
            return SUITE_FAULT(error, "%s is given twice; remove one", clause_attributes[i]);
        const char *value = part[1] ? g_strstrip(part[1]) : "";
        c->expected[i] = i == CLAUSE_SHA1 ? g_ascii_strdown(value, -1) : g_strdup(value);
    }
    const char *digest = c->expected[CLAUSE_SHA1];
    return !digest || g_regex_match_simple("^[0-9a-f]{40}$", digest, PLAIN, 0) ||
           SUITE_FAULT(error, "sha1 takes 40 hexadecimal digits, as sha1sum prints them");
}

clause *clause_parse(const char *text, unsigned line, uint32_t clock_hz, GError **error)
{
    g_autoptr(clause) c = g_new0(clause, 1);
    c->line = line;
    c->text = g_strchomp(g_strndup(text, strcspn(text, ";")));
    if (!g_utf8_validate(c->text, -1, NULL)) {
        (void)SUITE_FAULT(error, "the line is not UTF-8; save the file as UTF-8");
        return NULL;
    }
    find_kind(text, &c->kind);
    g_auto(GStrv) halves = g_regex_split_simple("\\swhen\\b", c->text, PLAIN, 0);
    c->condition = halves[1] ? g_strjoinv(" when", halves + 1) : NULL;
    const char *at = g_strchomp(halves[0]);
    if (c->kind != CLAUSE_LIMIT)
        g_free(take_name(&at));
    c->name = take_name(&at);
    bool parsed = c->kind == CLAUSE_LIMIT    ? parse_limit(c, at, clock_hz, error)
                  : c->kind == CLAUSE_METRIC ? parse_metric(c, at, error)
                                             : parse_expect(c, at, error);
    return parsed ? g_steal_pointer(&c) : NULL;
}

void clause_free(clause *c)
{
    if (!c)
        return;
    char *texts[] = {c->text, c->name, c->subject, c->relation, c->formula, c->condition};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (size_t i = 0; i < CLAUSE_ATTRIBUTES; i++)
        g_free(c->expected[i]);
    g_free(c);
}
