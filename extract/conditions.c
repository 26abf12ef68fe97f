/* SPDX-License-Identifier: Apache-2.0 */
#include "extract/conditions.h"

#define DEEPEST 16

typedef struct {
    guint first, end;
} span;

static bool is_wrapped(const tokens *t, span s)
{
    return s.first < s.end && tokens_is(t, s.first, "(") && t->at[s.first].partner == s.end - 1;
}

/* The first && or || outside parentheses, by its character; or the end. */
static guint find(const tokens *t, span s, char sign)
{
    guint i = s.first;
    while (i < s.end && !(*t->at[i].text == sign && t->at[i].text[1] == sign))
        i = tokens_past(t, i);
    return MIN(i, s.end);
}

/* The character of the operator that binds last, if it is && or ||; or else 0. */
static char connective(const tokens *t, span s)
{
    for (guint i = s.first; i < s.end; i = tokens_past(t, i))
        if (tokens_is(t, i, "?") || tokens_is(t, i, ","))
            return '\0';
    return find(t, s, '|') < s.end ? '|' : find(t, s, '&') < s.end ? '&' : '\0';
}

static conditions_branches branches_of(const tokens *t, span s, int depth)
{
    conditions_branches all = {1, {1, 1}};
    if (depth > DEEPEST)
        return all;
    if (is_wrapped(t, s))
        return branches_of(t, (span){s.first + 1, s.end - 1}, depth + 1);
    if (tokens_is(t, s.first, "!") && is_wrapped(t, (span){s.first + 1, s.end})) {
        all = branches_of(t, (span){s.first + 1, s.end}, depth + 1);
        return (conditions_branches){all.count, {all.exits[1], all.exits[0]}};
    }
    char sign = connective(t, s);
    if (!sign)
        return all;
    all = (conditions_branches){0};
    guint early = sign == '&'; /* The exit that each operand has. The other is the last one's. */
    for (guint end = 0; s.first < s.end; s.first = end + 2) {
        end = find(t, s, sign);
        conditions_branches one = branches_of(t, (span){s.first, end}, depth + 1);
        all.count += one.count;
        all.exits[early] += one.exits[early];
        all.exits[!early] = one.exits[!early];
    }
    return all;
}

conditions_branches conditions_branches_of(const tokens *t, guint first, guint end)
{
    return branches_of(t, (span){first, end}, 0);
}

static bool read_number(const tokens *t, span s, uint64_t *value)
{
    s = is_wrapped(t, s) ? (span){s.first + 1, s.end - 1} : s;
    const token *at = &t->at[s.first];
    if (s.first + 1 != s.end || !g_ascii_isdigit(*at->text))
        return false;
    char *rest = NULL;
    *value = g_ascii_strtoull(at->text, &rest, 0);
    return rest + strspn(rest, "uUlL") == at->text + at->length && *value <= INT64_MAX;
}

/* Of uint64_t: what a name may stand for in a directive; NULL unless all of that is numbers. The
 * record does not tell where a macro held, so the first is the 0 of one that is not defined. */
static GArray *values_of(const include_set *set, const token *name)
{
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(token));
    includes_definitions(set, name, definitions);
    /* No record lists such as __has_include. */
    if (definitions->len == 0 && (g_str_has_prefix(name->text, "__") || tokens_among(name, "true")))
        return NULL;
    g_autoptr(GArray) values = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(values, definitions->len + 1);
    for (guint i = 0; i < definitions->len; i++) {
        g_autofree char *text = includes_definition_text(&ITEMS(definitions, token)[i]);
        g_auto(tokens) t = tokens_read(text, false);
        if (!read_number(&t, (span){1, t.last}, &ITEMS(values, uint64_t)[i + 1]))
            return NULL;
    }
    return g_steal_pointer(&values);
}

static bool is_undefined(const include_set *set, const tokens *t, span s)
{
    s = is_wrapped(t, s) ? (span){s.first + 1, s.end - 1} : s;
    g_autoptr(GArray) values =
        s.first + 1 == s.end && tokens_is_name(t, s.first) ? values_of(set, &t->at[s.first]) : NULL;
    return values && values->len == 1;
}

/* For a name alone, or one that is compared with a number. */
static bool comparison_fails(const include_set *set, const tokens *t, span s)
{
    if (s.first >= s.end || !tokens_is_name(t, s.first))
        return false;
    bool is_alone = s.first + 1 == s.end;
    const char *sign = is_alone ? "!=" : t->at[s.first + 1].text;
    bool is_long = sign[1] == '=';
    uint64_t bound = 0;
    if (!is_alone && !(s.first + 2 + is_long < s.end && strchr(is_long ? "<>=!" : "<>", *sign) &&
                       read_number(t, (span){s.first + 2 + is_long, s.end}, &bound)))
        return false;
    g_autoptr(GArray) values = values_of(set, &t->at[s.first]);
    for (guint i = 0; values && i < values->len; i++) {
        uint64_t value = ITEMS(values, uint64_t)[i];
        if (value == bound ? is_long && *sign != '!'
                           : *sign == '!' || *sign == (value < bound ? '<' : '>'))
            return false;
    }
    return values != NULL;
}

static bool fails(const include_set *set, const tokens *t, span s, int depth)
{
    if (depth > DEEPEST)
        return false;
    if (is_wrapped(t, s))
        return fails(set, t, (span){s.first + 1, s.end - 1}, depth + 1);
    char sign = connective(t, s);
    if (!sign)
        return tokens_is(t, s.first, "defined") ? is_undefined(set, t, (span){s.first + 1, s.end})
                                                : comparison_fails(set, t, s);
    for (guint end = 0; s.first < s.end; s.first = end + 2) {
        end = find(t, s, sign);
        if (fails(set, t, (span){s.first, end}, depth + 1) == (sign == '&'))
            return sign == '&';
    }
    return sign == '|';
}

/* A macro that is no number may bring an operator that binds later than those in sight. */
static bool has_only_numbers(const include_set *set, const tokens *t)
{
    for (guint i = 1; i < t->last; i++) {
        if (tokens_is(t, i, "defined")) {
            i = tokens_past(t, i + 1) - 1;
        } else if (tokens_is_name(t, i)) {
            g_autoptr(GArray) values = values_of(set, &t->at[i]);
            if (!values || tokens_among(&t->at[i], "or"))
                return false;
        }
    }
    return true;
}

bool conditions_failed(const include_set *set, const token *directive)
{
    if (!set->recorded)
        return false;
    g_autofree char *text = includes_definition_text(directive);
    g_auto(tokens) t = tokens_read(text + 1, false);
    span condition = {1, t.last};
    if (tokens_is(&t, 0, "ifdef"))
        return is_undefined(set, &t, condition);
    return tokens_is(&t, 0, "if") && has_only_numbers(set, &t) && fails(set, &t, condition, 0);
}
