/* SPDX-License-Identifier: Apache-2.0 */
/* Random rules, and their meaning straight from the definitions. */
#include "tests/rules/naive.h"

#include "tests/rules/synthetic.h"

#define MAX_TERMS 64
#define MAX_MOMENTS (1 + NAIVE_MAX_CYCLES + NAIVE_MAX_EVENTS)
#define NO_END 1000

typedef enum {
    ENTER,
    WRITE,
    AT_MOST,
    EQUAL,
    BELOW_OTHER,
    NOT,
    PREVIOUS,
    ONCE,
    HISTORICALLY,
    AND,
    OR,
    IMPLIES,
    SINCE,
    OPERATORS
} term_kind;

typedef enum {
    ALWAYS,
    NEVER_BEFORE,
    WHENEVER,
    WITHIN,
    PERIOD,
    FORMS
} rule_shape;

typedef struct {
    term_kind kind;
    int left, right, object, number, low, high;
} term;

struct naive_rule {
    rule_shape shape;
    term terms[MAX_TERMS]; /* Operands first. */
    int count, trigger, claim, low, high;
    bool named[NAIVE_OBJECTS];
};

typedef struct {
    int cycle;
    int object; /* -1 if it is no event. */
    int values[NAIVE_OBJECTS];
    bool holds[MAX_TERMS];
} moment;

static void random_atom(naive_rule *r, term *t, GRand *random, GString *text)
{
    t->object = t->kind == ENTER ? g_rand_int_range(random, 0, NAIVE_FUNCTIONS)
                                 : g_rand_int_range(random, NAIVE_FUNCTIONS, NAIVE_OBJECTS);
    t->number = g_rand_int_range(random, -1, 3);
    r->named[t->object] = true;
    if (t->kind == ENTER || t->kind == WRITE) {
        g_string_append_printf(text, t->kind == ENTER ? "enter f%d" : "write v%d", t->object);
    } else if (t->kind == AT_MOST) {
        g_string_append_printf(text, "%d >= v%d", t->number, t->object);
    } else if (t->kind == EQUAL) {
        g_string_append_printf(text, "v%d == %d", t->object, t->number);
    } else {
        g_string_append(text, "v3 < v4");
        r->named[3] = r->named[4] = true;
    }
}

static int random_term(naive_rule *r, GRand *random, int depth, GString *text)
{
    static const char *const words[] = {[NOT] = "not",    [PREVIOUS] = "previous",
                                        [ONCE] = "once",  [HISTORICALLY] = "historically",
                                        [AND] = "and",    [OR] = "or",
                                        [IMPLIES] = "->", [SINCE] = "since"};
    int pick =
        g_rand_int_range(random, depth > 0 ? BELOW_OTHER : -3, depth > 0 ? OPERATORS + 1 : NOT);
    term t = {.kind = (term_kind)CLAMP(pick, ENTER, SINCE), .high = NO_END};
    g_string_append_c(text, '(');
    if (t.kind < NOT) {
        random_atom(r, &t, random, text);
    } else {
        if (t.kind >= AND)
            t.left = random_term(r, random, g_rand_int_range(random, 0, depth), text);
        g_string_append_printf(text, " %s", words[t.kind]);
        if ((t.kind == SINCE || (t.kind > NOT && t.kind < AND)) && g_rand_int_range(random, 0, 4)) {
            t.low = MAX(0, g_rand_int_range(random, 0, 9) * g_rand_int_range(random, 0, 2));
            if (g_rand_int_range(random, 0, 5))
                t.high = t.low + g_rand_int_range(random, 0, 9);
            g_string_append_printf(text, t.high == NO_END ? "[%d,inf]" : "[%d,%d]", t.low, t.high);
        }
        t.right = random_term(r, random, depth - 1, text);
    }
    g_string_append_c(text, ')');
    r->terms[r->count] = t;
    return r->count++;
}

naive_rule *naive_random(GRand *random, GString *text)
{
    static const char *const starts[FORMS] = {"always not not ", "never ", "", "", "period("};
    naive_rule *r = g_new0(naive_rule, 1);
    r->shape = (rule_shape)g_rand_int_range(random, 0, FORMS);
    r->low = g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, 4);
    r->high = r->low + g_rand_int_range(random, 0, 16);
    if (r->shape == ALWAYS && g_rand_int_range(random, 0, 5) == 0) {
        term *t = r->terms;
        t[0] = (term){.kind = AT_MOST, .object = 3, .number = g_rand_int_range(random, -2, 1)};
        t[1] = (term){.kind = NOT, .right = 0};
        t[2] = (term){.kind = AT_MOST, .object = 3, .number = g_rand_int_range(random, 0, 3)};
        t[3] = (term){.kind = AND, .left = 1, .right = 2};
        r->named[3] = true;
        r->claim = 3;
        r->count = 4;
        g_string_append_printf(text, "always %d < v3 <= %d", t[0].number, t[2].number);
        return r;
    }
    g_string_append(text, starts[r->shape]);
    if (r->shape != ALWAYS)
        r->trigger = random_term(r, random, g_rand_int_range(random, 0, 3), text);
    if (r->shape == PERIOD) {
        g_string_append_printf(text, ") <= %d", r->high);
        g_autofree char *least = g_strdup_printf("%d <= ", r->low);
        g_string_insert(text, g_strrstr(text->str, "period(") - text->str, least);
        return r;
    }
    if (r->shape != ALWAYS)
        g_string_append(text, r->shape == NEVER_BEFORE ? " before " : " -> ");
    r->claim = random_term(r, random, g_rand_int_range(random, 0, 5), text);
    if (r->shape == WITHIN)
        g_string_append_printf(text, " within %d..%d", r->low, r->high);
    if (r->shape == NEVER_BEFORE) {
        r->terms[r->count] = (term){.kind = ONCE, .right = r->claim, .high = NO_END};
        r->claim = r->count++;
    }
    return r;
}

static bool holds_in_the_past(const term *t, const moment *m, int i)
{
    for (int j = i; j >= 0; j--) {
        int age = m[i].cycle - m[j].cycle;
        bool inside = age >= t->low && age <= t->high;
        if (t->kind == PREVIOUS && j < i && m[j].object >= 0)
            return inside && m[j].holds[t->right];
        if (t->kind == HISTORICALLY && inside && !m[j].holds[t->right])
            return false;
        if ((t->kind == ONCE || t->kind == SINCE) && inside && m[j].holds[t->right])
            return true;
        if (t->kind == SINCE && !m[j].holds[t->left])
            return false;
    }
    return t->kind == HISTORICALLY;
}

static bool holds(const term *t, const moment *m, int i)
{
    const moment *now = &m[i];
    switch (t->kind) {
    case ENTER:
    case WRITE:
        return now->object == t->object;
    case AT_MOST:
        return now->values[t->object] <= t->number;
    case EQUAL:
        return now->values[t->object] == t->number;
    case BELOW_OTHER:
        return now->values[3] < now->values[4];
    case NOT:
        return !now->holds[t->right];
    case AND:
        return now->holds[t->left] && now->holds[t->right];
    case OR:
        return now->holds[t->left] || now->holds[t->right];
    case IMPLIES:
        return !now->holds[t->left] || now->holds[t->right];
    default:
        return holds_in_the_past(t, m, i);
    }
}

/* With every event false, and every comparison and temporal operator unknown: 0, 1 (unknown), 2. */
static int between_events(const naive_rule *r, int index)
{
    const term *t = &r->terms[index];
    if (t->kind == ENTER || t->kind == WRITE)
        return 0;
    if (t->kind != NOT && t->kind != AND && t->kind != OR && t->kind != IMPLIES)
        return 1;
    int right = between_events(r, t->right);
    if (t->kind == NOT)
        return 2 - right;
    int left = between_events(r, t->left);
    return t->kind == AND ? MIN(left, right) : MAX(t->kind == OR ? left : 2 - left, right);
}

static int lay_out(const naive_rule *r, const event *e, const event *end, int end_cycle, moment *m)
{
    int count = 1;
    m[0] = (moment){.object = -1, .values = {[3] = SYNTHETIC_INITIAL, [4] = SYNTHETIC_INITIAL}};
    for (int cycle = 0; cycle < end_cycle; cycle++) {
        for (bool more = true; more;) {
            more = e < end && e->cycle == (uint64_t)cycle;
            m[count] = m[count - 1];
            m[count].cycle = cycle;
            m[count].object = more ? (int)e->object : -1;
            if (more)
                m[count].values[e->object] = (int32_t)e->value;
            count += !more || r->named[e->object];
            e += more;
        }
    }
    for (int i = 0; i < count; i++)
        for (int t = 0; t < r->count; t++)
            m[i].holds[t] = holds(&r->terms[t], m, i);
    return count;
}

static bool triggers_at(const naive_rule *r, const moment *m, int i)
{
    if (r->shape == ALWAYS)
        return i == 0 || m[i].object >= 0;
    if (!m[i].holds[r->trigger])
        return false;
    if (i == 0 || between_events(r, r->trigger) == 0 || !m[i - 1].holds[r->trigger])
        return true;
    return r->shape == WITHIN && between_events(r, r->claim) != 0 && m[i - 1].holds[r->claim] &&
           !m[i].holds[r->claim];
}

static void fail(naive_result *result, int cycle)
{
    naive_failure failure = {(uint64_t)cycle, result->triggers};
    g_array_append_val(result->failures, failure);
    result->broken_at[cycle] = true;
}

static void follow_request(const naive_rule *r, const moment *m, int count, int i, int end_cycle,
                           naive_result *result)
{
    int j = r->shape == PERIOD || between_events(r, r->claim) == 0 ? i + 1 : i;
    while (j < count && !(r->shape == PERIOD ? triggers_at(r, m, j) : m[j].holds[r->claim]))
        j++;
    int cycles = (j < count ? m[j].cycle : end_cycle) - m[i].cycle;
    if (cycles > r->high) {
        fail(result, m[i].cycle + r->high + 1);
    } else if (j == count) {
        result->open = r->shape == WITHIN;
        result->triggers -= r->shape == PERIOD;
    } else if (cycles < r->low) {
        fail(result, m[j].cycle);
    } else {
        int margin = MIN(r->high - cycles, r->low > 0 ? cycles - r->low : NO_END);
        result->margin_cycles = result->has_margin ? MIN(result->margin_cycles, margin) : margin;
        result->has_margin = true;
    }
}

naive_result naive_check(const naive_rule *r, const event *events, size_t count, uint64_t end_cycle)
{
    moment m[MAX_MOMENTS + 1];
    int moments = lay_out(r, events, events + count, (int)end_cycle, m);
    naive_result result = {.failures = g_array_new(FALSE, FALSE, sizeof(naive_failure))};
    bool counted = false;
    for (int i = 0; i < moments; i++) {
        bool triggers = triggers_at(r, m, i);
        result.triggers += triggers;
        counted &= !triggers;
        if (r->shape == WITHIN || r->shape == PERIOD) {
            if (triggers)
                follow_request(r, m, moments, i, (int)end_cycle, &result);
        } else if ((r->shape == ALWAYS || m[i].holds[r->trigger]) && !m[i].holds[r->claim]) {
            if (!counted)
                fail(&result, m[i].cycle);
            counted = result.broken_at[m[i].cycle] = true;
        }
    }
    return result;
}
