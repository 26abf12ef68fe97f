/* SPDX-License-Identifier: Apache-2.0 */
/* The tree of calls, drawn as a flame graph. */
#include "host/report/html/flame.h"

enum {
    MOST_NODES = 1 << 16, /* Past either limit, a call's time counts as its caller's. */
    MOST_DEPTH = 40,
    SLOT_BITS = 18, /* Twice the nodes, with those of tasks. */
    MOST_BOXES = 700,
    ROW_PIXELS = 20,
    CHARACTER_PIXELS = 7,
    ROOT = 0,
    INTERRUPTS = ROSTER_NONE, /* As a task. */
};

/* The root's children are tasks; theirs are functions. A child's index is above its parent's. */
typedef struct {
    uint32_t key; /* Of the task or the object. */
    uint32_t parent, child, sibling;
    uint32_t depth;
    uint64_t cycles;
} node;

typedef struct {
    uint32_t object, node;
    uint32_t interrupts; /* How many were open at its entry. */
} frame;

typedef struct {
    frame *frames;
    size_t count, room;
} stack;

struct flame {
    const timeline_setup *setup;
    node *nodes;
    uint32_t *slots; /* Finds a node by its parent and key; 0 where free. */
    uint32_t node_count, interrupts;
    stack *stacks; /* By task. */
    bool pruned;
};

flame *flame_new(const timeline_setup *setup)
{
    flame *f = g_new(flame, 1);
    *f = (flame){.setup = setup,
                 .nodes = g_new0(node, MOST_NODES + ROSTER_NONE + 1),
                 .slots = g_new0(uint32_t, 1 << SLOT_BITS),
                 .node_count = 1,
                 .stacks = g_new0(stack, setup->roster->entries->len)};
    return f;
}

void flame_free(flame *f)
{
    if (!f)
        return;
    for (guint i = 0; i < f->setup->roster->entries->len; i++)
        g_free(f->stacks[i].frames);
    g_free(f->stacks);
    g_free(f->slots);
    g_free(f->nodes);
    g_free(f);
}

static inline uint32_t child_of(flame *f, uint32_t parent, uint32_t key)
{
    uint32_t i = (parent * 0x85ebca6bU + key) * 0x9e3779b1U >> (32 - SLOT_BITS);
    for (; f->slots[i] != 0; i = (i + 1) % (1U << SLOT_BITS))
        if (f->nodes[f->slots[i]].key == key && f->nodes[f->slots[i]].parent == parent)
            return f->slots[i];
    node *above = &f->nodes[parent];
    if (parent != ROOT && (f->node_count >= MOST_NODES || above->depth == MOST_DEPTH)) {
        f->pruned = true;
        return parent;
    }
    f->nodes[f->node_count] =
        (node){.key = key, .parent = parent, .sibling = above->child, .depth = above->depth + 1};
    return f->slots[i] = above->child = f->node_count++;
}

static inline void enter(flame *f, const event *e)
{
    stack *s = &f->stacks[e->task];
    if (G_UNLIKELY(s->count == s->room)) {
        s->room = 2 * s->room + 16;
        s->frames = g_renew(frame, s->frames, s->room);
    }
    uint32_t parent = s->count > 0 && s->frames[s->count - 1].interrupts >= f->interrupts
                          ? s->frames[s->count - 1].node
                          : child_of(f, ROOT, f->interrupts > 0 ? INTERRUPTS : e->task);
    s->frames[s->count++] = (frame){e->object, child_of(f, parent, e->object), f->interrupts};
}

static inline void leave(flame *f, const event *e)
{
    stack *s = &f->stacks[e->task];
    size_t at = s->count;
    while (at > 0 && s->frames[at - 1].object != e->object)
        at--;
    if (at == 0)
        return;
    if (e->kind == EVENT_EXIT)
        f->nodes[s->frames[at - 1].node].cycles += e->self_cycles;
    for (s->count--; at <= s->count; at++)
        s->frames[at - 1] = s->frames[at];
}

void flame_take(flame *f, const event *events, size_t count)
{
    for (const event *e = events; e < events + count; e++) {
        if (e->kind == EVENT_ENTER)
            enter(f, e);
        else if (e->kind == EVENT_EXIT || e->kind == EVENT_UNFINISHED)
            leave(f, e);
        else if (e->kind == EVENT_INTERRUPT)
            f->interrupts++;
        else if (e->kind == EVENT_RESUME && f->interrupts > 0)
            f->interrupts--;
    }
}

typedef struct {
    uint32_t node;
    uint64_t start_cycles;
} box;

static const char *name_of(const flame *f, const node *n)
{
    if (n->parent != ROOT)
        return ((const object *)f->setup->objects->pdata[n->key])->name;
    return n->key == INTERRUPTS ? "(interrupts)" : roster_at(f->setup->roster, n->key)->name;
}

static int wider(const void *a, const void *b, void *context)
{
    const node *nodes = context;
    uint64_t x = nodes[((const box *)a)->node].cycles, y = nodes[((const box *)b)->node].cycles;
    return (x < y) - (x > y);
}

/* Returns false if there are too many boxes of at least this width. */
static bool lay_out(const flame *f, GArray *boxes, uint64_t least_cycles)
{
    g_array_set_size(boxes, 0);
    g_array_append_val(boxes, (box){0});
    for (guint i = 0; i < boxes->len && boxes->len <= MOST_BOXES; i++) {
        box parent = g_array_index(boxes, box, i);
        g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(box));
        for (uint32_t n = f->nodes[parent.node].child; n != 0; n = f->nodes[n].sibling)
            if (f->nodes[n].cycles >= least_cycles)
                g_array_append_val(children, (box){.node = n});
        g_array_sort_with_data(children, wider, f->nodes);
        for (guint k = 0; k < children->len; k++) {
            box child = {g_array_index(children, box, k).node, parent.start_cycles};
            parent.start_cycles += f->nodes[child.node].cycles;
            g_array_append_val(boxes, child);
        }
    }
    return boxes->len <= MOST_BOXES;
}

static void draw_box(const flame *f, const box *b, plot *graph, page *p, uint32_t clock_hz)
{
    static const char *const fills[] = {"#f9c58d", "#f7b27e", "#fbd9a0", "#f4a988",
                                        "#fce3b4", "#f6bd9f", "#f3cf7a"};
    const node *n = &f->nodes[b->node];
    const char *name = name_of(f, n);
    double total = (double)f->nodes[ROOT].cycles;
    double left = 100 * (double)b->start_cycles / total, width = 100 * (double)n->cycles / total;
    g_autofree char *tip =
        g_strdup_printf("%s: %s, %.1f%%", name, page_cycles(p, n->cycles, clock_hz), width);
    plot_layer(graph, NULL, tip, "using 1:2:1:3:2:4 with boxxyerror lc rgb '%s'",
               n->parent == ROOT ? "#dde3e9" : fills[g_str_hash(name) % G_N_ELEMENTS(fills)]);
    PLOT_ROW(graph, left, n->depth - 1, left + width, n->depth);
    size_t room = (size_t)(width / 100 * (PLOT_WIDE_PIXELS - 60) / CHARACTER_PIXELS);
    if (room >= 4)
        plot_set(graph, "set label '%s' at %.6g,%.1f left front offset 0.4,0",
                 plot_word_within(graph, name, room - 1), left, n->depth - 0.5);
}

void flame_draw(flame *f, page *p, uint32_t clock_hz)
{
    for (uint32_t n = f->node_count - 1; n > ROOT; n--)
        f->nodes[f->nodes[n].parent].cycles += f->nodes[n].cycles;
    uint64_t total = f->nodes[ROOT].cycles;
    if (total == 0)
        return;
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(box));
    uint64_t least_cycles = total / PLOT_WIDE_PIXELS + 1;
    while (!lay_out(f, boxes, least_cycles))
        least_cycles *= 2;
    uint32_t depth = MAX(1, f->nodes[g_array_index(boxes, box, boxes->len - 1).node].depth);
    plot *graph = plot_new(PLOT_WIDE_PIXELS, 64 + depth * ROW_PIXELS, false);
    plot_label(graph, PLOT_X, "% of the exec time of finished calls", PLOT_TIGHT | PLOT_FROM_ZERO);
    plot_label(graph, PLOT_Y, NULL, PLOT_TIGHT | PLOT_NAMED | PLOT_FROM_ZERO);
    plot_cover(graph, PLOT_X, 100);
    plot_cover(graph, PLOT_Y, depth);
    plot_set(graph, "unset grid; unset key; set border 0; set tmargin 0.3; set style fill solid "
                    "border rgb '#ffffff'");
    for (guint i = 1; i < boxes->len; i++)
        draw_box(f, &g_array_index(boxes, box, i), graph, p, clock_hz);
    g_autofree char *caption =
        g_strdup_printf("Callees stand on their callers; point at a box for its figures. The full "
                        "width is %s. Boxes under %s are not drawn.%s",
                        page_cycles(p, total, clock_hz), page_count(p, least_cycles, "cycle"),
                        f->pruned ? " The deepest calls count as their callers." : "");
    page_plot(p, graph, caption, "Flame graph");
}
