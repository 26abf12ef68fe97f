/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a function does anything that would keep a compiler from dropping a call of it. */
#include "extract/survey.h"

#define MOST_FUNCTIONS 64
#define WINDOW_FRAME_POINTER 30

/* What a scan in the order of addresses knows of where stores go. */
typedef struct {
    bool exposes_frame; /* Another register than the stack pointer has pointed into a frame. */
    uint32_t inside;    /* The registers that may do so now. */
} bases;

/* Returns whether the instruction stores outside the frames. */
static bool follow(bases *b, const isa_insn *insn, uint8_t stack)
{
    bool derives = (b->inside | isa_mask(stack)) & (isa_mask(insn->rs1) | isa_mask(insn->rs2));
    /* What was not decoded may have read any register. */
    derives |= insn->op == OP_OTHER && insn->stores && b->exposes_frame;
    if (insn->op == OP_STORE)
        return !derives;
    uint32_t written = insn->writes & ~isa_mask(stack);
    if (insn->opens_window) {
        b->inside |= isa_mask(WINDOW_FRAME_POINTER);
    } else if (derives && (insn->op != OP_LOAD || b->exposes_frame)) {
        b->inside |= written;
        b->exposes_frame |= written != 0;
    } else if (insn->op != OP_OTHER) {
        b->inside &= ~written;
    }
    return false;
}

static bool stores_or_calls(const survey *s, code_range range, bases *b, GArray *functions)
{
    isa_insn insn;
    for (uint32_t at = range.first; at < range.end;) {
        if (!code_instruction_at(s->c, at, &insn)) {
            at += s->img->isa->align_bytes;
            continue;
        }
        if (follow(b, &insn, s->img->isa->stack))
            return true;
        const code_transfer *t =
            insn.is_transfer ? code_transfer_at(s->c, at + insn.slot_bytes) : NULL;
        if (t && (t->kind == TRANSFER_TRAP || (t->kind == TRANSFER_CALL && t->target == CODE_NONE)))
            return true;
        uint32_t callee = t ? code_function_at(s->c, t->target) : CODE_NONE;
        for (guint i = 0; i < functions->len; i++)
            callee = ITEMS(functions, uint32_t)[i] == callee ? CODE_NONE : callee;
        if (callee != CODE_NONE && functions->len < MOST_FUNCTIONS)
            g_array_append_val(functions, callee);
        at += insn.size_bytes;
    }
    return false;
}

bool effects_are_seen(const survey *s)
{
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(functions, s->host);
    bases b = {0};
    for (guint i = 0; i < functions->len; i++) {
        b.inside = b.exposes_frame ? UINT32_MAX : 0;
        const code_function *f = &s->c->functions[ITEMS(functions, uint32_t)[i]];
        for (uint32_t n = 0; n < f->range_count; n++)
            if (stores_or_calls(s, f->ranges[n], &b, functions))
                return true;
    }
    return false;
}
