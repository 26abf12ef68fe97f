/* SPDX-License-Identifier: Apache-2.0 */
/* Clang may unroll a loop by some factor, and then keep only the last of the stores that those
 * turns make to one place. What is left looks like a single turn. A store shows each turn only if
 * it goes to a new place in each, which this judges by the text. */
#include "extract/survey.h"

static bool is_step(const tokens *t, guint i)
{
    const char *text = t->at[i].text;
    return i < t->last && (*text == '+' || *text == '-') && text[1] == *text;
}

/* With `by_any`, `+=` and `-=` count too: elsewhere than in a loop's head they may well add 0. */
static bool steps(const tokens *t, guint first, guint end, const token *name, bool by_any)
{
    for (guint i = first; i < end; i++) {
        if (!tokens_equal(&t->at[i], name) || hidden_is_member(t, i))
            continue;
        const char *next = t->at[i + 1].text;
        if (is_step(t, i + 1) || (is_step(t, i - 2) && !strchr("[.-", *next)) ||
            (by_any && (*next == '+' || *next == '-') && next[1] == '='))
            return true;
    }
    return false;
}

/* Whether a variable gets a step between any two runs of a node. */
static bool is_stepped(const outline *o, uint32_t node, const token *name)
{
    const outline_node *nodes = o->nodes;
    for (int forward = 0; forward <= 1; forward++) {
        uint32_t at = node;
        for (int i = 0; i < OUTLINE_MOST_NEIGHBOURS && at != NODE_NONE;
             i++, at = outline_neighbour(o, at, forward))
            if (!(nodes[at].hides & HIDES_BRANCH) &&
                steps(o->text, nodes[at].first, nodes[at].end, name, false))
                return true;
    }
    if (nodes[node].loop == NODE_NONE)
        return false;
    const outline_node *loop = &nodes[nodes[node].loop];
    const outline_node *test = &nodes[loop->test];
    guint end =
        tokens_is(o->text, loop->first, "for") ? tokens_past(o->text, loop->first + 1) : test->end;
    return steps(o->text, test->first, end, name, true);
}

bool strides_move(const outline *o, uint32_t node, guint end)
{
    const tokens *t = o->text;
    bool moves = false;
    /* The last token may be the operator of a compound assignment. */
    end -= strchr("+-*/%&|^", *t->at[end - 1].text) && t->at[end - 1].text + 1 == t->at[end].text;
    for (guint i = o->nodes[node].first; i < end; i++) {
        const char *text = t->at[i].text;
        if (strchr("/%&|?!=,", *text) || (*text == '>' && text[-1] != '-') ||
            (tokens_is_name(t, i) && tokens_is(t, i + 1, "(")))
            return false;
        moves |= is_step(t, i) || (tokens_is_name(t, i) && is_stepped(o, node, &t->at[i]));
    }
    return moves;
}
