/* SPDX-License-Identifier: Apache-2.0 */
/* Turns multiplexers into `if` statements.
 *
 * A register takes its next value at once, by a blocking assignment, which spares Verilator a copy
 * of it in every cycle. Its readers come first where they can, and otherwise read a saved value. */
#include "sim/fold/block.h"

#include "sim/fold/demand.h"

#include <math.h>
#include <string.h>

#define RESET_ABSENT 0.97 /* The least chance of that, in a test that counts as a reset. */

static update *add_update(GPtrArray *updates, node *target, node *value)
{
    update *u = g_new(update, 1);
    *u = (update){.target = target, .value = value};
    g_ptr_array_add(updates, u);
    return u;
}

static char *new_variable(block *b, unsigned width, const char *type)
{
    char *name = g_strdup_printf("v$%u", b->variables++);
    g_string_append_printf(b->depth > 0 ? b->locals : b->declarations, "%s [%u:0] %s;\n", type,
                           width - 1, name);
    return name;
}

static const char *set_name(block *b, node *n, const char *name)
{
    n->name = name;
    g_ptr_array_add(b->named, n);
    return name;
}

const char *block_name(block *b, node *n, const char *type)
{
    return set_name(b, n, new_variable(b, n->width, type));
}

void block_forget(block *b, unsigned count)
{
    while (b->named->len > count)
        ((node *)g_ptr_array_steal_index(b->named, b->named->len - 1))->name = NULL;
}

static void keep(block *b, node *n)
{
    g_autofree char *value = block_value(b, n);
    if (!demand_is_met(n))
        SAY(b, "%s = %s;\n", block_name(b, n, "reg"), value);
}

static void keep_likely(block *b, GPtrArray *updates)
{
    g_autoptr(GPtrArray) likely = demand_likely(b, updates);
    for (unsigned i = 0; i < likely->len; i++)
        keep(b, likely->pdata[i]);
}

static void write_arm(block *b, const char *variable, node *n)
{
    unsigned known = b->named->len;
    g_autoptr(GPtrArray) alone = g_ptr_array_new_with_free_func(g_free);
    add_update(alone, NULL, n);
    b->depth++;
    keep_likely(b, alone);
    g_autofree char *value = block_value(b, n);
    SAY(b, "%s = %s;\n", variable, value);
    b->depth--;
    block_forget(b, known);
}

static void write_choice(block *b, node *n, node *condition, node *high, node *low)
{
    g_autofree char *test = block_value(b, condition);
    char *variable = new_variable(b, n->width, "reg");
    SAY(b, "if (%s) begin\n", test);
    write_arm(b, variable, high);
    SAY(b, "end else begin\n");
    write_arm(b, variable, low);
    SAY(b, "end\n");
    set_name(b, n, variable);
}

/* Verilator would turn a choice between two bits back into a gate, and evaluate both. */
static void write_gate(block *b, node *n, node *first, node *second)
{
    g_autofree char *test = block_value(b, first);
    char *variable = new_variable(b, 1, "reg");
    SAY(b, "%s = %s;\nif (%s%s) begin\n", variable, test, n->kind == NODE_OR ? "!" : "", variable);
    write_arm(b, variable, second);
    SAY(b, "end\n");
    set_name(b, n, variable);
}

/* An entry is a 1, a key and its value. Keys are spread over the table by Fibonacci hashing. */
static void write_recall(block *b, node *n)
{
    node *key = n->operands[0];
    keep(b, key);
    g_autofree char *wanted = block_value(b, key);
    g_autofree char *hash = new_variable(b, 64, "reg");
    g_autofree char *entry = new_variable(b, 1 + key->width + n->width, "reg");
    g_autofree char *fresh = new_variable(b, n->width, "reg");
    g_autofree char *slot = g_strdup_printf("%s[%s[63:%u]]", n->text, hash, 64 - RECALL_SLOT_BITS);
    SAY(b, "%s = {%u'b0, %s} * 64'h9E3779B97F4A7C15;\n", hash, 64 - key->width, wanted);
    SAY(b, "%s = %s;\nif (" UNLIKELY("%s[%u:%u] != {1'b1, %s}") ") begin\n", entry, slot, entry,
        key->width + n->width, n->width, wanted);
    write_arm(b, fresh, n->operands[1]);
    SAY(b, "%s = {1'b1, %s, %s};\n%s = %s;\nend\n", entry, wanted, fresh, slot, entry);
    SAY(b, "%s = %s[%u:0];\n", block_name(b, n, "reg"), entry, n->width - 1);
}

static char *pattern_of(const node *n)
{
    switch (n->kind) {
    case NODE_SLICE:
        return g_strdup_printf("@[%u:%u]", n->low + n->width - 1, n->low);
    case NODE_REPEAT:
        return g_strdup_printf("{%u{@}}", n->width);
    case NODE_CONCAT: {
        GString *list = g_string_new("{@");
        for (unsigned i = 1; i < n->count; i++)
            g_string_append(list, ", @");
        return g_string_free(g_string_append_c(list, '}'), false);
    }
    case NODE_MUX:
        return g_strdup("@ ? @ : @");
    case NODE_NOT:
        return g_strdup("~@");
    case NODE_AND:
        return g_strdup("@ & @");
    case NODE_OR:
        return g_strdup("@ | @");
    case NODE_STORE:
        return g_strdup("@[@] <= @");
    default:
        return g_strdup(n->text);
    }
}

char *block_operation(block *b, node *n)
{
    g_autofree char *pattern = pattern_of(n);
    GString *text = g_string_new(NULL);
    unsigned used = 0;
    for (const char *c = pattern; *c; c++) {
        g_autofree char *part = *c == '@' ? block_value(b, n->operands[used++]) : g_strndup(c, 1);
        g_string_append(text, part);
    }
    return g_string_free(text, false);
}

static char *leaf_value(node *n)
{
    if (n->kind == NODE_CONSTANT)
        return g_strdelimit(g_strdup_printf("{%u'b%s}", n->width, n->text), "X", '0');
    n->saved |= n->assigned;
    return g_strconcat(n->text, n->assigned && n->kind == NODE_REGISTER ? "$old" : "", NULL);
}

char *block_value(block *b, node *n)
{
    node **in = n->operands;
    if (n->count == 0)
        return leaf_value(n);
    if (!n->name && n->kind == NODE_MUX &&
        (demand_is_worth_skipping(in[1], in[0], true) ||
         demand_is_worth_skipping(in[2], in[0], false)))
        write_choice(b, n, in[0], in[1], in[2]);
    if (!n->name && n->kind == NODE_RECALL)
        write_recall(b, n);
    if (!n->name && demand_is_gate(n)) {
        unsigned first = demand_first(n);
        if (demand_is_worth_skipping(in[1 - first], in[first], n->kind == NODE_AND))
            write_gate(b, n, in[first], in[1 - first]);
    }
    if (n->name)
        return g_strdup(n->name);
    g_autofree char *operation = block_operation(b, n);
    return g_strdup_printf("{%s}", operation); /* Braces keep its width, and can be sliced. */
}

void block_end(block *b, size_t start, const char *name, const char *events)
{
    g_autofree char *head = g_strdup_printf(
        "task %s;\n%s%sbegin\n", name, events ? "" : "/* verilator public */\n", b->locals->str);
    g_string_insert(b->statements, (gssize)start, head);
    g_string_truncate(b->locals, 0);
    SAY(b, "end\nendtask\n");
    if (events)
        SAY(b, "always @(%s) %s;\n", events, name);
}

void block_compute(block *b, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < nodes->len; i++)
        add_update(wanted, NULL, nodes->pdata[i]);
    keep_likely(b, wanted);
    for (unsigned i = 0; i < nodes->len; i++)
        keep(b, nodes->pdata[i]);
}

static GPtrArray *branch_of(GPtrArray *updates, node *test, bool level)
{
    if (test->kind == NODE_NOT)
        return branch_of(updates, test->operands[0], !level);
    for (unsigned i = 0; i < updates->len; i++) {
        update *u = updates->pdata[i];
        if (!u->target && u->value == test)
            return u->branches[level];
    }
    update *u = add_update(updates, NULL, test);
    u->branches[0] = g_ptr_array_new();
    u->branches[1] = g_ptr_array_new();
    return u->branches[level];
}

/* The branch in which a test has this level. Where that takes two tests, the more widely used comes
 * first, so that many registers share it. */
static GPtrArray *branch_when(GPtrArray *updates, node *test, bool level)
{
    node **in = test->operands;
    if (test->kind == NODE_NOT)
        return branch_when(updates, in[0], !level);
    if (test->name || test->kind != (level ? NODE_AND : NODE_OR))
        return branch_of(updates, test, level);
    bool first = !in[0]->name && (in[1]->name || in[1]->readers > in[0]->readers);
    return branch_when(branch_when(updates, in[first], level), in[!first], level);
}

static void place(GPtrArray *updates, node *target, node *value)
{
    node **in = value->operands;
    if (value == target)
        return;
    bool is_choice = value->kind == NODE_MUX && !value->name;
    if (is_choice && (in[1] == target || in[2] == target)) {
        bool level = in[2] == target;
        place(branch_when(updates, in[0], level), target, in[level ? 1 : 2]);
    } else if (is_choice && value->readers <= 1) {
        place(branch_of(updates, in[0], true), target, in[1]);
        place(branch_of(updates, in[0], false), target, in[2]);
    } else {
        add_update(updates, target, value);
    }
}

static void find_reads(block *b, node *n, GPtrArray *reads)
{
    if (n->name || n->visit == b->visit)
        return;
    n->visit = b->visit;
    if (n->kind == NODE_REGISTER || n->kind == NODE_MEMORY)
        g_ptr_array_add(reads, n);
    for (unsigned i = 0; i < n->count; i++)
        find_reads(b, n->operands[i], reads);
}

static bool is_blocking(const block *b, const node *target)
{
    return (target->kind == NODE_REGISTER || b->commits) && !target->shared;
}

static void find_uses(block *b, const update *u, update *whole)
{
    find_reads(b, u->value, whole->reads);
    if (u->target && is_blocking(b, u->target))
        g_ptr_array_add(whole->writes, u->target);
    for (unsigned level = 0; level < 2 && !u->target; level++) {
        for (unsigned i = 0; i < u->branches[level]->len; i++)
            find_uses(b, u->branches[level]->pdata[i], whole);
    }
}

static void count_reads(const update *u, bool pending)
{
    for (unsigned i = 0; i < u->reads->len; i++) {
        node *n = u->reads->pdata[i];
        n->pending_reads = pending ? n->pending_reads + 1 : n->pending_reads - 1;
    }
}

/* How many registers would need saving, if this update came before the other pending ones. */
static unsigned conflicts(const update *u)
{
    count_reads(u, false);
    unsigned count = 0;
    for (unsigned i = 0; i < u->writes->len; i++) {
        const node *n = u->writes->pdata[i];
        count += n->pending_reads > 0 && !n->saved;
    }
    count_reads(u, true);
    return count;
}

static void order_updates(block *b, GPtrArray *updates)
{
    update **list = (update **)updates->pdata;
    for (unsigned i = 0; i < updates->len; i++) {
        list[i]->reads = g_ptr_array_new();
        list[i]->writes = g_ptr_array_new();
        b->visit++;
        find_uses(b, list[i], list[i]);
        count_reads(list[i], true);
    }
    for (unsigned done = 0; done < updates->len; done++) {
        unsigned best = done;
        unsigned fewest = G_MAXUINT;
        for (unsigned i = done; i < updates->len && fewest > 0; i++) {
            unsigned count = conflicts(list[i]);
            best = count < fewest ? i : best;
            fewest = MIN(count, fewest);
        }
        update *chosen = list[best];
        memmove((void *)&list[done + 1], (void *)&list[done], (best - done) * sizeof(update *));
        list[done] = chosen;
        count_reads(chosen, false);
    }
}

static void write_updates(block *b, GPtrArray *updates);

static void mark_assigned(const update *u, bool assigned)
{
    for (unsigned i = 0; i < u->writes->len; i++)
        ((node *)u->writes->pdata[i])->assigned = assigned;
}

/* Whether it can be done at once is known only later, so it calls a task: see define_store(). */
static void write_store(block *b, node *store)
{
    if (!b->commits) {
        g_autofree char *statement = block_operation(b, store);
        SAY(b, "%s;\n", statement);
        return;
    }
    g_autofree char *address = block_value(b, store->operands[1]);
    g_autofree char *data = block_value(b, store->operands[2]);
    SAY(b, "%s$store%zu(%s, %s);\n", store->operands[0]->text, b->stores->len, address, data);
}

/* A register is in one update of a list, so before that update it has its old value. */
static void write_update(block *b, const update *u)
{
    bool is_store = u->value->kind == NODE_STORE;
    g_autofree char *value = is_store ? NULL : block_value(b, u->value);
    if (is_store) {
        write_store(b, u->value);
    } else if (u->target) {
        const char *later = b->commits ? "$new =" : " <=";
        SAY(b, "%s%s %s;\n", u->target->text, is_blocking(b, u->target) ? " =" : later, value);
    } else {
        SAY(b, "if (%s) begin\n", value);
        write_updates(b, u->branches[1]);
        SAY(b, "end else begin\n");
        mark_assigned(u, false);
        write_updates(b, u->branches[0]);
        SAY(b, "end\n");
    }
    mark_assigned(u, true);
}

static bool reads_any(block *b, node *n, GPtrArray *registers)
{
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    b->visit++;
    find_reads(b, n, reads);
    for (unsigned i = 0; i < reads->len; i++) {
        if (g_ptr_array_find(registers, reads->pdata[i], NULL))
            return true;
    }
    return false;
}

/* Computes those of the likely nodes that an update needs or would spoil. The rest wait, so that
 * few values are alive at a time. */
static void keep_due(block *b, GPtrArray *likely, const update *u)
{
    g_autoptr(GPtrArray) spoiled = g_ptr_array_new();
    for (unsigned i = 0; i < likely->len; i++) {
        if (reads_any(b, likely->pdata[i], u->writes))
            g_ptr_array_add(spoiled, likely->pdata[i]);
    }
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    b->visit++;
    find_uses(b, u, &(update){.reads = unused, .writes = unused});
    for (unsigned i = 0; i < spoiled->len; i++)
        find_reads(b, spoiled->pdata[i], unused);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (unsigned i = 0; i < likely->len; i++) {
        if (((node *)likely->pdata[i])->visit == b->visit)
            g_ptr_array_add(due, likely->pdata[i]);
    }
    for (unsigned i = 0; i < due->len; i++)
        keep(b, due->pdata[i]);
}

static void write_updates(block *b, GPtrArray *updates)
{
    unsigned known = b->named->len;
    g_autoptr(GPtrArray) likely = demand_likely(b, updates);
    order_updates(b, updates);
    for (unsigned i = 0; i < updates->len; i++) {
        keep_due(b, likely, updates->pdata[i]);
        write_update(b, updates->pdata[i]);
    }
    block_forget(b, known);
}

/* Lists a register's reset apart, as a last override, and gives its next value otherwise. */
static node *without_reset(GPtrArray *resets, node *target, node *next)
{
    node **in = next->operands;
    if (next->kind != NODE_MUX || next->name || next->readers > 1)
        return next;
    bool level = in[0]->chance < 0.5;
    node *value = in[level ? 1 : 2];
    if (value->kind != NODE_CONSTANT || fabs(in[0]->chance - level) < RESET_ABSENT)
        return next;
    add_update(branch_of(resets, in[0], level), target, value);
    return in[level ? 2 : 1];
}

static void define_store(block *b, const node *memory, size_t number)
{
    const node *store = memory->next->pdata[0];
    while (store->kind == NODE_MUX)
        store = store->operands[store->operands[1] == memory ? 2 : 1];
    if (store == memory)
        return;
    unsigned address_top = store->operands[1]->width - 1;
    g_autofree char *task = g_strdup_printf("%s$store%zu", memory->text, number);
    g_string_append_printf(b->stores, "task %s(input [%u:0] a$, input [%u:0] d$);\n", task,
                           address_top, memory->width - 1);
    if (!memory->shared && !memory->saved) {
        g_string_append_printf(b->stores, "%s[a$] = d$;\nendtask\n", memory->text);
        return;
    }
    g_string_append_printf(b->declarations, "reg %s$w;\nreg [%u:0] %s$a;\nreg [%u:0] %s$d;\n", task,
                           address_top, task, memory->width - 1, task);
    g_string_append_printf(b->stores, "begin %s$w = 1; %s$a = a$; %s$d = d$; end\nendtask\n", task,
                           task, task);
    g_string_append_printf(b->commits, "if (%s$w) begin %s[%s$a] = %s$d; %s$w = 0; end\n", task,
                           memory->text, task, task, task);
}

/* Keeps a register's old value for the readers that come after its assignment. */
static void protect(block *b, const node *n, size_t start)
{
    g_autofree char *saving = NULL;
    if (n->saved) {
        g_string_append_printf(b->locals, "reg [%u:0] %s$old;\n", n->width - 1, n->text);
        saving = g_strdup_printf("%s$old = %s;\n", n->text, n->text);
    } else if (n->shared && b->commits) {
        g_string_append_printf(b->declarations, "reg [%u:0] %s$new;\n", n->width - 1, n->text);
        g_string_append_printf(b->commits, "%s = %s$new;\n", n->text, n->text);
        saving = g_strdup_printf("%s$new = %s;\n", n->text, n->text);
    }
    if (saving)
        g_string_insert(b->statements, (gssize)start, saving);
}

void block_update(block *b, GPtrArray *state, GPtrArray *next)
{
    g_autoptr(GPtrArray) updates = g_ptr_array_new();
    g_autoptr(GPtrArray) resets = g_ptr_array_new();
    for (unsigned i = 0; i < state->len; i++)
        place(updates, state->pdata[i], without_reset(resets, state->pdata[i], next->pdata[i]));
    size_t start = b->statements->len;
    size_t number = b->stores->len;
    unsigned known = b->named->len;
    b->depth++;
    for (unsigned i = 0; i < resets->len; i++)
        keep(b, ((update *)resets->pdata[i])->value);
    write_updates(b, updates);
    write_updates(b, resets);
    b->depth--;
    block_forget(b, known);
    for (unsigned i = 0; i < state->len; i++) {
        node *n = state->pdata[i];
        if (n->kind == NODE_REGISTER)
            protect(b, n, start);
        else if (b->commits)
            define_store(b, n, number);
        n->assigned = false;
        n->saved = false;
    }
}
