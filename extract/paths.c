/* SPDX-License-Identifier: Apache-2.0 */
/* Backward searches over the flow of control. */
#include "extract/paths.h"

GArray *paths_direct_edges(const code *c)
{
    GArray *edges = g_array_sized_new(false, false, sizeof(path_edge), c->transfer_count);
    for (const code_transfer *t = c->transfers; t < c->transfers + c->transfer_count; t++)
        if (t->target != CODE_NONE)
            g_array_append_vals(edges, &(path_edge){t->target, t->address}, 1);
    g_array_sort(edges, compare_words);
    return edges;
}

static bool is_after(path_edge a, path_edge b)
{
    return a.to != b.to ? a.to > b.to : a.from > b.from;
}

void paths_update(paths *p, const GArray *direct)
{
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(path_edge));
    for (uint32_t i = 0; i < p->c->transfer_count; i++) {
        const code_transfer *t = &p->c->transfers[i];
        for (uint32_t k = 0; k < t->table_count; k++)
            g_array_append_vals(cases, &(path_edge){t->table[k], t->address}, 1);
    }
    g_array_sort(cases, compare_words);
    const path_edge *a = ITEMS(direct, path_edge);
    const path_edge *b = ITEMS(cases, path_edge);
    g_array_set_size(p->edges, direct->len + cases->len);
    for (uint32_t i = 0, k = 0; i + k < p->edges->len;) {
        path_edge *merged = &ITEMS(p->edges, path_edge)[i + k];
        *merged = i == direct->len || (k < cases->len && is_after(a[i], b[k])) ? b[k++] : a[i++];
    }
}

static bool step_before(const paths *p, uint32_t address, path_step *step)
{
    *step = (path_step){0};
    if (!sweep_insn_before(p->s, address, &step->insn))
        return false;
    isa_insn jump;
    if ((sweep_marks(p->s, step->insn.address) & MARK_SLOT) &&
        sweep_insn_before(p->s, step->insn.address, &jump)) {
        step->slot = step->insn;
        step->insn = jump;
        step->has_slot = !jump.annuls;
    }
    if (isa_runs_on(&step->insn) || !isa_resumes(&step->insn))
        return isa_runs_on(&step->insn);
    uint32_t callee = code_function_at(p->c, step->insn.target);
    return !(sweep_marks(p->s, address) & MARK_ENTRY) &&
           (callee == CODE_NONE || p->returns[callee]);
}

bool paths_is_start(const paths *p, uint32_t address)
{
    /* Without Thumb-2, a large function jumps far within itself by a call. */
    unsigned marks = sweep_marks(p->s, address);
    bool far_jump = p->s->img->isa == &isa_thumb && (marks & MARK_BODY);
    return (marks & MARK_ENTRY) || ((marks & MARK_CALLED) && !far_jump);
}

bool paths_next(paths *p, uint32_t address, uint32_t *cursor, path_step *step)
{
    const path_edge *edges = ITEMS(p->edges, path_edge);
    p->budget--;
    if (*cursor == 0) {
        *cursor = 1 + COUNT_BELOW(edges, p->edges->len, to, address);
        if (step_before(p, address, step))
            return true;
    }
    if (*cursor > p->edges->len || edges[*cursor - 1].to != address)
        return false;
    *step = (path_step){.taken = true};
    const isa_insn *insn = &step->insn;
    sweep_insn_at(p->s, edges[(*cursor)++ - 1].from, &step->insn);
    step->has_slot =
        insn->slot_bytes > 0 && sweep_insn_at(p->s, insn->address + insn->size_bytes, &step->slot);
    return true;
}

uint32_t paths_clobbers(const paths *p, const path_step *step)
{
    const image *img = p->s->img;
    if (!isa_resumes(&step->insn) || step->taken)
        return 0;
    /* The prologues of -msave-restore change only sp, t0, t1 and t2. */
    const symbol *symbols = ITEMS(img->symbols, symbol);
    uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, step->insn.target);
    bool prologue = n < img->symbols->len && symbols[n].address == step->insn.target &&
                    g_str_has_prefix(symbols[n].name, "__riscv_save_");
    return prologue ? 0xe4 : img->isa->call_clobbers;
}

/* What is sought: the value that a register or stack slot has at an address, plus `addend`. */
typedef struct {
    uint32_t address;
    uint32_t offset; /* From `reg`, if `in_memory`. */
    uint32_t addend;
    uint8_t reg;
    bool in_memory;
    bool needs_upper; /* The addend was or-ed in, which is a sum only with an upper part. */
} sought;

/* Carries `q` back over one instruction. A constant shows as the zero register. */
static bool carry_back(const paths *p, const isa_insn *insn, sought *q)
{
    const isa *arch = p->s->img->isa;
    bool simple = insn->rs2 == ISA_ZERO && insn->shift == 0;
    if (q->in_memory && insn->op == OP_STORE && insn->rs1 == q->reg &&
        insn->imm - q->offset + 7 < 11) {
        if (insn->imm != q->offset)
            return q->offset - insn->imm >= insn->access_bytes && q->offset - insn->imm < 8;
        *q = (sought){.addend = q->addend, .reg = insn->rd};
        return simple && insn->access_bytes >= 4 && !insn->predicated;
    }
    if (!(insn->writes & isa_mask(q->reg)))
        return true;
    if (q->in_memory || insn->rd != q->reg || !simple || insn->predicated ||
        (q->needs_upper && insn->op != OP_UPPER))
        return false;
    q->needs_upper = insn->op == OP_OR && insn->imm < 1024;
    if (insn->op == OP_UPPER || insn->op == OP_CONST || insn->op == OP_ADD || q->needs_upper) {
        q->reg = insn->rs1;
        q->addend += insn->imm;
        return true;
    }
    uint32_t literal = 0;
    if (insn->op != OP_LOAD || insn->access_bytes < 4)
        return false;
    if (insn->rs1 == ISA_ZERO && image_read_constant(p->s->img, insn->imm, 4, &literal)) {
        *q = (sought){.addend = q->addend + literal, .reg = ISA_ZERO};
        return true;
    }
    *q = (sought){.addend = q->addend, .reg = insn->rs1, .offset = insn->imm, .in_memory = true};
    return insn->rs1 == arch->stack || insn->rs1 == arch->frame;
}

/* Queues a question unless it has been asked. Fails if a loop changes the value. */
static bool ask(GArray *queue, GHashTable *asked, const sought *q)
{
    gint64 key = (gint64)((uint64_t)q->address << 32 | (q->offset & 0xffffff) << 8 |
                          (uint32_t)q->in_memory << 7 | q->reg);
    void *addend = NULL;
    if (g_hash_table_lookup_extended(asked, &key, NULL, &addend))
        return GPOINTER_TO_UINT(addend) == q->addend;
    g_hash_table_insert(asked, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(q->addend));
    g_array_append_vals(queue, q, 1);
    return true;
}

static guint hash_question(const void *key)
{
    uint64_t bits = *(const uint64_t *)key;
    return (guint)(bits >> 32) * 31 + (guint)bits;
}

static bool seek_constant(paths *p, const sought *first, uint32_t *value)
{
    g_autoptr(GHashTable) asked = g_hash_table_new_full(hash_question, g_int64_equal, g_free, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(sought));
    ask(queue, asked, first);
    bool found = false;
    for (uint32_t done = 0; done < queue->len; done++) {
        sought q = ITEMS(queue, sought)[done];
        bool global = q.reg != ISA_ZERO && q.reg == p->s->img->isa->global_pointer &&
                      p->global_pointer != CODE_NONE;
        if (q.reg == ISA_ZERO || global) {
            uint32_t constant = q.addend + (global ? p->global_pointer : 0);
            if (found && *value != constant)
                return false;
            *value = constant;
            found = true;
            continue;
        }
        if (p->budget < 0 || paths_is_start(p, q.address))
            return false;
        path_step step;
        for (uint32_t cursor = 0; paths_next(p, q.address, &cursor, &step);) {
            sought earlier = q;
            if ((paths_clobbers(p, &step) & isa_mask(q.reg)) ||
                (step.has_slot && !carry_back(p, &step.slot, &earlier)) ||
                !carry_back(p, &step.insn, &earlier))
                return false;
            earlier.address = step.insn.address;
            if (!ask(queue, asked, &earlier))
                return false;
        }
    }
    return found;
}

bool paths_constant(paths *p, uint32_t address, uint8_t reg, uint32_t *value)
{
    return seek_constant(p, &(sought){.address = address, .reg = reg}, value);
}

bool paths_spilled_constant(paths *p, uint32_t address, uint8_t reg, uint32_t offset,
                            uint32_t *value)
{
    return seek_constant(p, &(sought){address, offset, .reg = reg, .in_memory = true}, value);
}

/* A routine that is called through the second link, or that copies the first into it. */
static bool sets_link(const isa *arch, const path_step *step)
{
    const isa_insn *insn = &step->insn;
    if (insn->is_transfer)
        return step->taken && insn->kind == TRANSFER_CALL;
    return insn->op == OP_ADD && insn->rs1 == arch->link && insn->rs2 == ISA_ZERO &&
           insn->shift == 0 && insn->imm == 0;
}

/* Whether a load takes back from the stack the link that its function was called with. */
static bool restores_link(paths *p, const isa_insn *load)
{
    const isa *arch = p->s->img->isa;
    uint32_t function = code_function_at(p->c, load->address);
    if (load->op != OP_LOAD || load->rs1 != arch->stack || function == CODE_NONE)
        return false;
    path_step step;
    for (uint32_t cursor = 0; paths_next(p, p->c->functions[function].entry, &cursor, &step);)
        if (step.taken && step.insn.kind == TRANSFER_CALL)
            return step.insn.rd == arch->second_link;
    return false;
}

/* Calls on the way are passed over: code that keeps a link across one knows its callee. A value
 * that comes from outside all known code is a link by the calling convention. */
bool paths_hold_link(paths *p, uint32_t address)
{
    const isa *arch = p->s->img->isa;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(queue, address);
    for (uint32_t done = 0; done < queue->len; done++) {
        path_step step;
        for (uint32_t cursor = 0; paths_next(p, ITEMS(queue, uint32_t)[done], &cursor, &step);) {
            if (step.insn.writes & isa_mask(arch->second_link)) {
                if (!sets_link(arch, &step) && !restores_link(p, &step.insn))
                    return false;
            } else if (p->budget < 0 || (step.taken && step.insn.kind == TRANSFER_CALL)) {
                return false; /* Its link is another register: this one is an argument. */
            } else if (g_hash_table_add(seen, GUINT_TO_POINTER(step.insn.address))) {
                g_array_append_val(queue, step.insn.address);
            }
        }
    }
    return true;
}
