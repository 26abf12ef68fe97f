/* SPDX-License-Identifier: Apache-2.0 */
/* Follows the stack pointer through a function's code. Call-frame information fills the gaps: alone
 * it says nothing of the stack pointer once there is a frame pointer, and Clang leaves it stale in
 * epilogues. */
#include "extract/code_private.h"
#include "extract/frame_private.h"

#include <string.h>

#define VARIES UINT32_MAX
#define STEPS_PER_BYTE 64

typedef struct {
    uint32_t address, end;
    uint32_t size_bytes; /* Of the frame, or VARIES. */
    uint32_t pointer;    /* The place in the frame whose address it takes, or VARIES. */
    uint8_t rd;
    bool from_stack; /* `pointer` counts from the stack pointer, not the CFA. */
    bool stores;
} instruction;

typedef struct {
    uint32_t known;    /* A mask of registers. */
    uint32_t on_stack; /* Those whose value counts from the CFA. */
    uint32_t values[ISA_ZERO + 1];
} state;

typedef struct {
    image *img;
    uint32_t function;
    GHashTable *states; /* By the address of a block. */
    GArray *queue;
    GArray *seen; /* Of instruction, once for each visit. */
    int64_t budget;
} walker;

static void set(state *s, uint8_t reg, bool known, bool on_stack, uint32_t value)
{
    s->known = (s->known & ~isa_mask(reg)) | (known ? isa_mask(reg) : 0);
    s->on_stack = (s->on_stack & ~isa_mask(reg)) | (on_stack ? isa_mask(reg) : 0);
    s->values[reg] = reg == ISA_ZERO ? 0 : value;
}

static void execute(const image *img, const isa_insn *insn, state *s)
{
    const isa *arch = img->isa;
    state old = *s;
    uint32_t inputs = isa_mask(insn->rs1) | isa_mask(insn->rs2);
    uint32_t sum =
        (old.values[insn->rs1] << (insn->shift & 31)) + old.values[insn->rs2] + insn->imm;
    bool known = (old.known & inputs) == inputs && insn->shift < 32;
    bool on_stack = old.on_stack & inputs;
    s->known &= ~insn->writes;
    if (insn->predicated)
        return;
    if (insn->opens_window || insn->closes_window) {
        uint8_t from = insn->opens_window ? arch->stack : arch->frame;
        set(s, insn->opens_window ? arch->frame : arch->stack, old.known & isa_mask(from), true,
            old.values[from]);
    }
    if (insn->stack_bytes != 0)
        set(s, arch->stack, old.known & isa_mask(arch->stack), true,
            old.values[arch->stack] + (uint32_t)insn->stack_bytes);
    else if (insn->op == OP_ADD || insn->op == OP_CONST || insn->op == OP_UPPER ||
             insn->opens_window)
        set(s, insn->rd, known, on_stack, sum);
    else if (insn->op == OP_OR)
        set(s, insn->rd, known && !on_stack, false, old.values[insn->rs1] | insn->imm);
    else if (insn->op == OP_LOAD && inputs == 0 && insn->access_bytes == 4 &&
             image_read_constant(img, insn->imm, 4, &sum))
        set(s, insn->rd, true, false, sum);
}

static void reach(walker *w, uint32_t address, const state *s)
{
    if (code_function_at(&w->img->code->code, address) != w->function)
        return;
    state *old = g_hash_table_lookup(w->states, GUINT_TO_POINTER(address));
    uint32_t agreed = old ? old->known & s->known & ~(old->on_stack ^ s->on_stack) : 0;
    for (uint8_t reg = 0; old && reg < ISA_ZERO; reg++)
        agreed &= old->values[reg] == s->values[reg] ? ~0U : ~isa_mask(reg);
    if (old && agreed == old->known)
        return;
    if (old)
        old->known = agreed;
    else
        g_hash_table_insert(w->states, GUINT_TO_POINTER(address), g_memdup2(s, sizeof *s));
    g_array_append_val(w->queue, address);
}

static bool visit(walker *w, uint32_t address, isa_insn *insn, const state *s)
{
    uint8_t stack = w->img->isa->stack;
    if (--w->budget < 0 || !code_instruction_at(&w->img->code->code, address, insn))
        return false;
    bool fixed = (s->known & s->on_stack & isa_mask(stack)) && (int32_t)s->values[stack] <= 0;
    bool adds = insn->op == OP_ADD && insn->rd != stack && insn->rs2 == ISA_ZERO && !insn->shift;
    instruction seen = {.address = address,
                        .end = address + insn->size_bytes,
                        .size_bytes = fixed ? -s->values[stack] : VARIES,
                        .pointer = VARIES,
                        .rd = insn->rd,
                        .from_stack = adds && insn->rs1 == stack,
                        .stores = insn->stores || insn->op == OP_STORE};
    if (seen.from_stack)
        seen.pointer = insn->imm;
    else if (adds && (s->known & s->on_stack & isa_mask(insn->rs1)))
        seen.pointer = s->values[insn->rs1] + insn->imm;
    g_array_append_val(w->seen, seen);
    return true;
}

static void leave_block(walker *w, const isa_insn *insn, const code_transfer *t, state s)
{
    const isa *arch = w->img->isa;
    state skipped = s;
    isa_insn slot;
    execute(w->img, insn, &s);
    if (t->last != t->address && visit(w, t->last, &slot, &s))
        execute(w->img, &slot, &s);
    bool calls = t->kind == TRANSFER_CALL || t->kind == TRANSFER_TRAP;
    if (calls) /* A routine that is called through the second link builds its caller's frame. */
        s.known &= ~(arch->call_clobbers & ~isa_mask(arch->stack)) &
                   ~(insn->rd == arch->second_link && insn->rd != ISA_ZERO ? ~0U : 0);
    else if (t->target != CODE_NONE)
        reach(w, t->target, &s);
    for (uint32_t i = 0; i < t->table_count; i++)
        reach(w, t->table[i], &s);
    if (t->conditional || (calls && code_call_returns(&w->img->code->code, t)))
        reach(w, t->next, insn->annuls || (insn->predicated && !calls) ? &skipped : &s);
}

static void walk_block(walker *w, uint32_t address)
{
    const code *c = &w->img->code->code;
    state s = *(const state *)g_hash_table_lookup(w->states, GUINT_TO_POINTER(address));
    isa_insn insn;
    while (code_function_at(c, address) == w->function && visit(w, address, &insn, &s)) {
        uint32_t n = COUNT_BELOW(c->transfers, c->transfer_count, address, address);
        if (n < c->transfer_count && c->transfers[n].address == address) {
            leave_block(w, &insn, &c->transfers[n], s);
            return;
        }
        if (insn.stops)
            return;
        execute(w->img, &insn, &s);
        address += insn.size_bytes;
    }
}

static GArray *walk_function(image *img, uint32_t function)
{
    const code_function *f = &img->code->code.functions[function];
    g_autoptr(GHashTable) states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    walker w = {img, function, states, queue, g_array_new(false, false, sizeof(instruction)), 0};
    for (uint32_t i = 0; i < f->range_count; i++)
        w.budget += STEPS_PER_BYTE * (int64_t)(f->ranges[i].end - f->ranges[i].first);
    state start = {0};
    set(&start, img->isa->stack, true, true, 0);
    reach(&w, f->entry, &start);
    for (uint32_t done = 0; done < queue->len; done++)
        walk_block(&w, ITEMS(queue, uint32_t)[done]);
    g_array_sort(w.seen, compare_words);
    instruction *all = ITEMS(w.seen, instruction);
    uint32_t count = 0;
    for (uint32_t i = 0; i < w.seen->len && w.budget >= 0; i++) {
        if (count == 0 || all[count - 1].address != all[i].address)
            all[count++] = all[i];
        else if (all[count - 1].size_bytes != all[i].size_bytes)
            all[count - 1].size_bytes = VARIES;
    }
    return g_array_set_size(w.seen, count);
}

/* The instructions of the function that holds an address, from there on. */
static const instruction *instructions_from(image *img, uint32_t address, uint32_t *count)
{
    const code *c = code_of(img, NULL);
    uint32_t function = c ? code_function_at(c, address) : CODE_NONE;
    *count = 0;
    if (function == CODE_NONE)
        return NULL;
    g_rec_mutex_lock(&img->lock);
    GArray *all = g_hash_table_lookup(img->frame_sizes, GUINT_TO_POINTER(function));
    if (!all) {
        all = walk_function(img, function);
        g_hash_table_insert(img->frame_sizes, GUINT_TO_POINTER(function), all);
    }
    g_rec_mutex_unlock(&img->lock);
    uint32_t n = COUNT_BELOW(ITEMS(all, instruction), all->len, end, address + 1ULL);
    *count = all->len - n;
    return *count > 0 ? ITEMS(all, instruction) + n : NULL;
}

static const debug_tables *rules_of(image *img)
{
    const code *c = code_of(img, NULL);
    g_rec_mutex_lock(&img->lock);
    if (c && !img->debug->asked_frames) {
        const code_span *spans = ITEMS(img->code->spans, code_span);
        g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint32_t));
        for (uint32_t i = 1; i < img->code->spans->len; i++)
            if (spans[i - 1].function != CODE_NONE)
                g_array_append_vals(words, (uint32_t[]){spans[i - 1].first, spans[i].first}, 2);
        img->debug->frames =
            debug_ask(img, &(dwarf_request){DWARF_FRAMES, ITEMS(words, uint32_t), words->len});
        img->debug->asked_frames = true;
    }
    g_rec_mutex_unlock(&img->lock);
    return img->debug->frames;
}

bool frame_rule_at(image *img, uint32_t address, frame_rule *rule)
{
    const debug_tables *t = rules_of(img);
    uint32_t n = t ? COUNT_BELOW(t->places, t->place_count, first, address + 1ULL) : 0;
    if (n == 0 || address >= t->places[n - 1].end)
        return false;
    *rule = (frame_rule){t->places[n - 1].base, (int32_t)t->places[n - 1].number};
    return true;
}

bool frame_size_at(image *img, uint32_t address, uint32_t *size_bytes)
{
    uint32_t count = 0;
    const instruction *at = instructions_from(img, address, &count);
    frame_rule rule;
    if (at && at->address == address && at->size_bytes != VARIES)
        *size_bytes = at->size_bytes;
    else if (frame_rule_at(img, address, &rule) && rule.base == img->isa->stack &&
             rule.offset_bytes >= 0)
        *size_bytes = (uint32_t)rule.offset_bytes;
    else
        return false;
    return true;
}

bool frame_register_depth(image *img, uint32_t reg, code_range range, int32_t *below_bytes)
{
    uint32_t count = 0;
    const instruction *at = instructions_from(img, range.first, &count);
    bool known = false;
    for (; count > 0 && at->address < range.end; count--, at++) {
        frame_rule rule = {reg, 0};
        if (reg == img->isa->stack &&
            !frame_size_at(img, at->address, (uint32_t *)&rule.offset_bytes))
            return false;
        if (reg != img->isa->stack && (!frame_rule_at(img, at->address, &rule) || rule.base != reg))
            continue;
        *below_bytes = known ? MAX(*below_bytes, rule.offset_bytes) : rule.offset_bytes;
        known = true;
    }
    return known;
}

uint32_t frame_store_before(image *img, uint32_t address)
{
    uint32_t count = 0;
    const instruction *at = instructions_from(img, address - 1, &count);
    return at && at->end == address && at->stores ? at->address : address;
}

static bool pointer_of(image *img, const instruction *at, int32_t *offset_bytes)
{
    uint32_t size_bytes = 0;
    if (at->pointer == VARIES || (at->from_stack && !frame_size_at(img, at->address, &size_bytes)))
        return false;
    *offset_bytes = (int32_t)(at->pointer - size_bytes);
    return true;
}

bool frame_takes_address(image *img, code_range range, int32_t offset_bytes)
{
    uint32_t count = 0;
    const instruction *at = instructions_from(img, range.first, &count);
    for (int32_t found = 0; count > 0 && at->address < range.end; count--, at++)
        if (pointer_of(img, at, &found) && found == offset_bytes)
            return true;
    return false;
}

bool frame_pointer_before(image *img, uint32_t address, uint32_t reg, int32_t *offset_bytes)
{
    uint32_t count = 0;
    const instruction *at = instructions_from(img, address - 1, &count);
    return at && at->end == address && at->rd == reg && pointer_of(img, at, offset_bytes);
}
