/* SPDX-License-Identifier: Apache-2.0 */
/* Notes where each net of each instance is driven, then builds the nodes that the pins need. */
#include "sim/fold/reader.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define TOKENS "/\\*.*?\\*/|//[^\n]*|([$\\w']+|[<>=!]=|<<|>>>?|[+-]:|\\S)"

enum {
    MANY_COPIES = 8
};

/* A place among the tokens, with the nets that names mean there. */
typedef struct {
    const char **at;
    GHashTable *nets;
} cursor;

typedef struct net net;
struct net {
    char *path;
    unsigned width, depth;
    bool is_output, is_input, busy;
    cursor driver; /* An expression or a `case`. */
    net *source;   /* Or an instance's output. */
    GArray *edges; /* Or cursors at the clocks of the blocks that assign to it. */
    GString *initial;
    node *value;
};

typedef struct {
    design design;
    GKeyFile *hints;
    GHashTable *modules; /* The tokens after each one's name. */
    GArray *foreign;     /* Cursors at instances of foreign modules. */
    GQueue unread;       /* Nets of state whose next values are still to be read. */
} reader;

static bool is(const cursor *c, const char *token)
{
    return strcmp(*c->at, token) == 0;
}

static const char *take(cursor *c)
{
    if (!**c->at)
        errx(EXIT_FAILURE, "the Verilog ends too soon");
    return *c->at++;
}

static bool skip(cursor *c, const char *token)
{
    return is(c, token) && take(c);
}

static void expect(cursor *c, const char *token)
{
    if (!skip(c, token))
        errx(EXIT_FAILURE, "expected '%s' after '%s', not '%s'", token, c->at[-1], *c->at);
}

static void skip_past(cursor *c, const char *token)
{
    while (!skip(c, token))
        take(c);
}

static bool is_number(const char *token)
{
    return *token && strspn(token, "0123456789") == strlen(token);
}

static unsigned take_number(cursor *c)
{
    if (!is_number(*c->at))
        errx(EXIT_FAILURE, "expected a number after '%s', not '%s'", c->at[-1], *c->at);
    return (unsigned)strtoul(take(c), NULL, 10);
}

static net *take_net(cursor *c)
{
    net *n = g_hash_table_lookup(c->nets, *c->at);
    if (!n)
        errx(EXIT_FAILURE, "expected a net after '%s', not '%s'", c->at[-1], *c->at);
    take(c);
    return n;
}

/* The N + 1 of "[N:0]", if that is next. */
static unsigned take_size(cursor *c, unsigned otherwise)
{
    if (!skip(c, "["))
        return otherwise;
    unsigned size = take_number(c) + 1;
    expect(c, ":");
    expect(c, "0");
    expect(c, "]");
    return size;
}

static net *declare(cursor *c, const char *prefix)
{
    net *n = g_new0(net, 1);
    n->width = take_size(c, 1);
    const char *name = take(c);
    n->path = g_strconcat(prefix, name, NULL);
    n->depth = take_size(c, 0);
    n->edges = g_array_new(false, false, sizeof(cursor));
    n->initial = g_string_new(NULL);
    g_hash_table_insert(c->nets, (char *)name, n);
    return n;
}

/* The target of the block's one assignment comes after its clock and its condition. */
static void note_always(cursor *c)
{
    expect(c, "@");
    if (!skip(c, "*")) {
        expect(c, "(");
        expect(c, "posedge");
        cursor edge = *c;
        take_net(c);
        expect(c, ")");
        if (skip(c, "if"))
            skip_past(c, ")");
        g_array_append_val(take_net(c)->edges, edge);
        skip_past(c, ";");
    } else if (is(c, "case")) {
        cursor start = *c;
        skip_past(c, ":");
        take_net(c)->driver = start;
        skip_past(c, "endcase");
    } else {
        net *n = take_net(c);
        take(c);
        n->driver = *c;
        skip_past(c, ";");
    }
}

/* The simulators start all state as zeros, so only other values are kept. */
static void note_initial(cursor *c)
{
    bool block = skip(c, "begin");
    do {
        net *n = take_net(c);
        g_autoptr(GString) index = g_string_new(NULL);
        while (!skip(c, "=") && !skip(c, "<="))
            g_string_append(index, take(c));
        const char *digits = strchr(*c->at, 'b');
        if (!digits)
            errx(EXIT_FAILURE, "%s starts as '%s', which is not binary", n->path, *c->at);
        if (strchr(digits, '1'))
            g_string_append_printf(n->initial, "%s%s = %s;\n", n->path, index->str, *c->at);
        take(c);
        expect(c, ";");
    } while (block && !skip(c, "end"));
}

static GHashTable *instantiate(reader *r, const char **module, const char *prefix);

/* Whether a module has many instances within the one that `c` is in, and has instances itself. */
static bool is_left_apart(const reader *r, const cursor *c, const char **module)
{
    bool has_parts = false;
    for (cursor in = {.at = module}; !is(&in, "endmodule") && !has_parts;)
        has_parts = g_hash_table_contains(r->modules, take(&in));
    unsigned copies = 0;
    cursor around = *c;
    while (has_parts && !is(&around, "module"))
        around.at--;
    while (has_parts && !is(&around, "endmodule"))
        copies += strcmp(take(&around), *c->at) == 0;
    return copies >= MANY_COPIES;
}

static void note_instance(reader *r, cursor *c, const char *prefix)
{
    const char **module = g_hash_table_lookup(r->modules, *c->at);
    if (!module || is_left_apart(r, c, module)) {
        g_array_append_val(r->foreign, *c);
        skip_past(c, ";");
        return;
    }
    take(c);
    g_autofree char *inner_prefix = g_strconcat(prefix, take(c), "$", NULL);
    GHashTable *inner = instantiate(r, module, inner_prefix);
    expect(c, "(");
    do {
        expect(c, ".");
        net *port = take_net(&(cursor){c->at++, inner});
        expect(c, "(");
        if (port->is_output && !is(c, ")"))
            take_net(c)->source = port;
        else if (!is(c, ")"))
            port->driver = *c;
        skip_past(c, ")");
    } while (skip(c, ","));
    skip_past(c, ";");
}

static GHashTable *instantiate(reader *r, const char **module, const char *prefix)
{
    cursor c = {module, g_hash_table_new(g_str_hash, g_str_equal)};
    expect(&c, "(");
    do {
        bool is_output = skip(&c, "output");
        if (!is_output)
            expect(&c, "input");
        net *port = declare(&c, prefix);
        port->is_output = is_output;
        port->is_input = !is_output;
    } while (skip(&c, ","));
    skip_past(&c, ";");
    while (!is(&c, "endmodule")) {
        bool is_assign = skip(&c, "assign");
        if (is_assign || skip(&c, "wire") || skip(&c, "reg") || skip(&c, "localparam")) {
            net *n = is_assign ? take_net(&c) : declare(&c, prefix);
            if (!is(&c, ";")) {
                expect(&c, "=");
                n->driver = c;
            }
            skip_past(&c, ";");
        } else if (skip(&c, "always")) {
            note_always(&c);
        } else if (skip(&c, "initial")) {
            note_initial(&c);
        } else {
            note_instance(r, &c, prefix);
        }
    }
    return c.nets;
}

static node *value_of(reader *r, net *n);

static bool at_operand(const cursor *c)
{
    return is(c, "{") || strchr(*c->at, '\'') || g_hash_table_contains(c->nets, *c->at);
}

static node *take_literal(reader *r, cursor *c)
{
    char *rest = NULL;
    unsigned width = (unsigned)strtoul(*c->at, &rest, 10);
    if (!g_str_has_prefix(rest, "'b") || strlen(rest + 2) > width)
        errx(EXIT_FAILURE, "expected up to %u binary digits in '%s'", width, *c->at);
    take(c);
    g_autofree char *zeros = g_strnfill(width - strlen(rest + 2), '0');
    g_autofree char *digits = g_strdelimit(g_strconcat(zeros, rest + 2, NULL), "xzZ", 'X');
    return graph_leaf(&r->design.graph, NODE_CONSTANT, width, digits);
}

static node *take_operand(reader *r, cursor *c)
{
    graph *g = &r->design.graph;
    if (skip(c, "{")) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        do {
            unsigned times = is_number(*c->at) ? take_number(c) : 1;
            for (node *part = take_operand(r, c); times > 0; times--)
                g_ptr_array_add(parts, part);
        } while (skip(c, ","));
        expect(c, "}");
        return graph_concat(g, (node **)parts->pdata, parts->len);
    }
    if (strchr(*c->at, '\''))
        return take_literal(r, c);
    node *whole = value_of(r, take_net(c));
    if (whole->kind == NODE_MEMORY || !is(c, "[") || !is_number(c->at[1]))
        return whole;
    take(c);
    unsigned high = take_number(c);
    unsigned low = skip(c, ":") ? take_number(c) : high;
    expect(c, "]");
    return graph_slice(g, whole, low, high - low + 1);
}

static node *take_other(reader *r, cursor *c, unsigned width)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new(NULL);
    while (!is(c, ";")) {
        bool is_operand = at_operand(c);
        if (is_operand)
            g_ptr_array_add(operands, take_operand(r, c));
        g_string_append(text, is_operand ? "@" : take(c));
    }
    return graph_other(&r->design.graph, NODE_OTHER, width, text->str, operands);
}

/* Stops before the semicolon, or before the bracket that ends a connection. */
static node *take_expression(reader *r, cursor *c, unsigned width)
{
    graph *g = &r->design.graph;
    cursor start = *c;
    bool inverted = skip(c, "~");
    if (at_operand(c)) {
        node *n = take_operand(r, c);
        n = inverted ? graph_not(g, n) : n;
        if (skip(c, "?")) {
            node *high = take_operand(r, c);
            expect(c, ":");
            n = graph_mux(g, n, high, take_operand(r, c));
        } else if (is(c, "&") || is(c, "|")) {
            node_kind kind = *take(c) == '&' ? NODE_AND : NODE_OR;
            n = graph_gate(g, kind, n, take_operand(r, c));
        }
        if (is(c, ";") || is(c, ")"))
            return n;
    }
    *c = start;
    return take_other(r, c, width);
}

/* The choices from here on, as a chain of multiplexers. GHDL's `case` either lists every value, or
 * has one choice for each bit of a selector in which at most one is set, and then a default. */
static node *take_choices(reader *r, cursor *c, node *selector, unsigned width, unsigned before)
{
    graph *g = &r->design.graph;
    node *label = skip(c, "default") ? NULL : take_literal(r, c);
    expect(c, ":");
    take_net(c);
    take(c);
    node *chosen = take_expression(r, c, width);
    expect(c, ";");
    if (is(c, "endcase")) {
        if (label && (selector->width > 16 || before + 1 != 1U << selector->width))
            errx(EXIT_FAILURE, "a case has lost its default");
        return chosen;
    }
    if (!label)
        errx(EXIT_FAILURE, "a default is not the last choice");
    cursor end = *c;
    unsigned labels = before + 1;
    for (; !is(&end, "default") && !is(&end, "endcase"); labels++)
        skip_past(&end, ";");
    const char *one = strchr(label->text, '1');
    node *test = labels == selector->width && one && !strchr(one + 1, '1')
                     ? graph_slice(g, selector, (unsigned)strlen(one + 1), 1)
                     : graph_equal(g, selector, label);
    return graph_mux(g, test, chosen, take_choices(r, c, selector, width, before + 1));
}

static node *take_driver(reader *r, cursor c, unsigned width)
{
    if (!skip(&c, "case"))
        return take_expression(r, &c, width);
    expect(&c, "(");
    node *selector = take_operand(r, &c);
    expect(&c, ")");
    return take_choices(r, &c, selector, width, 0);
}

static void take_chance(node *n, const char *chance)
{
    n->chance = g_ascii_strtod(chance, NULL);
    n->hinted = true;
    if (n->kind == NODE_NOT) {
        n->operands[0]->chance = 1 - n->chance;
        n->operands[0]->hinted = true;
    }
}

/* A net goes by its name after any number of the instances that it is in. */
static void note_names(const reader *r, const net *n)
{
    for (const char *tail = n->path; *tail && n->value->kind != NODE_CONSTANT; tail++) {
        if (tail != n->path && tail[-1] != '$')
            continue;
        GSList *others = g_hash_table_lookup(r->design.nets, tail);
        g_hash_table_insert(r->design.nets, (char *)tail, g_slist_prepend(others, n->value));
        g_autofree char *chance = g_key_file_get_value(r->hints, "chances", tail, NULL);
        if (chance)
            take_chance(n->value, chance);
    }
}

static node *value_of(reader *r, net *n)
{
    if (n->value)
        return n->value;
    if (n->busy)
        errx(EXIT_FAILURE, "%s depends on itself with no register between", n->path);
    n->busy = true;
    graph *g = &r->design.graph;
    if (n->source) {
        n->value = value_of(r, n->source);
    } else if (n->driver.at) {
        n->value = take_driver(r, n->driver, n->width);
    } else if (n->depth > 0 || n->edges->len > 0) {
        n->value = graph_leaf(g, n->depth > 0 ? NODE_MEMORY : NODE_REGISTER, n->width, n->path);
        g_queue_push_tail(&r->unread, n);
    } else {
        n->value = graph_leaf(g, NODE_INPUT, n->width, n->path);
    }
    if (n->value->width != n->width)
        errx(EXIT_FAILURE, "%s has %u bits, but is given %u", n->path, n->width, n->value->width);
    note_names(r, n);
    return n->value;
}

static void read_edge(reader *r, node *state, cursor c)
{
    graph *g = &r->design.graph;
    node *clock = take_operand(r, &c);
    if (clock->kind != NODE_INPUT || (state->clock && state->clock != clock))
        errx(EXIT_FAILURE, "%s must have one clock, which is a port of the top", state->text);
    state->clock = clock;
    expect(&c, ")");
    node *enable = graph_leaf(g, NODE_CONSTANT, 1, "1");
    if (skip(&c, "if")) {
        expect(&c, "(");
        enable = take_operand(r, &c);
        expect(&c, ")");
    }
    take_net(&c);
    g_autoptr(GPtrArray) store = g_ptr_array_new();
    if (skip(&c, "[")) {
        g_ptr_array_add(store, state);
        g_ptr_array_add(store, take_operand(r, &c));
        expect(&c, "]");
    }
    expect(&c, "<=");
    node *next = take_expression(r, &c, state->width);
    if (store->len > 0) {
        g_ptr_array_add(store, next);
        next = graph_other(g, NODE_STORE, state->width, NULL, store);
    }
    g_ptr_array_add(state->next, graph_mux(g, enable, next, state));
}

static void read_state(reader *r, const net *n)
{
    node *state = n->value;
    state->depth = n->depth;
    state->initial = n->initial;
    state->next = g_ptr_array_new();
    g_ptr_array_add(r->design.state, state);
    for (unsigned i = 0; i < n->edges->len; i++)
        read_edge(r, state, g_array_index(n->edges, cursor, i));
    if (state->next->len > 1)
        errx(EXIT_FAILURE, "%s is written in more than one place", n->path);
}

static GArray *add_boundary(reader *r, const char *module, const char *instance)
{
    boundary b = {module, instance, g_array_new(false, false, sizeof(pin))};
    g_array_append_val(r->design.boundaries, b);
    return b.pins;
}

/* A foreign module drives the nets that nothing here drives. */
static void read_foreign(reader *r, cursor c)
{
    GArray *pins = add_boundary(r, c.at[0], c.at[1]);
    c.at += 2;
    expect(&c, "(");
    do {
        expect(&c, ".");
        pin p = {.name = take(&c)};
        expect(&c, "(");
        if (!is(&c, ")")) {
            const net *n = g_hash_table_lookup(c.nets, *c.at);
            p.value = take_operand(r, &c);
            p.driven = !n || n->is_input || n->driver.at || n->source || n->edges->len > 0;
            g_array_append_val(pins, p);
        }
        expect(&c, ")");
    } while (skip(&c, ","));
}

/* Two empty tokens end the list. */
static const char **split_tokens(const char *verilog)
{
    g_autoptr(GRegex) regex =
        g_regex_new(TOKENS, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_OPTIMIZE, 0, NULL);
    GPtrArray *tokens = g_ptr_array_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, verilog, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        if (g_match_info_get_match_count(match) > 1)
            g_ptr_array_add(tokens, g_match_info_fetch(match, 1));
    }
    g_ptr_array_add(tokens, "");
    g_ptr_array_add(tokens, "");
    return (const char **)g_ptr_array_free(tokens, false);
}

/* GHDL 2.0 writes a module with no body for a component that nothing binds. */
GHashTable *reader_modules(const char *verilog)
{
    GHashTable *modules = g_hash_table_new(g_str_hash, g_str_equal);
    for (cursor c = {.at = split_tokens(verilog)}; **c.at; skip_past(&c, "endmodule")) {
        expect(&c, "module");
        const char *name = take(&c);
        const char **ports = c.at;
        skip_past(&c, ";");
        if (!is(&c, "endmodule"))
            g_hash_table_insert(modules, (char *)name, (void *)ports);
    }
    return modules;
}

design reader_read(GHashTable *modules, const char *top, GKeyFile *hints)
{
    reader r = {
        .design.graph = {g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new()},
        .design.boundaries = g_array_new(false, false, sizeof(boundary)),
        .design.state = g_ptr_array_new(),
        .design.nets = g_hash_table_new(g_str_hash, g_str_equal),
        .hints = hints,
        .modules = modules,
        .foreign = g_array_new(false, false, sizeof(cursor)),
    };
    cursor c = {.at = (const char **)g_hash_table_lookup(r.modules, top)};
    if (!c.at)
        errx(EXIT_FAILURE, "there is no module %s", top);
    c.nets = instantiate(&r, c.at, "");

    GArray *pins = add_boundary(&r, top, NULL);
    while (!is(&c, ";")) {
        net *port = g_hash_table_lookup(c.nets, take(&c));
        if (port) {
            pin p = {port->path, value_of(&r, port), port->is_output};
            g_array_append_val(pins, p);
        }
    }
    for (unsigned i = 0; i < r.foreign->len; i++)
        read_foreign(&r, g_array_index(r.foreign, cursor, i));
    while (!g_queue_is_empty(&r.unread))
        read_state(&r, g_queue_pop_head(&r.unread));
    return r.design;
}

GPtrArray *reader_state_on(const design *d, const node *clock)
{
    GPtrArray *state = g_ptr_array_new();
    for (unsigned i = 0; i < d->state->len; i++) {
        if (((node *)d->state->pdata[i])->clock == clock)
            g_ptr_array_add(state, d->state->pdata[i]);
    }
    return state;
}

GPtrArray *reader_next_values(const GPtrArray *state)
{
    GPtrArray *next = g_ptr_array_new();
    for (unsigned i = 0; i < state->len; i++)
        g_ptr_array_add(next, ((node *)state->pdata[i])->next->pdata[0]);
    return next;
}
