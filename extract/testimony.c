/* SPDX-License-Identifier: Apache-2.0 */
/* -D, another header or an edit may have put a jump in a macro whose text has none. It can vanish
 * into arithmetic only if it passes over no call and no store. */
#include "extract/testimony.h"

#include "extract/passage.h"

#define MOST_LEVELS 64U
#define MOST_TRIES 16U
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
static bool may_hide_jump(const outline *o, const outline_node *node, guint i, unsigned flags)
{
    const token *t = &o->text->at[i];
    bool is_whole = i == node->first && !t->optional && tokens_among(t + 1, "( ; {");
    bool shows = flags & ROW_MARKED ? t->marked : t->claimed || is_whole;
    bool is_type = i == node->first && node->kind == NODE_PLAIN &&
                   tokens_is_name(o->text, i + 1 + tokens_is(o->text, i + 1, "*"));
    return shows && !is_type && passage_is_hearsay(o->claims, o->macros, o->text, i);
}

/* Whether a goto can lead to among the tokens in [first, end). */
static bool has_label(const outline *o, guint first, guint end)
{
    for (guint i = first; i < end && o->has_labels; i++)
        if (tokens_is_name(o->text, i) && tokens_is(o->text, i + 1, ":") &&
            o->owners[i - o->first] == NODE_NONE)
            return true;
    return false;
}

/* Whether the code shows that control goes on from the macro at `i`, in a node, as the text says.
 */
static bool goes_on(const outline *o, uint32_t from, guint i, unsigned flags)
{
    const outline_node *start = &o->nodes[from];
    /* Here it can only return, which the text allows for. */
    bool may_return = false;
    for (guint way = 0; way < start->ways->len; way++)
        may_return |= outline_way(o, from, way) == NODE_CLOSE;
    if (may_return && !o->has_labels && start->reach == o->close &&
        !tokens_among(&o->text->at[start->first], "if switch"))
        return true;
    /* These levels drop a jump only if it leads where control goes anyway. */
    bool is_literal = flags & (ROW_UNOPTIMISED | ROW_BRANCHES);
    uint32_t at = start->meeting;
    for (uint32_t steps = 0, tries = 0;
         at > NODE_CLOSE && steps < MOST_PASSED && tries < MOST_TRIES; steps++) {
        const outline_node *node = &o->nodes[at];
        if (is_literal && has_code(o, node) && !passage_has_jump(o->claims, i, i + 1))
            return true;
        if (node->first < start->first || node->first >= start->reach ||
            has_label(o, start->end, node->first))
            break;
        /* The nearest effects may have been moved up, into the macro's code. */
        if (!(node->hides & HIDES_BRANCH) &&
            passage_has_effect(o->claims, node->first, node->end)) {
            if (passage_leads_to_effect(o->claims, i, node->first, node->end))
                return true;
            tries++;
        }
        at = node->meeting;
    }
    return false;
}

/* A jump may be joined with the decision before it, if no effect lies between. Without marks, the
 * rest of the macro's code then looks like the whole of it. */
static bool may_be_joined(const outline *o, uint32_t node, unsigned flags)
{
    if (flags & (ROW_MARKED | ROW_UNOPTIMISED))
        return false;
    for (uint32_t steps = 0; steps < MOST_PASSED; steps++) {
        uint32_t before = outline_neighbour(o, node, false);
        if (before == NODE_NONE)
            break;
        if (passage_has_effect(o->claims, o->nodes[before].first, o->nodes[before].end))
            return false;
        node = before;
    }
    for (guint i = 0; i < o->nodes[node].sources->len; i++)
        if (outline_way_count(o, ITEMS(o->nodes[node].sources, uint32_t)[i]) > 1)
            return true;
    return false;
}

/* Even -O0 drops a jump that leads where the next statement jumps to. */
static void doubt_next_jump(outline *o, uint32_t from)
{
    uint32_t at = o->nodes[from].meeting;
    for (uint32_t steps = 0;
         steps < MOST_PASSED && o->nodes[at].kind != NODE_JUMP && !has_code(o, &o->nodes[at]);
         steps++)
        at = o->nodes[at].meeting;
    if (o->nodes[at].kind == NODE_JUMP &&
        !passage_has_effect(o->claims, o->nodes[at].first, o->nodes[at].end))
        o->nodes[at].bypass_line = outline_line(o, o->nodes[from].first);
}

void testimony_doubt_macros(outline *o)
{
    if (hidden_is_recorded(o->macros))
        return;
    bool has_flags = false;
    bool has_hider = false;
    unsigned flags = 0;
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++) {
        outline_node *node = &o->nodes[n];
        for (guint i = node->first; i < node->end; i++) {
            if (!may_hide_jump(o, node, i, flags))
                continue;
            flags = has_flags ? flags : passage_flags(o->claims, o->first, o->close + 1);
            has_flags = true;
            if (!may_hide_jump(o, node, i, flags))
                continue;
            doubt_next_jump(o, n);
            if (!has_hider && (may_be_joined(o, n, flags) || !goes_on(o, n, i, flags))) {
                node->hides |= HIDES_UNKNOWN;
                has_hider = true;
            }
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
    const token *own = &margins[level];
    if (own->length == 0 || *own->text != *margin->text || own->length == margin->length)
        return false;
    for (uint32_t other = 0; other < MOST_LEVELS; other++)
        if (tokens_equal(&margins[other], margin))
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
    if (n != NODE_NONE && !(passage_flags(o->claims, o->first, o->close + 1) & ROW_UNOPTIMISED))
        o->nodes[n].hides |= HIDES_EDIT;
}
