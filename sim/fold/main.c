/* SPDX-License-Identifier: Apache-2.0 */
/* fold TOP INPUT.v OUTPUT.v HINTS.ini [--stepped]: rewrites GHDL's netlist as Verilog that
 * Verilator runs faster.
 *
 * Verilator evaluates every gate of a netlist in every cycle. Here only what the outputs need is
 * evaluated after a clock's edge. The rest waits for the next edge, inside the `if` statements of
 * the registers that take it. Registers take both edges of their clocks, so that a cycle is one
 * evaluation. Nothing else about the design's behaviour changes. stepped.h describes --stepped. */
#include "sim/fold/block.h"
#include "sim/fold/demand.h"
#include "sim/fold/reader.h"
#include "sim/fold/stepped.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    design design;
    block block;
    GPtrArray *clocks; /* By their bits in `sources`. */
    GPtrArray *driven; /* The values of the pins that the design drives. */
    bool is_part;      /* Of a design whose other registers read its outputs. */
} folder;

typedef struct {
    GHashTable *modules;
    GKeyFile *hints;
    bool stepped;
    GHashTable *folded; /* Names of modules. */
} netlist;

static void find_clocks(folder *f)
{
    for (unsigned i = 0; i < f->design.graph.nodes->len; i++) {
        node *n = f->design.graph.nodes->pdata[i];
        unsigned bit = f->clocks->len;
        if (n->clock && !g_ptr_array_find(f->clocks, n->clock, &bit))
            g_ptr_array_add(f->clocks, n->clock);
        if (1U << f->clocks->len > SOURCE_OUTSIDE)
            errx(EXIT_FAILURE, "the design has too many clocks");
        if (n->clock || n->kind == NODE_INPUT)
            n->sources = n->clock ? 1U << bit : SOURCE_OUTSIDE;
        for (unsigned j = 0; j < n->count; j++)
            n->sources |= n->operands[j]->sources;
    }
}

static void find_shared(node *n, const node *clock, unsigned visit)
{
    if (n->visit == visit)
        return;
    n->visit = visit;
    n->shared |= n->clock && n->clock != clock;
    for (unsigned i = 0; i < n->count; i++)
        find_shared(n->operands[i], clock, visit);
}

static void find_readers(folder *f)
{
    for (unsigned i = 0; i < f->clocks->len; i++) {
        g_autoptr(GPtrArray) state = reader_state_on(&f->design, f->clocks->pdata[i]);
        f->block.visit++;
        for (unsigned j = 0; j < state->len; j++) {
            node *next = ((node *)state->pdata[j])->next->pdata[0];
            graph_add_reader(next);
            find_shared(next, f->clocks->pdata[i], f->block.visit);
        }
    }
    f->block.visit++;
    for (unsigned i = 0; i < f->design.boundaries->len; i++) {
        const boundary *b = &g_array_index(f->design.boundaries, boundary, i);
        for (unsigned j = 0; j < b->pins->len; j++) {
            const pin *p = &g_array_index(b->pins, pin, j);
            if (!p->driven)
                continue;
            graph_add_reader(p->value);
            g_ptr_array_add(f->driven, p->value);
            if (b->instance || f->is_part)
                find_shared(p->value, NULL, f->block.visit);
        }
    }
}

/* The last nodes on the way to `n` that these sources, and no others, can change. */
static void find_roots(node *n, unsigned sources, GPtrArray *roots, unsigned visit)
{
    if (demand_is_met(n) || n->visit == visit)
        return;
    n->visit = visit;
    if (n->sources == sources) {
        g_ptr_array_add(roots, n);
        return;
    }
    for (unsigned i = 0; i < n->count; i++)
        find_roots(n->operands[i], sources, roots, visit);
}

/* A block for each set of clocks, so that an edge evaluates only what it can change. */
static void write_outputs(folder *f)
{
    block *b = &f->block;
    for (unsigned sources = 1; sources < 1U << f->clocks->len; sources++) {
        g_autoptr(GPtrArray) roots = g_ptr_array_new();
        b->visit++;
        for (unsigned i = 0; i < f->driven->len; i++)
            find_roots(f->driven->pdata[i], sources, roots, b->visit);
        if (roots->len == 0)
            continue;
        size_t start = b->statements->len;
        block_compute(b, roots);
        g_autofree char *name = g_strdup_printf("t$%u", b->variables++);
        block_end(b, start, name, "*");
    }
}

/* What the outside can change stays a net each, since a foreign module may lie between two. */
static void write_net(block *b, node *n)
{
    if (demand_is_met(n))
        return;
    for (unsigned i = 0; i < n->count; i++)
        write_net(b, n->operands[i]);
    g_autofree char *value = block_operation(b, n);
    g_string_append_printf(b->statements, "assign %s = %s;\n", block_name(b, n, "wire"), value);
}

static void write_top(block *b, const boundary *top, GString *header)
{
    g_string_append_printf(header, "module %s (", top->module);
    for (unsigned i = 0; i < top->pins->len; i++) {
        const pin *p = &g_array_index(top->pins, pin, i);
        g_string_append_printf(header, "%s\n%s [%u:0] %s", i > 0 ? "," : "",
                               p->driven ? "output" : "input", p->value->width - 1, p->name);
        g_autofree char *value = block_value(b, p->value);
        if (p->driven)
            g_string_append_printf(b->statements, "assign %s = %s;\n", p->name, value);
    }
    g_string_append(header, ");\n");
}

static void write_instance(block *b, const boundary *other)
{
    g_string_append_printf(b->statements, "%s %s (", other->module, other->instance);
    for (unsigned i = 0; i < other->pins->len; i++) {
        const pin *p = &g_array_index(other->pins, pin, i);
        g_autofree char *value = block_value(b, p->value);
        g_string_append_printf(b->statements, "%s\n.%s(%s)", i > 0 ? "," : "", p->name, value);
        if (!p->driven)
            g_string_append_printf(b->declarations, "wire [%u:0] %s;\n", p->value->width - 1,
                                   value);
    }
    g_string_append(b->statements, ");\n");
}

static void write_state(folder *f)
{
    block *b = &f->block;
    for (unsigned i = 0; i < f->design.state->len; i++) {
        const node *n = f->design.state->pdata[i];
        g_string_append_printf(b->declarations, "reg [%u:0] %s", n->width - 1, n->text);
        if (n->depth > 0)
            g_string_append_printf(b->declarations, " [%u:0]", n->depth - 1);
        g_string_append(b->declarations, ";\n");
        if (n->initial->len > 0)
            g_string_append_printf(b->statements, "initial begin\n%send\n", n->initial->str);
    }
}

static void write_edge(folder *f, const node *clock)
{
    block *b = &f->block;
    g_autoptr(GPtrArray) state = reader_state_on(&f->design, clock);
    g_autoptr(GPtrArray) next = reader_next_values(state);
    size_t start = b->statements->len;
    block_update(b, state, next);
    g_autofree char *name = g_strdup_printf("t$%u", b->variables++);
    g_autofree char *edges = g_strdup_printf("posedge %s or negedge %s", clock->text, clock->text);
    block_end(b, start, name, edges);
}

static void write_scheduled(folder *f, GString *header)
{
    write_outputs(f);
    for (unsigned i = 0; i < f->driven->len; i++)
        write_net(&f->block, f->driven->pdata[i]);
    GArray *boundaries = f->design.boundaries;
    write_top(&f->block, &g_array_index(boundaries, boundary, 0), header);
    for (unsigned i = 1; i < boundaries->len; i++)
        write_instance(&f->block, &g_array_index(boundaries, boundary, i));
    for (unsigned i = 0; i < f->clocks->len; i++)
        write_edge(f, f->clocks->pdata[i]);
}

/* Appends the module, and then those that it leaves apart, each once. */
static void fold(const netlist *source, const char *module, bool is_part, GString *text)
{
    folder f = {
        .design = reader_read(source->modules, module, source->hints),
        .block = {.declarations = g_string_new(NULL),
                  .statements = g_string_new(NULL),
                  .locals = g_string_new(NULL),
                  .stores = g_string_new(NULL),
                  .named = g_ptr_array_new()},
        .clocks = g_ptr_array_new(),
        .driven = g_ptr_array_new(),
        .is_part = is_part,
    };
    find_clocks(&f);
    find_readers(&f);
    write_state(&f);
    if (source->stepped)
        stepped_write(&f.design, &f.block, f.clocks, source->hints, text);
    else
        write_scheduled(&f, text);
    g_string_append_printf(text, "%s%s%sendmodule\n", f.block.declarations->str,
                           f.block.stores->str, f.block.statements->str);

    GArray *boundaries = f.design.boundaries;
    for (unsigned i = 1; i < boundaries->len; i++) {
        const char *part = g_array_index(boundaries, boundary, i).module;
        if (g_hash_table_contains(source->modules, part) &&
            g_hash_table_add(source->folded, (char *)part))
            fold(source, part, true, text);
    }
}

int main(int argc, char **argv)
{
    bool stepped = argc == 6 && strcmp(argv[5], "--stepped") == 0;
    if (argc != 5 && !stepped)
        errx(EXIT_FAILURE, "usage: fold TOP INPUT.v OUTPUT.v HINTS.ini [--stepped]");
    g_autoptr(GError) error = NULL;
    g_autofree char *verilog = NULL;
    if (!g_file_get_contents(argv[2], &verilog, NULL, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    g_autoptr(GKeyFile) hints = g_key_file_new();
    if (!g_key_file_load_from_file(hints, argv[4], G_KEY_FILE_NONE, &error))
        errx(EXIT_FAILURE, "%s: %s", argv[4], error->message);
    netlist source = {reader_modules(verilog), hints, stepped,
                      g_hash_table_new(g_str_hash, g_str_equal)};
    g_autoptr(GString) text = g_string_new("/* verilator lint_off LATCH */\n");
    fold(&source, argv[1], false, text);
    if (!g_file_set_contents(argv[3], text->str, -1, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    return EXIT_SUCCESS;
}
