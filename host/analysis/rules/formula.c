/* SPDX-License-Identifier: Apache-2.0 */
/* Formulas: their parser, and what their shape says about them. */
#include "host/analysis/rules/formula.h"

static const struct {
    const char *word;
    event_kind event;
    rule_name_kind name;
} event_words[] = {
    {"enter", EVENT_ENTER, RULE_NAME_FUNCTION},
    {"exit", EVENT_EXIT, RULE_NAME_FUNCTION},
    {"hit", EVENT_HIT, RULE_NAME_LINE},
    {"read", EVENT_READ, RULE_NAME_READ},
    {"write", EVENT_WRITE, RULE_NAME_WRITTEN},
    {"interrupt", EVENT_INTERRUPT, RULE_NAME_INTERRUPT},
    {"resume", EVENT_RESUME, RULE_NAME_INTERRUPT},
    {"switch", EVENT_SWITCH, RULE_NAME_TASK},
    {"release", EVENT_RELEASE, RULE_NAME_TASK},
    {"complete", EVENT_COMPLETE, RULE_NAME_TASK},
    {"block", EVENT_BLOCK, RULE_NAME_TASK},
    {"unblock", EVENT_UNBLOCK, RULE_NAME_TASK},
};

const char *formula_event_word(event_kind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(event_words); i++)
        if (event_words[i].event == kind)
            return event_words[i].word;
    return NULL;
}

/* Whether it has this value at every moment that is no event. */
static bool rests_at(const formula *f, bool value)
{
    switch (f->kind) {
    case FORMULA_TRUE:
        return value;
    case FORMULA_EVENT:
        return !value;
    case FORMULA_NOT:
        return rests_at(f->left, !value);
    case FORMULA_AND:
    case FORMULA_OR:
    case FORMULA_IMPLIES: {
        bool left = rests_at(f->left, value != (f->kind == FORMULA_IMPLIES));
        bool right = rests_at(f->right, value);
        return value == (f->kind == FORMULA_AND) ? left && right : left || right;
    }
    default:
        return false;
    }
}

bool formula_is_event(const formula *f)
{
    return rests_at(f, false);
}

bool formula_holds_between_events(const formula *f)
{
    return rests_at(f, true);
}

formula *formula_new(scanner *s, formula_kind kind, const formula *left, const formula *right)
{
    if (++s->nodes > RULES_MAX_NODES)
        scan_fail(s, s->at, "this rule has more than %d terms and operators; split it",
                  RULES_MAX_NODES);
    formula *f = g_new0(formula, 1);
    *f = (formula){.kind = kind, .left = left, .right = right, .window = {0, RULES_FOREVER}};
    g_ptr_array_add(s->set->formulas, f);
    return f;
}

static bool at_operator(const scanner *s)
{
    static const char *const words[] = {"and", "or", "since", "within", "before"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        scanner ahead = *s;
        if (scan_word(&ahead, words[i]))
            return true;
    }
    return false;
}

const rule_name *formula_parse_name(scanner *s, rule_name_kind kind)
{
    bool optional = kind == RULE_NAME_INTERRUPT;
    scanner before = *s;
    bool absent = optional && at_operator(s);
    rule_name *name = scan_name(s, kind);
    if (absent) {
        g_clear_pointer(&name->text, g_free);
        s->at = before.at;
    }
    if (name->text == NULL && !optional)
        scan_expected(s, "a name");
    return name;
}

/* A side of a comparison: a name, or else a number. */
typedef struct {
    rule_name *name;
    long double number;
} operand;

static operand parse_operand(scanner *s, const char *what)
{
    operand o = {0};
    if (scan_number(s, &o.number))
        return o;
    if (scan_word(s, "true"))
        return (operand){.number = 1};
    if (scan_word(s, "false"))
        return (operand){.number = 0};
    o.name = scan_name(s, RULE_NAME_VALUE);
    if (o.name->text == NULL)
        scan_expected(s, what);
    return o;
}

static const formula *compare(scanner *s, const char *place, operand a, unsigned relation,
                              operand b)
{
    formula *f = formula_new(s, FORMULA_COMPARE, NULL, NULL);
    f->name = a.name != NULL ? a.name : b.name;
    f->other = a.name != NULL ? b.name : NULL;
    f->number = a.name != NULL ? b.number : a.number;
    f->relation = a.name != NULL ? relation : scan_mirror(relation);
    if (f->name == NULL)
        scan_fail(s, place, "this compares two numbers; one side must be a variable");
    if (f->other != NULL) {
        a.name->peer = b.name;
        b.name->peer = a.name;
    }
    return f;
}

static const formula *parse_comparison(scanner *s)
{
    const char *place = s->at;
    operand left = parse_operand(s, "an event such as 'enter main', or a comparison");
    const formula *chain = NULL;
    for (unsigned relation = 0; scan_relation(s, &relation);) {
        operand right = parse_operand(s, "a number or a variable");
        const formula *link = compare(s, place, left, relation, right);
        chain = chain != NULL ? formula_new(s, FORMULA_AND, chain, link) : link;
        left = right;
    }
    if (chain != NULL)
        return chain;
    if (*s->at == '(')
        scan_fail(s, place,
                  "a time (elapsed, exec, response or period) is bounded in a rule of its own, "
                  "as in 'exec(control) <= 800us'");
    else if (left.name != NULL)
        scan_fail(s, place,
                  "'%s' is no event and no comparison; write enter, exit, hit, read or write "
                  "before a name, or compare it, as in 'x != 0'",
                  left.name->text);
    scan_expected(s, "a comparison such as <=");
    return formula_new(s, FORMULA_TRUE, NULL, NULL);
}

static const formula *parse_atom(scanner *s)
{
    for (size_t i = 0; i < G_N_ELEMENTS(event_words); i++) {
        if (!scan_word(s, event_words[i].word))
            continue;
        if (event_words[i].name == RULE_NAME_TASK)
            scan_word(s, "task");
        formula *f = formula_new(s, FORMULA_EVENT, NULL, NULL);
        f->event = event_words[i].event;
        f->name = formula_parse_name(s, event_words[i].name);
        return f;
    }
    if (scan_word(s, "true"))
        return formula_new(s, FORMULA_TRUE, NULL, NULL);
    if (scan_word(s, "false"))
        return formula_new(s, FORMULA_NOT, formula_new(s, FORMULA_TRUE, NULL, NULL), NULL);
    return parse_comparison(s);
}

static formula *parse_bounds(scanner *s, formula_kind kind)
{
    formula *f = formula_new(s, kind, NULL, NULL);
    const char *place = s->at;
    if (!scan_sign(s, "["))
        return f;
    __int128 low = scan_time(s);
    if (!scan_sign(s, ".."))
        scan_need_sign(s, ",");
    __int128 high = *s->at == ']' || scan_word(s, "inf") ? SCAN_NO_END : scan_time(s);
    scan_need_sign(s, "]");
    f->window = scan_window(s, place, low, high);
    return f;
}

static const formula *parse_unary(scanner *s);

/* Every recursion of the parser comes through here. */
static const formula *descend(scanner *s, const formula *(*parse)(scanner *))
{
    if (s->nesting == RULES_MAX_NESTING) {
        scan_fail(s, s->at, "this is nested more than %d deep; simplify it", RULES_MAX_NESTING);
        return formula_new(s, FORMULA_TRUE, NULL, NULL);
    }
    s->nesting++;
    const formula *f = parse(s);
    s->nesting--;
    return f;
}

static const formula *parse_unary(scanner *s)
{
    formula *f = NULL;
    if (scan_sign(s, "(")) {
        const formula *inner = descend(s, formula_parse);
        scan_need_sign(s, ")");
        return inner;
    }
    if (scan_word(s, "not") || scan_sign(s, "!"))
        f = formula_new(s, FORMULA_NOT, NULL, NULL);
    else if (scan_word(s, "previous"))
        f = parse_bounds(s, FORMULA_PREVIOUS);
    else if (scan_word(s, "once"))
        f = parse_bounds(s, FORMULA_ONCE);
    else if (scan_word(s, "historically"))
        f = parse_bounds(s, FORMULA_HISTORICALLY);
    else
        return parse_atom(s);
    f->left = descend(s, parse_unary);
    return f;
}

static const formula *parse_since(scanner *s)
{
    const formula *left = parse_unary(s);
    if (!scan_word(s, "since"))
        return left;
    formula *f = parse_bounds(s, FORMULA_SINCE);
    f->left = left;
    f->right = parse_unary(s);
    const char *place = s->at;
    if (scan_word(s, "since"))
        scan_fail(s, place, "one 'since' follows another; group them with parentheses");
    return f;
}

static const formula *parse_and(scanner *s)
{
    const formula *f = parse_since(s);
    while (scan_word(s, "and") || scan_sign(s, "&&"))
        f = formula_new(s, FORMULA_AND, f, parse_since(s));
    return f;
}

const formula *formula_parse(scanner *s)
{
    const formula *f = parse_and(s);
    while (scan_word(s, "or") || scan_sign(s, "||"))
        f = formula_new(s, FORMULA_OR, f, parse_and(s));
    if (scan_sign(s, "->") || scan_sign(s, "\u2192"))
        f = formula_new(s, FORMULA_IMPLIES, f, descend(s, formula_parse));
    return f;
}
