/* SPDX-License-Identifier: Apache-2.0 */
/* -D, another header or an edit may have put a jump in a macro whose text has none. Where that jump
 * is a branch in the code, conformance.c finds it. It can vanish into arithmetic only if it passes
 * over no call and no store. */
#include "extract/testimony.h"

#define MOST_LEVELS 64U
#define MOST_PASSED 256U /* Statements between a macro and an effect. */

static bool is_empty(const outline_node *node)
{
    return node->first >= node->end;
}

static bool has_code(const outline *o, const outline_node *node)
{
    for (guint i = node->first; i < node->end; i++)
        if (o->text->at[i].claimed)
            return true;
    return false;
}

/* A jump is a statement, and GCC marks each one, in a macro too. Of Clang's, only code may show. */
static bool may_hide_jump(const outline *o, const outline_node *node, unsigned flags)
{
    for (guint i = node->first; i < node->end; i++) {
        const token *t = &o->text->at[i];
        bool is_whole = i == node->first && !t->optional && tokens_among(t + 1, "( ; {");
        bool shows = flags & ROW_MARKED ? t->marked : t->claimed || is_whole;
        bool is_type = i == node->first && node->kind == NODE_PLAIN &&
                       tokens_is_name(o->text, i + 1 + tokens_is(o->text, i + 1, "*"));
        if (shows && !is_type && claims_is_hearsay(o->claims, o->macros, o->text, i))
            return true;
    }
    return false;
}

/* Whether any jump from a node would pass over an effect, or else over nothing. */
static bool would_show_jump(const outline *o, uint32_t from)
{
    const outline_node *start = &o->nodes[from];
    bool hides_jump = start->kind == NODE_CHOICE && start->loop_end == 0 &&
                      !tokens_among(&o->text->at[start->first], "if switch");
    uint32_t at = hides_jump ? outline_way(o, from, 1) : start->meeting;
    bool has_passed = start->ways->len > 1 && !hides_jump;
    guint limit = start->reach;
    for (uint32_t steps = 0; at > NODE_CLOSE && steps < MOST_PASSED; steps++) {
        const outline_node *node = &o->nodes[at];
        bool is_outside = node->first < start->first || node->first >= limit;
        if (has_passed && is_outside)
            return false;
        /* With nothing passed, only a jump that leads further can make a difference. */
        limit = is_outside ? node->reach : limit;
        if (!is_outside && !(node->hides & HIDES_BRANCH) &&
            claims_effect(o->claims, node->first, node->end))
            return true;
        has_passed |= !is_outside && !is_empty(node);
        start = is_outside ? node : start;
        at = node->meeting;
    }
    return !has_passed;
}

void testimony_doubt_macros(outline *o)
{
    if (hidden_is_recorded(o->macros))
        return;
    bool has_any = false;
    for (uint32_t n = NODE_ENTRY + 1; n < o->count && !has_any; n++)
        has_any = may_hide_jump(o, &o->nodes[n], 0) || may_hide_jump(o, &o->nodes[n], ROW_MARKED);
    unsigned flags = has_any ? claims_flags(o->claims, o->first, o->close + 1) : ROW_UNOPTIMISED;
    for (uint32_t n = NODE_ENTRY + 1; n < o->count && !(flags & CLAIMS_LITERAL); n++) {
        if (may_hide_jump(o, &o->nodes[n], flags) && !would_show_jump(o, n)) {
            o->nodes[n].hides |= HIDES_UNKNOWN;
            return;
        }
    }
}

static bool is_marked(const outline *o, uint32_t node)
{
    return node > NODE_ENTRY && node != NODE_NONE && !is_empty(&o->nodes[node]) &&
           o->text->at[o->nodes[node].first].marked;
}

/* GCC drops the marks of a whole block, or of its end, but of no statement in the middle. */
static bool lacks_mark(const outline *o, uint32_t n)
{
    const outline_node *node = &o->nodes[n];
    const token *first = &o->text->at[node->first];
    uint32_t before = outline_neighbour(o, n, false);
    return before != NODE_NONE && is_marked(o, before) && is_marked(o, node->meeting) &&
           o->nodes[node->meeting].first > node->first && !first->optional &&
           (node->kind == NODE_PLAIN || node->kind == NODE_CHOICE) &&
           o->nodes[node->meeting].sources->len <= node->ways->len &&
           !(o->nodes[before].hides & HIDES_CALL) && !has_code(o, node) &&
           !tokens_among(first, "typedef struct union enum static extern using while") &&
           !(tokens_is_name(o->text, node->first) &&
             hidden_may_expand(o->macros, o->text, node->first));
}

bool testimony_agrees(const outline *o)
{
    for (uint32_t n = NODE_ENTRY + 1; n < MIN(o->count, o->first_doubtful); n++) {
        const outline_node *node = &o->nodes[n];
        if (is_empty(node))
            continue;
        if (node->sources->len == 0 ? o->hider == NODE_NONE && has_code(o, node) : lacks_mark(o, n))
            return false;
    }
    return true;
}

/* What stands before a token, if that is only spaces or only tabs; or else nothing. */
static token margin_of(const token *t)
{
    token margin = {t->text - (t->column - 1), .length = t->column - 1};
    bool is_plain = strspn(margin.text, *margin.text == ' ' ? " " : "\t") == margin.length;
    return is_plain && !t->optional ? margin : (token){"", .length = 0};
}

/* Whether a margin is that of another block than its own. `margins` has the last of each level. */
static bool misleads(const token *margins, uint32_t level, const token *margin)
{
    if (tokens_equal(&margins[level], margin))
        return false;
    for (uint32_t other = 0; other < MOST_LEVELS; other++)
        if ((other < level || margins[level].length > 0) && tokens_equal(&margins[other], margin))
            return true;
    return false;
}

/* Whether a statement has no code, and stands on the line that ends a block of several. */
static bool trails_block(const outline *o, const outline_node *node)
{
    const token *first = &o->text->at[node->first];
    const token *opener = &o->text->at[first[-1].opener];
    return tokens_is(o->text, node->first - 1, "}") && first[-1].line == first->line &&
           opener->line < first->line && first[-1].opener > o->open &&
           tokens_among(opener - 1, ") : else") && !has_code(o, node);
}

/* The image has the columns. So the margins are those that were compiled, and show how the
 * statements were nested then. */
static uint32_t find_misleading(const outline *o)
{
    token margins[MOST_LEVELS];
    for (uint32_t level = 0; level < MOST_LEVELS; level++)
        margins[level] = (token){"", .length = 0};
    for (uint32_t n = NODE_ENTRY + 1, before = 0; n < o->count; n++) {
        const outline_node *node = &o->nodes[n];
        const token *first = &o->text->at[node->first];
        bool is_in_head = node->loop != NODE_NONE &&
                          (o->nodes[node->loop].test == n || node->first < node[-1].first);
        if (is_empty(node) || is_in_head || node->nesting >= MOST_LEVELS)
            continue;
        if (trails_block(o, node))
            return n;
        while (before < node->nesting)
            margins[++before].length = 0;
        before = node->nesting;
        token margin = margin_of(first);
        bool left_empty = tokens_is(o->text, node->first - 2, "{") && margins[before].length > 0 &&
                          tokens_is(o->text, node->first - 1, "}") &&
                          margin.length > margins[before].length;
        if (left_empty || (margin.length > 0 && misleads(margins, node->nesting, &margin)))
            return n;
        margins[node->nesting] = margin.length > 0 ? margin : margins[node->nesting];
    }
    return NODE_NONE;
}

void testimony_doubt_layout(outline *o)
{
    uint32_t n = find_misleading(o);
    if (n != NODE_NONE && !(claims_flags(o->claims, o->first, o->close + 1) & ROW_UNOPTIMISED))
        o->nodes[n].hides |= HIDES_EDIT;
}
