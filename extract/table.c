/* SPDX-License-Identifier: Apache-2.0 */
/* Resolves a jump table without knowing any compiler's pattern. Each path to the jump is run on
 * symbols. If the target then depends only on constants and on one value that the path bounds, it
 * is worked out for every value within the bound. */
#include "extract/paths.h"

#include <string.h>

#define MAX_STEPS 48   /* In one path. */
#define MAX_RUNS 2048  /* Of paths, for one jump. */
#define MAX_CASES 8192 /* In one table. */
#define MAX_NODES (ISA_ZERO + 2 + MAX_STEPS * 4 + 4)
#define UNKNOWN (MAX_NODES - 1) /* Stands in when the nodes run out; it is never bounded. */

/* A value. The first 32 are the registers where the path starts, and the next is zero. */
typedef struct {
    isa_op op; /* OP_ADD, OP_SHR, OP_AND, OP_OR, OP_LOAD (from a), or OP_OTHER. */
    uint16_t a, b;
    uint32_t imm;
    uint8_t shift, access_bytes;
    bool is_signed;
    bool spilled; /* A load of what the frame held where the path starts. */
    enum {
        OPEN,
        KNOWN,
        VARIES
    } state;
    uint32_t value;
} node;

typedef struct {
    uint16_t address, value;
    uint8_t size_bytes;
    bool is_signed;
} cell;

/* `value` is below `limit + slack`. */
typedef struct {
    uint16_t value, limit;
    uint32_t slack;
} bound;

typedef struct {
    paths *p;
    uint32_t start;
    node nodes[MAX_NODES];
    uint16_t node_count;
    uint16_t regs[ISA_ZERO + 1];
    uint16_t compared[2];
    cell cells[MAX_STEPS * 2 + 1];
    uint32_t cell_count;
    cell stored[MAX_STEPS * 2]; /* Every store on the path. */
    uint32_t stored_count;
    bound bounds[MAX_STEPS * 2];
    uint32_t bound_count;
} machine;

static uint16_t fresh(machine *m, node n)
{
    if (m->node_count == UNKNOWN)
        return UNKNOWN;
    m->nodes[m->node_count] = n;
    return m->node_count++;
}

/* The same operation on the same values gives the same node. */
static uint16_t make(machine *m, isa_op op, uint16_t a, uint16_t b, uint32_t imm, uint8_t shift)
{
    if (op == OP_ADD && b == ISA_ZERO && imm == 0 && shift == 0)
        return a;
    const node *inner = &m->nodes[a];
    if (op == OP_SHR && shift <= 32 && inner->op == OP_ADD && inner->shift == 32 &&
        inner->b == ISA_ZERO) /* How RV64 extends an index with zeros. */
        return make(m, OP_ADD, inner->a, ISA_ZERO, 0, (uint8_t)(32 - shift));
    for (uint16_t i = ISA_ZERO + 1; i < m->node_count; i++) {
        const node *n = &m->nodes[i];
        if (n->op == op && n->a == a && n->b == b && n->imm == imm && n->shift == shift)
            return i;
    }
    return fresh(m, (node){.op = op, .a = a, .b = b, .imm = imm, .shift = shift});
}

static uint16_t sum(machine *m, const isa_insn *insn)
{
    return make(m, OP_ADD, m->regs[insn->rs1], m->regs[insn->rs2], insn->imm, insn->shift);
}

static uint16_t base_of(const machine *m, uint16_t value, uint32_t *offset)
{
    const node *n = &m->nodes[value];
    bool displaced = n->op == OP_ADD && n->b == ISA_ZERO && n->shift == 0;
    *offset = displaced ? n->imm : 0;
    return displaced ? n->a : value;
}

/* Whether a load reads a word of the frame that the path has not stored to. */
static bool is_spilled(const machine *m, uint16_t address, const isa_insn *insn)
{
    const isa *arch = m->p->s->img->isa;
    uint32_t offset = 0;
    uint16_t base = base_of(m, address, &offset);
    for (uint32_t i = 0; i < m->stored_count; i++) {
        uint32_t other = 0;
        if (base_of(m, m->stored[i].address, &other) == base &&
            (other - offset < insn->access_bytes || offset - other < m->stored[i].size_bytes))
            return false;
    }
    return (base == arch->stack || base == arch->frame) && insn->access_bytes >= 4;
}

static uint16_t load(machine *m, const isa_insn *insn)
{
    uint16_t address = sum(m, insn);
    for (const cell *c = m->cells; c < m->cells + m->cell_count; c++)
        if (c->address == address && c->size_bytes == insn->access_bytes &&
            (c->size_bytes >= 4 || c->is_signed == insn->is_signed))
            return c->value;
    uint16_t value = fresh(m, (node){.op = OP_LOAD,
                                     .a = address,
                                     .b = ISA_ZERO,
                                     .access_bytes = insn->access_bytes,
                                     .spilled = is_spilled(m, address, insn),
                                     .is_signed = insn->is_signed});
    m->cells[m->cell_count++] = (cell){address, value, insn->access_bytes, insn->is_signed};
    return value;
}

static void store(machine *m, const isa_insn *insn)
{
    uint16_t address = sum(m, insn);
    uint32_t offset = 0;
    uint16_t base = base_of(m, address, &offset);
    uint32_t kept = 0;
    for (const cell *c = m->cells; c < m->cells + m->cell_count; c++) {
        uint32_t other = 0;
        if (base_of(m, c->address, &other) == base && other - offset >= insn->access_bytes &&
            offset - other >= c->size_bytes)
            m->cells[kept++] = *c;
    }
    m->cell_count = kept;
    if (insn->access_bytes >= 4)
        m->cells[m->cell_count++] = (cell){address, m->regs[insn->rd], insn->access_bytes, false};
}

static void forget(machine *m, uint32_t registers)
{
    for (unsigned reg = 0; reg < ISA_ZERO; reg++)
        if (registers & isa_mask(reg))
            m->regs[reg] = fresh(m, (node){.state = VARIES});
}

static void execute(machine *m, const isa_insn *insn)
{
    uint16_t a = m->regs[insn->rs1];
    uint16_t result = UNKNOWN;
    if (insn->op == OP_STORE)
        m->stored[m->stored_count++] =
            (cell){.address = sum(m, insn), .size_bytes = insn->access_bytes};
    if (insn->sets_flags)
        m->compared[0] = m->compared[1] = UNKNOWN;
    if (insn->predicated) {
        m->cell_count = 0;
        if (insn->op == OP_COMPARE)
            m->compared[0] = m->compared[1] = UNKNOWN;
    } else if (insn->op == OP_OR) {
        result = make(m, OP_OR, a, ISA_ZERO, insn->imm, 0);
    } else if (insn->op == OP_UPPER || insn->op == OP_CONST || insn->op == OP_ADD) {
        result = sum(m, insn);
    } else if (insn->op == OP_AND) {
        result = make(m, OP_AND, a, ISA_ZERO, insn->imm, 0);
        m->bounds[m->bound_count++] = (bound){result, ISA_ZERO, insn->imm + 1};
    } else if (insn->op == OP_SHR) {
        result = make(m, OP_SHR, a, ISA_ZERO, 0, insn->shift);
        if (!m->p->s->img->isa->wide && insn->shift > 0 && insn->shift < 32)
            m->bounds[m->bound_count++] = (bound){result, ISA_ZERO, 1U << (32 - insn->shift)};
    } else if (insn->op == OP_LOAD) {
        result = load(m, insn);
    } else if (insn->op == OP_STORE) {
        store(m, insn);
    } else if (insn->op == OP_COMPARE) {
        m->compared[0] = a;
        m->compared[1] = make(m, OP_ADD, m->regs[insn->rs2], ISA_ZERO, insn->imm, 0);
    } else if (insn->stores) {
        m->cell_count = 0;
    }
    forget(m, insn->writes & ~(result == UNKNOWN ? 0 : isa_mask(insn->rd)));
    if (result != UNKNOWN && insn->rd != ISA_ZERO)
        m->regs[insn->rd] = result;
}

static void run(machine *m, const path_step *step)
{
    execute(m, &step->insn);
    isa_condition when = step->insn.condition;
    if (when != WHEN_OTHER) {
        /* Each condition is "x < y" or its opposite, "y <= x". */
        bool swapped = when == WHEN_ABOVE || when == WHEN_NOT_ABOVE;
        bool holds = step->taken == (when == WHEN_BELOW || when == WHEN_ABOVE);
        bool second = swapped == holds;
        m->bounds[m->bound_count++] = (bound){m->compared[second], m->compared[!second], !holds};
    }
    if (step->has_slot)
        execute(m, &step->slot);
    uint32_t clobbered = paths_clobbers(m->p, step);
    if (clobbered) {
        forget(m, clobbered);
        m->cell_count = 0;
        m->compared[0] = m->compared[1] = UNKNOWN;
    }
}

static bool is_spilled_constant(machine *m, node *n)
{
    if (n->spilled && n->state == OPEN) {
        uint32_t offset = 0;
        uint8_t base = (uint8_t)base_of(m, n->a, &offset);
        n->state = paths_spilled_constant(m->p, m->start, base, offset, &n->value) ? KNOWN : VARIES;
    }
    return n->state == KNOWN;
}

/* Works out every node that `wanted` rests on, with node `index` at `value`. Operands come before
 * their users, so one pass down finds them and one pass up computes them. */
static bool evaluate(machine *m, uint16_t wanted, uint16_t index, uint32_t value, uint32_t *result)
{
    bool needed[MAX_NODES] = {false};
    uint32_t values[MAX_NODES];
    needed[wanted] = true;
    for (uint16_t i = wanted; i > ISA_ZERO; i--) {
        if (needed[i] && i != index && m->nodes[i].op == OP_OTHER)
            return false;
        if (needed[i] && i != index && !is_spilled_constant(m, &m->nodes[i]))
            needed[m->nodes[i].a] = needed[m->nodes[i].b] = true;
    }
    if (index != UNKNOWN && !needed[index])
        return false;
    for (uint16_t i = 0; i <= wanted; i++) {
        node *n = &m->nodes[i];
        if (!needed[i])
            continue;
        if (i == index || i == ISA_ZERO) {
            values[i] = i == ISA_ZERO ? 0 : value;
        } else if (i < ISA_ZERO) {
            if (n->state == OPEN)
                n->state = paths_constant(m->p, m->start, (uint8_t)i, &n->value) ? KNOWN : VARIES;
            if (n->state == VARIES)
                return false;
            values[i] = n->value;
        } else if (n->state == KNOWN) {
            values[i] = n->value;
        } else if (n->op == OP_LOAD) {
            if (!image_read_constant(m->p->s->img, values[n->a], n->access_bytes, &values[i]))
                return false;
            if (n->is_signed && n->access_bytes < 4)
                values[i] = isa_extend(values[i], 8U * n->access_bytes);
        } else if (n->shift >= 32) {
            return false;
        } else {
            values[i] = n->op == OP_AND   ? values[n->a] & n->imm
                        : n->op == OP_OR  ? values[n->a] | n->imm
                        : n->op == OP_SHR ? values[n->a] >> n->shift
                                          : (values[n->a] << n->shift) + values[n->b] + n->imm;
        }
    }
    *result = values[wanted];
    return true;
}

static bool add_target(const paths *p, const code_transfer *jump, uint32_t target, GArray *targets)
{
    target &= ~1U;
    if (code_function_at(p->c, target) == jump->function &&
        (sweep_marks(p->s, target) & MARK_START)) {
        g_array_append_val(targets, target);
        return true;
    }
    /* Compilers send cases that cannot happen to the function's end. */
    return jump->function != CODE_NONE && p->c->functions[jump->function].ranges[0].end == target &&
           !(sweep_marks(p->s, target) & MARK_ENTRY);
}

static bool enumerate(machine *m, const code_transfer *jump, uint16_t target, bound b,
                      GArray *targets)
{
    uint32_t count = 0;
    uint32_t address = 0;
    uint32_t offset = 0;
    if (b.value == UNKNOWN || b.value == ISA_ZERO)
        return false;
    /* A bound on x + k is one on x. */
    uint16_t index = base_of(m, b.value, &offset);
    if (!evaluate(m, target, index, -offset, &address) || !evaluate(m, b.limit, UNKNOWN, 0, &count))
        return false;
    count += b.slack;
    uint32_t known = targets->len;
    bool sound = count > 0 && count <= MAX_CASES && index != ISA_ZERO;
    for (uint32_t i = 0; i < count && sound; i++) {
        const node *n = &m->nodes[b.value];
        if (n->op == OP_AND && (i & ~n->imm))
            continue;
        sound = --m->p->budget > 0 && evaluate(m, target, index, i - offset, &address) &&
                add_target(m->p, jump, address, targets);
    }
    if (!sound)
        g_array_set_size(targets, known);
    return sound;
}

typedef struct {
    paths *p;
    const code_transfer *jump;
    const table_helper *helper;
    isa_insn insn;
    path_step steps[MAX_STEPS]; /* From the jump backwards. */
    uint32_t runs;
    GArray *targets;
    machine m;
} search;

/* Whether a step shares its condition with a later transfer of its IT block that was not taken. */
static bool is_skipped(const search *q, uint32_t index)
{
    const isa_insn *insn = &q->steps[index].insn;
    for (uint32_t i = index; q->steps[i].insn.predicated; i--) {
        const path_step *later = &q->steps[i];
        if (later->insn.is_transfer)
            return i != index && !later->taken && later->insn.kind != TRANSFER_CALL &&
                   later->insn.predicate == insn->predicate;
        if (i == 0 || later->insn.sets_flags || later->insn.op == OP_COMPARE)
            break;
    }
    return false;
}

/* Where one of libgcc's switch helpers returns to, given the index in r0. */
static uint16_t helper_target(machine *m, const search *q, const table_helper *helper)
{
    bool words = helper->entry_bytes == 4;
    uint32_t table = words ? (q->jump->next + 3) & ~3U : q->jump->next;
    isa_insn entry = {.rs2 = ISA_ZERO,
                      .imm = table,
                      .shift = helper->entry_bytes / 2,
                      .access_bytes = helper->entry_bytes,
                      .is_signed = helper->is_signed};
    return make(m, OP_ADD, load(m, &entry), ISA_ZERO, table, !words);
}

static bool proves(search *q, uint32_t length)
{
    machine *m = &q->m;
    m->p = q->p;
    m->start = q->steps[length - 1].insn.address;
    m->node_count = ISA_ZERO + 1;
    m->cell_count = m->stored_count = m->bound_count = 0;
    m->compared[0] = m->compared[1] = UNKNOWN;
    m->nodes[UNKNOWN] = (node){.state = VARIES};
    for (uint16_t reg = 0; reg <= ISA_ZERO; reg++) {
        m->regs[reg] = reg;
        m->nodes[reg] = (node){.state = OPEN};
    }
    for (uint32_t i = length; i-- > 0;)
        if (!is_skipped(q, i))
            run(m, &q->steps[i]);
    uint16_t target = q->helper               ? helper_target(m, q, q->helper)
                      : q->insn.op == OP_LOAD ? load(m, &q->insn)
                                              : sum(m, &q->insn);
    if (q->insn.op == OP_LOAD && q->insn.access_bytes < 4) /* Halfwords from the next address. */
        target = make(m, OP_ADD, target, ISA_ZERO, q->jump->next, 1);
    /* Comparisons are tighter than masks, and come later. */
    for (uint32_t i = m->bound_count; i-- > 0;)
        if (enumerate(m, q->jump, target, m->bounds[i], q->targets))
            return true;
    return false;
}

static bool may_bound(const isa_insn *insn)
{
    return insn->condition != WHEN_OTHER || insn->op == OP_AND || insn->op == OP_SHR;
}

/* Whether every way of making the path longer proves the targets. */
static bool extend(search *q, uint32_t address, uint32_t length, bool bounded)
{
    if (length == MAX_STEPS || paths_is_start(q->p, address))
        return false;
    path_step *step = &q->steps[length];
    bool reached = false;
    for (uint32_t cursor = 0; paths_next(q->p, address, &cursor, step);) {
        if (sweep_marks(q->p->s, step->insn.address) & MARK_FILL && !step->taken &&
            !(sweep_marks(q->p->s, step->insn.address) & MARK_TARGET))
            continue;
        bool now = bounded || may_bound(&step->insn) || (step->has_slot && may_bound(&step->slot));
        if (++q->runs > MAX_RUNS || q->p->budget < 0 ||
            !((now && proves(q, length + 1)) || extend(q, step->insn.address, length + 1, now)))
            return false;
        reached = true;
    }
    return reached;
}

const table_helper *table_helper_of(const image *img, const code_transfer *call)
{
    static const table_helper helpers[] = {{"__gnu_thumb1_case_uqi", 1, false},
                                           {"__gnu_thumb1_case_sqi", 1, true},
                                           {"__gnu_thumb1_case_uhi", 2, false},
                                           {"__gnu_thumb1_case_shi", 2, true},
                                           {"__gnu_thumb1_case_si", 4, true}};
    if (img->isa != &isa_thumb || call->kind != TRANSFER_CALL)
        return NULL;
    const symbol *symbols = ITEMS(img->symbols, symbol);
    uint32_t n = COUNT_BELOW(symbols, img->symbols->len, address, call->target);
    for (; n < img->symbols->len && symbols[n].address == call->target; n++)
        for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
            if (strcmp(symbols[n].name, helpers[i].name) == 0)
                return &helpers[i];
    return NULL;
}

bool table_resolve(paths *p, const code_transfer *jump, GArray *targets)
{
    g_autofree search *q = g_new(search, 1);
    q->p = p;
    q->jump = jump;
    q->helper = table_helper_of(p->s->img, jump);
    q->runs = 0;
    q->targets = targets;
    return sweep_insn_at(p->s, jump->address, &q->insn) && !q->insn.opaque &&
           extend(q, jump->address, 0, false) && targets->len > 0;
}
