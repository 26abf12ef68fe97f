/* SPDX-License-Identifier: Apache-2.0 */
/* The variable fold_place tells which code worked out the outputs, and so which variables hold
 * values that the next edge can use. Place 0 is the whole design. The others are cases of modes.
 *
 * The tasks call no others: Verilator would copy a task that Verilog calls, and moves a $c() past
 * assignments. The members that join them are C++, which Verilator puts into its class unread. */
#include "sim/fold/stepped.h"

#include "sim/fold/demand.h"
#include "sim/fold/mode.h"
#include "sim/fold/recall.h"

#include <err.h>
#include <stdlib.h>

#define CODE(s, ...) g_string_append_printf((s)->members, __VA_ARGS__)

enum {
    PATIENCE_EDGES = 1024 /* After so many in one mode, an earlier one may have come to fit. */
};

/* What entering a mode leaves in fold_entry. */
enum {
    ENTRY_UNFIT,
    ENTRY_UNSETTLED,
    ENTRY_MADE
};

typedef struct {
    design *design;
    block *block;
    GKeyFile *hints;
    GPtrArray *names, *values; /* Of the outputs. */
    GStrv seldom;              /* Names of outputs. */
    GString *members;          /* C++. */
    unsigned modes, places;
} stepper;

typedef enum {
    OUTPUT_QUIET,
    OUTPUT_MOVING,
    OUTPUT_SELDOM,
} output_kind;

static void end_task(block *b, size_t start, const char *name, unsigned number)
{
    g_autofree char *numbered = g_strdup_printf("%s%u", name, number);
    block_end(b, start, numbered, NULL);
}

static void declare_pins(stepper *s, GString *header)
{
    const boundary *top = &g_array_index(s->design->boundaries, boundary, 0);
    if (s->design->boundaries->len > 1)
        errx(EXIT_FAILURE, "%s has foreign modules, so it cannot be stepped", top->module);
    g_string_append_printf(header, "module %s;\n", top->module);
    g_string_append(header, "reg [7:0] fold_place /* verilator public */;\n"
                            "reg [1:0] fold_entry /* verilator public */;\n");
    for (unsigned i = 0; i < top->pins->len; i++) {
        const pin *p = &g_array_index(top->pins, pin, i);
        g_string_append_printf(header, "reg [%u:0] %s /* verilator public */;\n",
                               p->value->width - 1, p->name);
        if (!p->driven)
            continue;
        if (p->value->sources & SOURCE_OUTSIDE)
            errx(EXIT_FAILURE, "%s follows an input, so it cannot be stepped", p->name);
        g_ptr_array_add(s->names, (char *)p->name);
        g_ptr_array_add(s->values, p->value);
    }
}

/* `kinds` has a bit for each output_kind that is wanted. `beside` may list more nodes to compute.
 */
static void write_outputs(stepper *s, const GPtrArray *values, unsigned kinds, GPtrArray *beside)
{
    g_autoptr(GPtrArray) wanted = beside ? g_ptr_array_copy(beside, NULL, NULL) : g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    unsigned first = wanted->len;
    for (unsigned i = 0; i < values->len; i++) {
        output_kind kind = ((node *)s->values->pdata[i])->moving ? OUTPUT_MOVING : OUTPUT_QUIET;
        if (s->seldom && g_strv_contains((const char *const *)s->seldom, s->names->pdata[i]))
            kind = OUTPUT_SELDOM;
        if (kinds & 1U << kind) {
            g_ptr_array_add(wanted, values->pdata[i]);
            g_ptr_array_add(names, s->names->pdata[i]);
        }
    }
    block_compute(s->block, wanted);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *value = block_value(s->block, wanted->pdata[first + i]);
        SAY(s->block, "%s = %s;\n", (char *)names->pdata[i], value);
    }
}

static void write_inspection(stepper *s, const GPtrArray *values, unsigned place)
{
    block *b = s->block;
    size_t start = b->statements->len;
    unsigned known = b->named->len;
    b->depth++;
    write_outputs(s, values, 1U << OUTPUT_SELDOM, NULL);
    b->depth--;
    block_forget(b, known);
    end_task(b, start, "inspect", place);
}

static void write_whole(stepper *s, const GPtrArray *clocks)
{
    block *b = s->block;
    size_t start = b->statements->len;
    SAY(b, "fold_place = 0;\n");
    write_outputs(s, s->values, 1U << OUTPUT_QUIET | 1U << OUTPUT_MOVING, NULL);
    block_end(b, start, "settle", NULL);
    write_inspection(s, s->values, 0);
    for (unsigned i = 0; i < clocks->len; i++) {
        g_autoptr(GPtrArray) state = reader_state_on(s->design, clocks->pdata[i]);
        g_autoptr(GPtrArray) next = reader_next_values(state);
        start = b->statements->len;
        block_update(b, state, next);
        end_task(b, start, "update", i);
        start = b->statements->len;
        SAY(b, "%s", b->commits->str);
        g_string_truncate(b->commits, 0);
        end_task(b, start, "commit", i);
    }
    block_forget(b, 0);
    /* In a mode, one clock runs alone. */
    for (unsigned i = 0; i < s->design->state->len; i++)
        ((node *)s->design->state->pdata[i])->shared = false;
}

static GPtrArray *roots_of(const mode *m)
{
    GPtrArray *roots = g_ptr_array_copy(m->next, NULL, NULL);
    g_ptr_array_extend(roots, m->outputs, NULL, NULL);
    g_ptr_array_extend(roots, m->holds, NULL, NULL);
    return roots;
}

static void count_readers(const graph *g, const mode *m)
{
    for (unsigned i = 0; i < g->nodes->len; i++)
        ((node *)g->nodes->pdata[i])->readers = 0;
    g_autoptr(GPtrArray) roots = roots_of(m);
    for (unsigned i = 0; i < roots->len; i++)
        graph_add_reader(roots->pdata[i]);
}

/* The last nodes on the way to `n` that keep their values throughout the mode. */
static void find_quiet(node *n, GPtrArray *found, unsigned visit)
{
    if (demand_is_met(n) || n->visit == visit)
        return;
    n->visit = visit;
    if (!n->moving)
        g_ptr_array_add(found, n);
    for (unsigned i = 0; i < n->count && n->moving; i++)
        find_quiet(n->operands[i], found, visit);
}

/* Opens a branch for each bit, which is taken if that is high. */
static void open_tests(block *b, const GPtrArray *bits, bool likely)
{
    unsigned known = b->named->len;
    b->depth++;
    for (unsigned i = 0; i < bits->len; i++) {
        g_autofree char *value = block_value(b, bits->pdata[i]);
        bool hinted = likely && ((node *)bits->pdata[i])->kind != NODE_CONSTANT;
        SAY(b, hinted ? "if (!" UNLIKELY("!%s") ") begin\n" : "if (%s) begin\n", value);
    }
    b->depth--;
    block_forget(b, known);
}

static void close_tests(block *b, unsigned count)
{
    while (count-- > 0)
        SAY(b, "end\n");
}

/* A mode that fits but has not settled is waited for, so the later ones are not tried. */
static void write_entry(stepper *s, const mode *m)
{
    block *b = s->block;
    size_t start = b->statements->len;
    open_tests(b, m->fits, false);
    SAY(b, "fold_entry = %d;\n", ENTRY_UNSETTLED);
    open_tests(b, m->settled, true);
    SAY(b, "fold_entry = %d;\n", ENTRY_MADE);
    for (unsigned i = 0; i < m->recalls->len; i++)
        recall_refresh(b, m->recalls->pdata[i]);
    g_autoptr(GPtrArray) roots = roots_of(m);
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    b->visit++;
    for (unsigned i = 0; i < roots->len; i++)
        find_quiet(roots->pdata[i], quiet, b->visit);
    write_outputs(s, m->outputs, 1U << OUTPUT_QUIET, quiet);
    close_tests(b, m->fits->len + m->settled->len);
    end_task(b, start, "enter", s->modes);
}

static void write_update(block *b, const mode *m, const char *name, unsigned number)
{
    size_t start = b->statements->len;
    block_update(b, m->state, m->next);
    SAY(b, "%s", b->commits->str);
    g_string_truncate(b->commits, 0);
    end_task(b, start, name, number);
}

/* Writes the statements that settle one case. Its other tasks go to `tasks`. */
static void write_case(stepper *s, const mode *m, GString *tasks)
{
    block *b = s->block;
    unsigned place = ++s->places;
    if (place > UINT8_MAX)
        errx(EXIT_FAILURE, "the hints have too many modes and cases");
    count_readers(&s->design->graph, m);
    write_outputs(s, m->outputs, 1U << OUTPUT_MOVING, NULL);
    open_tests(b, m->holds, true);
    SAY(b, "fold_place = %u;\n", place);
    close_tests(b, m->holds->len);

    GString *statements = b->statements;
    GString *locals = b->locals;
    g_autoptr(GString) own_locals = g_string_new(NULL);
    b->statements = tasks;
    b->locals = own_locals;
    write_inspection(s, m->outputs, place);
    write_update(b, m, "run", place);
    b->statements = statements;
    b->locals = locals;
}

/* Whether a case is still possible. If so, `open` becomes its first bit that is not settled. */
static bool is_possible(const GPtrArray *bits, node **open)
{
    *open = NULL;
    for (unsigned i = bits->len; i-- > 0;) {
        node *bit = bits->pdata[i];
        if (bit->kind != NODE_CONSTANT)
            *open = bit;
        else if (bit->text[0] != '1')
            return false;
    }
    return true;
}

/* A tree of tests that leads to the first case whose bits are all high, if there is one. */
static void write_cases(stepper *s, const mode *m, unsigned first, GString *tasks)
{
    node *bit = NULL;
    while (first < m->cases->len && !is_possible(m->cases->pdata[first], &bit))
        first++;
    if (first == m->cases->len)
        return;
    if (!bit) {
        write_case(s, m, tasks);
        return;
    }
    block *b = s->block;
    count_readers(&s->design->graph, m);
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, bit);
    block_compute(b, alone);
    open_tests(b, alone, false);
    unsigned known = b->named->len;
    for (unsigned level = 2; level-- > 0;) {
        mode narrow = mode_narrow(&s->design->graph, m, bit, level);
        write_cases(s, &narrow, first, tasks);
        block_forget(b, known);
        SAY(b, level ? "end else begin\n" : "end\n");
    }
}

static void write_mode(stepper *s, const node *clock, const char *group)
{
    block *b = s->block;
    mode m = mode_derive(s->design, clock, s->values, s->hints, group);
    count_readers(&s->design->graph, &m);
    GPtrArray *general = s->values;
    s->values = m.outputs;
    SAY(b, "// %s\n", group);
    write_entry(s, &m);
    mode apart = mode_split(&m);
    count_readers(&s->design->graph, &apart);
    write_update(b, &apart, "common", s->modes);

    g_autoptr(GString) tasks = g_string_new(NULL);
    size_t start = b->statements->len;
    unsigned known = b->named->len;
    SAY(b, "fold_place = 0;\n");
    open_tests(b, apart.holds, true);
    write_cases(s, &m, 0, tasks);
    block_forget(b, known);
    SAY(b, "if (fold_place == 0) begin\n");
    write_case(s, &m, tasks);
    close_tests(b, apart.holds->len + 1);
    end_task(b, start, "choose", s->modes);
    SAY(b, "%s", tasks->str);
    block_forget(b, 0);
    s->values = general;
}

static void write_edge(stepper *s, const node *clock, unsigned index)
{
    g_autoptr(GString) runs = g_string_new(NULL);
    CODE(s, "__attribute__((noinline)) void whole%u() {\nif (fold_place) settle();\n", index);
    CODE(s, "update%u(); commit%u();\n", index, index);
    CODE(s, "fold_entry = %d; fold_patience = %d;\n", ENTRY_UNFIT, PATIENCE_EDGES);
    g_auto(GStrv) groups = g_key_file_get_groups(s->hints, NULL);
    for (char **group = groups; *group; group++) {
        g_autofree char *name = g_key_file_get_string(s->hints, *group, ".clock", NULL);
        if (g_strcmp0(name, clock->text) != 0)
            continue;
        unsigned place = s->places;
        write_mode(s, clock, *group);
        unsigned n = s->modes++;
        CODE(s, "if (fold_entry == %d) { enter%u(); if (fold_entry == %d) choose%u(); }\n",
             ENTRY_UNFIT, n, ENTRY_MADE, n);
        while (++place <= s->places)
            g_string_append_printf(runs, "case %u: common%u(); run%u(); choose%u(); break;\n",
                                   place, n, place, n);
    }
    CODE(s,
         "}\nvoid edge_%s() {\nswitch (--fold_patience ? fold_place : 0) {\n%sdefault: "
         "whole%u();\n}\n",
         clock->text, runs->str, index);
    CODE(s, "if (!fold_place) settle();\n}\n");
}

/* A port that the hints call a clock has its task, even if this design has nothing on it. */
static void write_unused_edges(stepper *s, GPtrArray *clocks)
{
    g_autoptr(GPtrArray) written = g_ptr_array_copy(clocks, NULL, NULL);
    g_auto(GStrv) groups = g_key_file_get_groups(s->hints, NULL);
    for (char **group = groups; *group; group++) {
        g_autofree char *name = g_key_file_get_string(s->hints, *group, ".clock", NULL);
        GSList *port = name ? g_hash_table_lookup(s->design->nets, name) : NULL;
        if (port && !g_ptr_array_find(written, g_slist_last(port)->data, NULL)) {
            g_ptr_array_add(written, g_slist_last(port)->data);
            CODE(s, "void edge_%s() {}\n", name);
        }
    }
}

void stepped_write(design *d, block *b, GPtrArray *clocks, GKeyFile *hints, GString *header)
{
    stepper s = {.design = d, .block = b, .hints = hints};
    s.members = g_string_new("unsigned fold_patience = 1;\n");
    s.names = g_ptr_array_new();
    s.values = g_ptr_array_new();
    s.seldom = g_key_file_get_string_list(hints, "outputs", "seldom", NULL, NULL);
    b->commits = g_string_new(NULL);
    declare_pins(&s, header);
    write_whole(&s, clocks);
    for (unsigned i = 0; i < clocks->len; i++)
        write_edge(&s, clocks->pdata[i], i);
    write_unused_edges(&s, clocks);

    CODE(&s, "void edge_all() {\nif (fold_place) settle();\n");
    for (unsigned i = 0; i < clocks->len; i++)
        CODE(&s, "update%u();\n", i);
    for (unsigned i = 0; i < clocks->len; i++)
        CODE(&s, "commit%u();\n", i);
    CODE(&s, "settle();\n}\nvoid inspect() {\nswitch (fold_place) {\n");
    for (unsigned place = 0; place <= s.places; place++)
        CODE(&s, "case %u: inspect%u(); break;\n", place, place);
    SAY(b, "`systemc_interface\n%s}\n}\n`verilog\n", s.members->str);
}
