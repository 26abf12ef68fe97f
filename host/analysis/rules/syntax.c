/* SPDX-License-Identifier: Apache-2.0 */
/* The lines of a rule file, and the forms of its rules. */
#include "host/analysis/rules/formula.h"
#include "host/error.h"
#include "host/text.h"

#include <math.h>

#define MAX_FILE_BYTES (16 << 20)

/* A quota whose base may stand further down. */
typedef struct {
    rule *quota;
    char *base;
    unsigned column;
} reference;

typedef struct {
    scanner s;
    GHashTable *by_name;
    GArray *references;
} parser;

static rule *add_rule(scanner *s)
{
    rule *r = g_new0(rule, 1);
    *r = (rule){.line = s->line_number, .index = s->set->rules->len};
    g_ptr_array_add(s->set->rules, r);
    return r;
}

static char *take_label(scanner *s)
{
    const char *start = s->at, *end = start;
    while (g_unichar_isalnum(g_utf8_get_char(end)) || (*end != '\0' && strchr("_-.", *end)))
        end = g_utf8_next_char(end);
    scan_move(s, end);
    return g_strndup(start, (size_t)(end - start));
}

static void narrow(scanner *s, const char *place, unsigned relation, __int128 time,
                   __int128 bounds[2])
{
    if (relation & RULE_UNORDERED)
        scan_fail(s, place, "a time is bounded with <, <=, >, >= or =");
    __int128 slack = (relation & RULE_EQUAL) ? 0 : -1;
    if (relation == RULE_EQUAL &&
        (scan_sign(s, "+-") || scan_sign(s, "+/-") || scan_sign(s, "\u00b1")))
        slack = scan_time(s);
    if (!(relation & RULE_LESS))
        bounds[0] = MAX(bounds[0], time - slack);
    if (!(relation & RULE_GREATER))
        bounds[1] = MIN(bounds[1], time + slack);
}

static bool take_measure(scanner *s, rule_form *form)
{
    static const char *const words[] = {[RULE_ELAPSED] = "elapsed",
                                        [RULE_EXEC] = "exec",
                                        [RULE_JOB] = "response",
                                        [RULE_PERIOD] = "period"};
    const char *start = s->at;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        *form = (rule_form)i;
        if (scan_word(s, words[i]) && scan_sign(s, "("))
            return true;
        s->at = start;
    }
    return false;
}

static void parse_subject(scanner *s, rule *r)
{
    const char *place = s->at;
    if (r->form == RULE_PERIOD) {
        r->trigger = formula_parse(s);
        return;
    }
    rule_name_kind kind = r->form == RULE_ELAPSED ? RULE_NAME_TIMED : RULE_NAME_FUNCTION;
    if (scan_word(s, "task") && *s->at != ')') {
        kind = RULE_NAME_TASK;
    } else {
        s->at = place;
        kind = scan_word(s, "interrupt") ? RULE_NAME_INTERRUPT : kind;
    }
    if (r->form == RULE_JOB && kind != RULE_NAME_TASK)
        scan_fail(s, place, "only a task has a response time; write response(task NAME)");
    if (r->form == RULE_EXEC && kind == RULE_NAME_INTERRUPT)
        scan_fail(s, place, "write elapsed(interrupt NAME), or exec() of its handler");
    if (r->form == RULE_ELAPSED && kind == RULE_NAME_TASK)
        r->form = RULE_JOB;
    r->subject = formula_parse_name(s, kind);
}

/* [TIME <=] MEASURE(SUBJECT) [<= TIME]. Takes nothing if that is not what stands here. */
static bool parse_bound(scanner *s, rule *r)
{
    const char *place = s->at;
    __int128 bounds[2] = {0, SCAN_NO_END};
    unsigned relation = 0;
    scanner ahead = *s;
    __int128 time = g_ascii_isdigit(*s->at) ? scan_time(&ahead) : 0;
    bool leading = ahead.at != place && scan_relation(&ahead, &relation);
    bool found = (leading || ahead.at == place) && take_measure(&ahead, &r->form);
    if (s->error == NULL)
        g_clear_error(&ahead.error);
    if (!found)
        return false;
    s->at = ahead.at;
    parse_subject(s, r);
    scan_need_sign(s, ")");
    if (leading)
        narrow(s, place, scan_mirror(relation), time, bounds);
    place = s->at;
    if (scan_relation(s, &relation))
        narrow(s, place, relation, scan_time(s), bounds);
    else if (!leading)
        scan_expected(s, "a bound, such as '<= 800us' or '= 1ms +- 20us'");
    r->window = scan_window(s, place, bounds[0], bounds[1]);
    return true;
}

/* The one variable that `f` holds between numbers, or NULL. */
static const rule_name *range_of(const formula *f)
{
    if (f->kind == FORMULA_COMPARE)
        return f->other == NULL && !(f->relation & RULE_UNORDERED) ? f->name : NULL;
    const rule_name *left = f->kind == FORMULA_AND ? range_of(f->left) : NULL;
    const rule_name *right = left != NULL ? range_of(f->right) : NULL;
    return right != NULL && g_str_equal(left->text, right->text) ? left : NULL;
}

static void parse_never(scanner *s, rule *r)
{
    const formula *banned = formula_parse(s);
    if (scan_word(s, "before")) {
        r->form = RULE_ORDER;
        r->trigger = banned;
        r->claim = formula_new(s, FORMULA_ONCE, formula_parse(s), NULL);
    } else {
        r->form = RULE_ALWAYS;
        r->claim = formula_new(s, FORMULA_NOT, banned, NULL);
    }
}

static void parse_plain(scanner *s, rule *r)
{
    if (scan_word(s, "never")) {
        parse_never(s, r);
        return;
    }
    scan_word(s, "always");
    if (parse_bound(s, r))
        return;
    const formula *f = formula_parse(s);
    if (s->error != NULL)
        return;
    if (f->kind != FORMULA_IMPLIES) {
        r->claim = f;
        r->subject = range_of(f);
        r->form = r->subject != NULL ? RULE_RANGE : RULE_ALWAYS;
        return;
    }
    r->trigger = f->left;
    r->claim = f->right;
    r->form = scan_word(s, "within") ? RULE_RESPONSE : RULE_IMPLIES;
    if (r->form == RULE_RESPONSE) {
        const char *place = s->at;
        __int128 first = scan_time(s);
        bool both = scan_sign(s, "..");
        r->window = scan_window(s, place, both ? first : 0, both ? scan_time(s) : first);
    }
}

static uint32_t parse_count(scanner *s)
{
    const char *place = s->at;
    long double count = 0;
    if (!scan_number(s, &count))
        scan_expected(s, "a count");
    else if (count < 0 || count > RULES_MAX_QUOTA || count != floorl(count))
        scan_fail(s, place, "a count is a whole number up to %d", RULES_MAX_QUOTA);
    return s->error == NULL ? (uint32_t)count : 0;
}

static char *text_since(const scanner *s, const char *start)
{
    return g_strchomp(g_strndup(start, (size_t)(s->at - start)));
}

static void parse_quota(parser *p, rule *r)
{
    scanner *s = &p->s;
    r->form = RULE_QUOTA;
    scan_need_word(s, "most");
    const char *place = s->at;
    r->most = parse_count(s);
    scan_need_word(s, "of");
    r->among = parse_count(s);
    if (r->most >= r->among)
        scan_fail(s, place, "this could never fail; the first count must be below the second");
    if (scan_sign(s, "(")) {
        rule *base = add_rule(s);
        place = s->at;
        parse_plain(s, base);
        base->text = text_since(s, place);
        r->base = base;
        scan_need_sign(s, ")");
    } else {
        reference later = {.quota = r, .column = scan_column(s, s->at)};
        later.base = take_label(s);
        g_array_append_val(p->references, later);
    }
    if (!scan_word(s, "fails"))
        scan_need_word(s, "fail");
}

static void parse_line(parser *p)
{
    scanner *s = &p->s;
    const char *place = s->at;
    rule *r = add_rule(s);
    r->name = take_label(s);
    if (g_ascii_strcasecmp(r->name, "optional") == 0 && *s->at != ':') {
        r->optional = true;
        g_free(r->name);
        r->name = take_label(s);
    }
    const rule *twin = g_hash_table_lookup(p->by_name, r->name);
    if (*r->name == '\0' || !scan_sign(s, ":"))
        scan_fail(s, s->at,
                  "write 'NAME: RULE', with a name of letters, digits and _ - . ; a comment "
                  "starts with #");
    else if (twin != NULL)
        scan_fail(s, place, "line %u has a rule '%s' too; rename one", twin->line, r->name);
    else if (g_hash_table_size(p->by_name) == RULES_MAX_RULES)
        scan_fail(s, place, "more than %d rules; split the file", RULES_MAX_RULES);
    g_hash_table_insert(p->by_name, r->name, r);
    place = s->at;
    if (scan_word(s, "at"))
        parse_quota(p, r);
    else
        parse_plain(s, r);
    r->text = text_since(s, place);
    if (!scan_at_end(s))
        scan_expected(s, "the end of the rule");
}

static void link_quotas(parser *p)
{
    for (guint i = 0; i < p->references->len; i++) {
        const reference *later = &g_array_index(p->references, reference, i);
        const rule *base = g_hash_table_lookup(p->by_name, later->base);
        rule_name place = {.line = later->quota->line, .column = later->column};
        later->quota->base = base;
        if (p->s.error == NULL && (base == NULL || base->form == RULE_QUOTA))
            rule_set_refuse(p->s.set, &place, &p->s.error,
                            base == NULL ? "no rule is called '%s'"
                                         : "'%s' counts failures itself; name the rule beneath it",
                            later->base);
        g_free(later->base);
    }
}

static void rule_free(void *pointer)
{
    rule *r = pointer;
    g_free(r->name);
    g_free(r->text);
    g_free(r);
}

static void name_free(void *pointer)
{
    rule_name *name = pointer;
    g_free(name->text);
    g_free(name);
}

rule_set *rule_set_parse(const char *text, const char *path, uint64_t clock_hz, GError **error)
{
    g_autoptr(rule_set) set = g_new(rule_set, 1);
    *set = (rule_set){g_strdup(path), clock_hz, g_ptr_array_new_with_free_func(rule_free),
                      g_ptr_array_new_with_free_func(name_free),
                      g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(reference));
    parser p = {.by_name = by_name, .references = references};
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *rest = valid;
    for (unsigned number = 1; rest != NULL && *rest != '\0' && p.s.error == NULL; number++) {
        p.s = (scanner){.set = set, .line_number = number, .indent = (unsigned)strspn(rest, " \t")};
        p.s.line = text_next_line(&rest);
        scan_move(&p.s, p.s.line);
        if (!scan_at_end(&p.s))
            parse_line(&p);
    }
    link_quotas(&p);
    if (set->rules->len == 0)
        rule_set_refuse(set, &(rule_name){.line = 1, .column = 1}, &p.s.error,
                        "there is no rule here; write one like 'budget: exec(main) <= 1ms'");
    if (p.s.error == NULL)
        return g_steal_pointer(&set);
    g_propagate_error(error, p.s.error);
    return NULL;
}

rule_set *rule_set_load(const char *path, uint64_t clock_hz, GError **error)
{
    g_autofree char *text = text_load(path, MAX_FILE_BYTES, error);
    return text != NULL ? rule_set_parse(text, path, clock_hz, error) : NULL;
}

void rule_set_free(rule_set *set)
{
    if (set == NULL)
        return;
    g_ptr_array_unref(set->rules);
    g_ptr_array_unref(set->names);
    g_ptr_array_unref(set->formulas);
    g_free(set->path);
    g_free(set);
}

bool rule_set_refuse(const rule_set *set, const rule_name *name, GError **error, const char *format,
                     ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s:%u:%u: %s", set->path, name->line,
                name->column, text);
    return false;
}
