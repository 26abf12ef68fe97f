/* SPDX-License-Identifier: Apache-2.0 */
/* Reads statements by their keywords and brackets. A statement that hides a single return, break or
 * continue gets a way for it. Anything more puts the rest of the outline in doubt. */
#include "extract/outline.h"

#include "extract/conditions.h"
#include "extract/testimony.h"

#define DEEPEST 256

/* Where the statement in hand can jump to. The lists are of the nodes that do. */
typedef struct {
    GArray *breaks, *continues;
    uint32_t loop, choice;
    guint reach;
    bool *has_default;
    int depth;
    guint nesting;
} scope;

typedef struct {
    const tokens *t;
    hidden *macros;
    GArray *nodes;
    GArray *open; /* The nodes that lead on to the next one. */
    GArray *gotos;
    GHashTable *labels;
    guint end;
    bool failed;
} reader;

static GArray *new_list(void)
{
    return g_array_new(false, false, sizeof(uint32_t));
}

static outline_node *node_of(const reader *r, uint32_t n)
{
    return &g_array_index(r->nodes, outline_node, n);
}

static void lead_to(reader *r, uint32_t to)
{
    for (guint i = 0; i < r->open->len; i++) {
        uint32_t from = g_array_index(r->open, uint32_t, i);
        g_array_append_val(node_of(r, from)->ways, to);
        g_array_append_val(node_of(r, to)->sources, from);
    }
    g_array_set_size(r->open, 0);
}

static unsigned hidden_in(const reader *r, guint first, guint end)
{
    if (first >= end)
        return 0;
    guint keyword = tokens_among(&r->t->at[first], "if switch for while do return break continue");
    /* A label's name is no operand. */
    if (tokens_is(r->t, first, "goto") && !tokens_is(r->t, first + 1, "*"))
        return 0;
    return hidden_flow(r->macros, r->t, first + (keyword || tokens_is(r->t, first, "goto")), end);
}

static uint32_t add(reader *r, node_kind kind, guint first, guint end, const scope *s)
{
    uint32_t n = r->nodes->len;
    outline_node node = {kind,
                         first,
                         MIN(end, r->end),
                         new_list(),
                         new_list(),
                         .meeting = NODE_NONE,
                         .loop = s->loop,
                         .test = NODE_NONE,
                         .reach = s->reach,
                         .nesting = s->nesting};
    node.hides = n > NODE_ENTRY ? hidden_in(r, node.first, node.end) : 0;
    g_array_append_val(r->nodes, node);
    lead_to(r, n);
    g_array_append_val(r->open, n);
    return n;
}

static void move(GArray *from, GArray *to)
{
    g_array_append_vals(to, from->data, from->len);
    g_array_set_size(from, 0);
}

static guint find(const reader *r, guint i, guint end, const char *word)
{
    while (i < end && !tokens_is(r->t, i, word))
        i = tokens_past(r->t, i);
    return MIN(i, end);
}

static char *name_at(const reader *r, guint i)
{
    return i < r->end ? g_strndup(r->t->at[i].text, r->t->at[i].length) : g_strdup("");
}

static guint read_statement(reader *r, guint i, scope s);

/* Reads the statement that a break would leave. */
static guint read_body(reader *r, guint i, scope s)
{
    s.nesting++;
    s.reach = tokens_is(r->t, i, "{") ? r->t->at[i].partner : find(r, i, r->end, ";");
    return read_statement(r, i, s);
}

static guint read_if(reader *r, guint i, scope s)
{
    guint body = tokens_past(r->t, find(r, i, r->end, "("));
    uint32_t choice = add(r, NODE_CHOICE, i, body, &s);
    s.nesting++;
    i = read_statement(r, body, s);
    g_autoptr(GArray) done = new_list();
    move(r->open, done);
    g_array_append_val(r->open, choice);
    s.nesting -= tokens_is(r->t, i + 1, "if") && r->t->at[i + 1].line == r->t->at[i].line;
    if (tokens_is(r->t, i, "else"))
        i = read_statement(r, i + 1, s);
    move(done, r->open);
    return i;
}

/* A macro with no semicolon may skip or repeat the statement after it. */
static guint read_governed(reader *r, guint i, guint body, scope s)
{
    uint32_t macro = add(r, NODE_CHOICE, i, body, &s);
    g_autoptr(GArray) leaving = new_list();
    s.breaks = s.breaks ? s.breaks : leaving;
    s.continues = s.continues ? s.continues : leaving;
    s.nesting++;
    i = read_statement(r, body, s);
    move(leaving, r->open);
    g_array_append_val(r->open, macro);
    node_of(r, macro)->loop_end = MIN(i, r->end);
    /* That is all that it can do, unless it is a loop that something leaves, or has an else. */
    bool is_left =
        hidden_flow(r->macros, r->t, body, MIN(i, r->end)) & (HIDES_BREAK | HIDES_CONTINUE);
    if (!is_left && !tokens_is(r->t, i, "else"))
        node_of(r, macro)->hides &= ~(unsigned)HIDES_STATEMENTS;
    return i;
}

static guint read_switch(reader *r, guint i, scope s)
{
    guint body = tokens_past(r->t, i + 1);
    g_autoptr(GArray) breaks = new_list();
    bool has_default = false;
    s.choice = add(r, NODE_CHOICE, i, body, &s);
    s.breaks = breaks;
    s.has_default = &has_default;
    g_array_set_size(r->open, 0);
    i = read_body(r, body, s);
    move(breaks, r->open);
    if (!has_default)
        g_array_append_val(r->open, s.choice);
    return i;
}

static node_kind kind_of_test(const reader *r, guint first, guint end)
{
    bool holds = tokens_is(r->t, first, "1") || tokens_is(r->t, first, "true");
    return first == end || (first + 1 == end && holds) ? NODE_ENDLESS : NODE_TEST;
}

/* Of `for` and `while`. */
static guint read_loop(reader *r, guint i, scope s)
{
    guint close = MIN(r->t->at[i + 1].partner, r->end);
    guint init = find(r, i + 2, close, ";");
    guint test = init < close ? init + 1 : i + 2;
    guint step = find(r, test, close, ";");
    g_autoptr(GArray) breaks = new_list();
    g_autoptr(GArray) continues = new_list();
    s.breaks = breaks;
    s.continues = continues;
    s.loop = add(r, NODE_LOOP, i, test, &s);
    uint32_t decides = add(r, kind_of_test(r, test, step), test, step, &s);
    i = read_body(r, close + 1, s);
    move(continues, r->open);
    add(r, NODE_PLAIN, step, close, &s);
    lead_to(r, decides);
    g_array_append_val(r->open, decides);
    move(breaks, r->open);
    node_of(r, s.loop)->test = decides;
    node_of(r, s.loop)->loop_end = MIN(i, r->end);
    return i;
}

static guint read_do(reader *r, guint i, scope s)
{
    g_autoptr(GArray) breaks = new_list();
    g_autoptr(GArray) continues = new_list();
    s.breaks = breaks;
    s.continues = continues;
    s.loop = add(r, NODE_LOOP, i, i + 1, &s);
    uint32_t top = add(r, NODE_PLAIN, i, i, &s);
    i = read_body(r, i + 1, s);
    move(continues, r->open);
    r->failed |= !tokens_is(r->t, i, "while") || !tokens_is(r->t, i + 1, "(");
    guint end = tokens_past(r->t, i + 1);
    bool once = end == i + 4 && (tokens_is(r->t, i + 2, "0") || tokens_is(r->t, i + 2, "false"));
    uint32_t decides = add(r, once ? NODE_PLAIN : kind_of_test(r, i + 2, end - 1), i, end, &s);
    if (!once) {
        lead_to(r, top);
        g_array_append_val(r->open, decides);
    }
    move(breaks, r->open);
    node_of(r, s.loop)->test = decides;
    node_of(r, s.loop)->loop_end = MIN(end, r->end);
    return end + 1;
}

static guint read_jump(reader *r, guint i, scope s)
{
    guint end = find(r, i, r->end, ";") + 1;
    uint32_t jump = add(r, NODE_JUMP, i, end, &s);
    if (tokens_is(r->t, i, "return"))
        node_of(r, jump)->hides &= ~(unsigned)HIDES_RETURN;
    GArray *waiting = tokens_is(r->t, i, "goto")    ? r->gotos
                      : tokens_is(r->t, i, "break") ? s.breaks
                                                    : s.continues;
    if (tokens_is(r->t, i, "return"))
        lead_to(r, NODE_CLOSE);
    else if (waiting)
        move(r->open, waiting);
    else
        r->failed = true;
    return end;
}

/* The token after the labels that start at `i`. */
static guint read_labels(reader *r, guint i, const scope *s)
{
    const tokens *t = r->t;
    while (i < r->end) {
        if (tokens_is(t, i, "case") || tokens_is(t, i, "default")) {
            r->failed |= !s->has_default;
            if (r->failed)
                return r->end;
            *s->has_default |= tokens_is(t, i, "default");
            g_array_append_val(r->open, s->choice);
            for (i = find(r, i, r->end, ":"); tokens_is(t, i + 1, ":") && i < r->end;)
                i = find(r, i + 2, r->end, ":");
            i++;
        } else if (tokens_is_name(t, i) && tokens_is(t, i + 1, ":") && !tokens_is(t, i + 2, ":")) {
            g_hash_table_insert(r->labels, name_at(r, i),
                                GUINT_TO_POINTER(add(r, NODE_PLAIN, i, i, s)));
            i += 2;
        } else {
            break;
        }
    }
    return i;
}

static void read_plain(reader *r, guint i, guint end, const scope *s)
{
    const tokens *t = r->t;
    uint32_t n = add(r, NODE_PLAIN, i, end, s);
    outline_node *node = node_of(r, n);
    guint next = tokens_is(t, i + 1, "(") ? tokens_past(t, i + 1) : i + 1;
    if (next + 1 == end && !(tokens_is(t, end, "else") && node->hides & HIDES_BRANCH))
        node->hides &= ~(unsigned)HIDES_STATEMENTS;
    unsigned jump = node->hides & HIDES_JUMP;
    GArray *waiting = jump == HIDES_BREAK      ? s->breaks
                      : jump == HIDES_CONTINUE ? s->continues
                                               : NULL;
    if (jump != HIDES_RETURN && !waiting)
        return;
    node->kind = NODE_CHOICE;
    node->hides &= ~jump;
    if (waiting)
        move(r->open, waiting);
    else
        lead_to(r, NODE_CLOSE);
    g_array_append_val(r->open, n);
}

/* A macro may stand for a loop's head, or bring its own semicolon. */
static guint plain_end(const reader *r, guint i)
{
    static const char *const starts[] = {"{", "if", "for", "while", "do", "switch", "return"};
    guint next = tokens_is(r->t, i + 1, "(") ? tokens_past(r->t, i + 1) : i + 1;
    for (size_t k = 0; k < G_N_ELEMENTS(starts) && tokens_is_name(r->t, i); k++)
        if (tokens_is(r->t, next, starts[k]))
            return next;
    return find(r, i, r->end, ";") + 1;
}

static guint read_statement(reader *r, guint i, scope s)
{
    const tokens *t = r->t;
    r->failed |= ++s.depth > DEEPEST;
    i = read_labels(r, i, &s);
    if (r->failed || i >= r->end)
        return r->end;
    if (tokens_is(t, i, "}"))
        return i;
    if (tokens_is(t, i, ";"))
        return i + 1;
    if (tokens_is(t, i, "{")) {
        guint close = t->at[i].partner;
        s.nesting += s.depth > 1 && t->at[i - 1].line < t->at[i].line &&
                     tokens_among(&t->at[i - 1], "; { }");
        for (i++; i < MIN(close, r->end);) {
            guint next = read_statement(r, i, s);
            i = MAX(next, i + 1);
        }
        return close + 1;
    }
    if (tokens_is(t, i, "if"))
        return read_if(r, i, s);
    if (tokens_is(t, i, "do"))
        return read_do(r, i, s);
    if (tokens_is(t, i, "switch"))
        return read_switch(r, i, s);
    if ((tokens_is(t, i, "for") || tokens_is(t, i, "while")) && tokens_is(t, i + 1, "("))
        return read_loop(r, i, s);
    if (tokens_is(t, i, "return") || tokens_is(t, i, "break") || tokens_is(t, i, "continue") ||
        tokens_is(t, i, "goto"))
        return read_jump(r, i, s);
    guint end = plain_end(r, i);
    if (end < r->end && !tokens_is(t, end - 1, ";"))
        return read_governed(r, i, end, s);
    read_plain(r, i, end, &s);
    return end;
}

static void link_gotos(reader *r)
{
    for (guint i = 0; i < r->gotos->len; i++) {
        uint32_t from = g_array_index(r->gotos, uint32_t, i);
        g_autofree char *name = name_at(r, node_of(r, from)->first + 1);
        uint32_t to = GPOINTER_TO_UINT(g_hash_table_lookup(r->labels, name));
        r->failed |= to == NODE_END;
        g_array_append_val(r->open, from);
        lead_to(r, to);
    }
}

uint32_t outline_meeting(const outline *o, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *later = o->nodes[a].rank > o->nodes[b].rank ? &a : &b;
        *later = o->nodes[*later].meeting;
    }
    return a;
}

/* Starts from a tree of shortest ways to the end, and lifts each node until all its ways agree. */
static void find_meetings(outline *o)
{
    g_autofree uint32_t *order = g_new0(uint32_t, o->count);
    uint32_t ranked = 1;
    o->nodes[NODE_END].meeting = NODE_END;
    for (uint32_t i = 0; i < ranked; i++) {
        const GArray *sources = o->nodes[order[i]].sources;
        for (guint k = 0; k < sources->len; k++) {
            uint32_t n = g_array_index(sources, uint32_t, k);
            if (o->nodes[n].meeting == NODE_NONE) {
                o->nodes[n].meeting = order[i];
                o->nodes[n].rank = ranked;
                order[ranked++] = n;
            }
        }
    }
    for (uint32_t n = 0; n < o->count; n++) {
        if (o->nodes[n].meeting == NODE_NONE) { /* In a loop of gotos with no way out. */
            o->nodes[n].meeting = NODE_END;
            o->nodes[n].rank = o->count + n;
        }
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < ranked; i++) {
            outline_node *node = &o->nodes[order[i]];
            uint32_t before = node->meeting;
            for (guint k = 0; k < node->ways->len; k++)
                node->meeting = outline_meeting(o, node->meeting, outline_way(o, order[i], k));
            changed |= node->meeting != before;
        }
    }
}

/* What a node hides bears on all that follows, and on all that a loop or a label may repeat. */
static void find_doubts(outline *o, GHashTable *labels)
{
    guint unsure = o->open + 1;
    while (unsure < o->close && !o->text->at[unsure].unsure)
        unsure++;
    uint32_t n = NODE_ENTRY + 1;
    for (; n < o->count; n++)
        if (o->nodes[n].hides & ~(unsigned)HIDES_HARMLESS ||
            (o->nodes[n].end > unsure && unsure < o->close))
            break;
    if (n == o->count && !o->text->at[unsure].unsure)
        return;
    o->hider = MIN(n, o->count - 1);
    for (uint32_t loop = NODE_ENTRY + 1; loop < n; loop++)
        if (o->nodes[loop].loop_end > MIN(unsure, o->nodes[o->hider].first))
            n = loop;
    g_autoptr(GList) all = g_hash_table_get_values(labels);
    for (const GList *label = all; label; label = label->next)
        n = MIN(n, GPOINTER_TO_UINT(label->data));
    o->first_doubtful = n;
}

bool outline_read(outline *o, hidden *m)
{
    o->macros = m;
    o->first_doubtful = o->hider = NODE_NONE;
    g_autoptr(GArray) open = new_list();
    g_autoptr(GArray) gotos = new_list();
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader r = {o->text,
                m,
                g_array_new(false, false, sizeof(outline_node)),
                open,
                gotos,
                labels,
                .end = o->close + 1};
    const scope outermost = {.loop = NODE_NONE, .reach = o->close};
    add(&r, NODE_PLAIN, 0, 0, &outermost);
    g_array_set_size(open, 0);
    add(&r, NODE_PLAIN, o->close, o->close + 1, &outermost);
    lead_to(&r, NODE_END);
    add(&r, NODE_PLAIN, o->first, o->open + 1, &outermost);
    r.end = o->close;
    read_statement(&r, o->open, outermost);
    lead_to(&r, NODE_CLOSE);
    link_gotos(&r);
    o->count = r.nodes->len;
    o->nodes = (outline_node *)(void *)g_array_free(r.nodes, false);
    o->owners = g_new(uint32_t, o->close + 1 - o->first);
    memset(o->owners, 0xff, (o->close + 1 - o->first) * sizeof *o->owners);
    for (uint32_t n = 0; n < o->count; n++)
        for (guint i = o->nodes[n].first; i < o->nodes[n].end; i++)
            o->owners[i - o->first] = n;
    if (r.failed)
        return false;
    find_meetings(o);
    o->has_labels = g_hash_table_size(labels) > 0;
    testimony_doubt_macros(o);
    if (!o->proven)
        testimony_doubt_layout(o);
    find_doubts(o, labels);
    return o->proven || testimony_agrees(o);
}

static void outline_clear(outline *o)
{
    for (uint32_t n = 0; n < o->count; n++) {
        g_array_unref(o->nodes[n].ways);
        g_array_unref(o->nodes[n].sources);
    }
    g_free(o->nodes);
    g_free(o->owners);
}

/* Whether the brace after the tokens from `first` opens a function's body. */
static bool is_head(const tokens *t, guint first, guint brace)
{
    bool has_parameters = false;
    for (guint i = first; i < brace; i = tokens_past(t, i)) {
        if (tokens_is(t, i, "namespace") || tokens_is(t, i, "struct") || tokens_is(t, i, "class"))
            has_parameters = false;
        has_parameters |= tokens_is(t, i, "(") && !tokens_is(t, i - 1, "__attribute__");
    }
    return has_parameters && !tokens_is(t, brace - 1, "=");
}

GArray *outline_list(const tokens *text)
{
    GArray *all = g_array_new(false, true, sizeof(outline));
    g_array_set_clear_func(all, (GDestroyNotify)outline_clear);
    for (guint i = 0, first = 0; i < text->last;) {
        guint after = tokens_past(text, i); /* A constructor's `member{value}` opens nothing. */
        bool opens =
            tokens_is(text, i, "{") && !tokens_is(text, after, "{") && !tokens_is(text, after, ",");
        if (opens && text->at[i].partner < text->last && is_head(text, first, i)) {
            outline o = {text, first, i, .close = text->at[i].partner};
            g_array_append_val(all, o);
            first = i = o.close + 1;
        } else if (opens || tokens_is(text, i, "}") || tokens_is(text, i, ";")) {
            first = ++i;
        } else {
            i = tokens_past(text, i);
        }
    }
    return all;
}

uint32_t outline_node_at(const outline *o, uint32_t line, uint32_t column)
{
    guint i = tokens_from(o->text, line, column);
    const token *at = &o->text->at[i];
    return i >= o->first && i <= o->close && at->line == line && at->column == column
               ? o->owners[i - o->first]
               : NODE_NONE;
}

uint32_t outline_neighbour(const outline *o, uint32_t node, bool forward)
{
    const GArray *out = forward ? o->nodes[node].ways : o->nodes[node].sources;
    uint32_t other = out->len == 1 ? g_array_index(out, uint32_t, 0) : NODE_END;
    const GArray *back = forward ? o->nodes[other].sources : o->nodes[other].ways;
    return other > NODE_CLOSE && back->len == 1 && MAX(node, other) < o->first_doubtful ? other
                                                                                        : NODE_NONE;
}

guint outline_edges(const outline *o, uint32_t node, guint way, guint forks)
{
    const tokens *t = o->text;
    guint operators[2] = {0}; /* Those of || add to the first way, and those of && to the second. */
    guint in_call = 0;
    if (tokens_is(t, o->nodes[node].first, "switch"))
        return G_MAXUINT;
    for (guint i = o->nodes[node].first; i < o->nodes[node].end; i++) {
        const char *text = t->at[i].text;
        if (*text == '(' && !tokens_among(&t->at[i - 1], "if while ( & | ;"))
            in_call = MAX(in_call, t->at[i].partner);
        if ((*text == '|' || *text == '&') && text[1] == *text && i >= in_call)
            operators[*text == '&']++;
    }
    guint first = o->nodes[node].first;
    guint end = o->nodes[node].end;
    first += tokens_among(&t->at[first], "if while ;");
    end -= end > first && tokens_is(t, end - 1, ";");
    conditions_branches written = conditions_branches_of(t, first, end);
    guint plain = operators[!way] == 0 ? 1 + operators[way] : 1;
    return forks == written.count ? MAX(written.exits[way], plain) : plain;
}

uint32_t outline_calls(const outline *o, guint first, guint end, const char *name)
{
    return hidden_calls(o->macros, o->text, first, end, name);
}
