/* SPDX-License-Identifier: Apache-2.0 */
/* A loop over narrow elements can handle a word of them in each turn, and one on a core with
 * vectors more. Its marks and branches look as they did before, so this judges by the types. */
#include "extract/survey.h"

#define MOST_QUALIFIERS 16

static uint32_t word_bytes(const survey *s)
{
    return s->img->isa->wide ? 8 : 4;
}

static bool has_whole_elements(const survey *s, const dwarf_entry *variable, bool unlikely)
{
    bool is_volatile = false;
    const debug_tables *t = s->img->debug->entries;
    const dwarf_entry *e = &t->entries[debug_complete(t, variable).type];
    bool inside = false;
    for (int i = 0; i < MOST_QUALIFIERS && e->type != 0; i++, e = &t->entries[e->type]) {
        if (inside && e->tag == DW_TAG_pointer_type)
            return true;
        inside |= e->tag == DW_TAG_pointer_type || e->tag == DW_TAG_array_type;
        is_volatile |= e->tag == DW_TAG_volatile_type;
    }
    return !inside || is_volatile ||
           (e->tag == DW_TAG_base_type ? e->size_bytes >= word_bytes(s) : unlikely);
}

/* Whether a name, which may be a member's, may stand for elements that can be packed. */
static bool may_be_narrow(const survey *s, guint i, bool unlikely)
{
    const tokens *t = s->source->text;
    g_autofree char *name = g_strndup(t->at[i].text, t->at[i].length);
    bool is_member =
        tokens_is(t, i - 1, ".") || (tokens_is(t, i - 1, ">") && tokens_is(t, i - 2, "-"));
    const dwarf_entry *e = is_member ? NULL : debug_first_named(s->img, name);
    if (!e)
        return !unlikely && tokens_is(t, i + 1, "[");
    const debug_tables *all = s->img->debug->entries;
    for (; e; e = debug_next_named(s->img, e)) {
        const dwarf_entry *owner =
            debug_enclosing(all, debug_declaration(all, e), DW_TAG_subprogram);
        uint32_t line = owner ? debug_complete(all, owner).line : 0;
        if ((!owner ||
             (line >= t->at[s->source->first].line && line <= t->at[s->source->open].line)) &&
            !has_whole_elements(s, e, unlikely))
            return true;
    }
    return false;
}

bool packing_is_possible(const survey *s, uint32_t loop, code_range body, bool unlikely)
{
    bool accesses = false;
    isa_insn insn;
    for (uint32_t at = body.first; at < body.end && code_instruction_at(s->c, at, &insn);
         at += insn.size_bytes) {
        bool moves = insn.op == OP_LOAD || insn.op == OP_STORE;
        if ((insn.op == OP_STORE && insn.access_bytes == 1) ||
            (moves && unlikely && insn.access_bytes < word_bytes(s)))
            return false;
        accesses |= moves;
    }
    const tokens *t = s->source->text;
    const outline_node *node = &s->source->nodes[loop];
    for (guint i = node->first; i < node->loop_end; i++) {
        bool follows_operand = tokens_is(t, i - 1, "]") || g_ascii_isalnum(*t->at[i - 1].text);
        if (!accesses && !unlikely &&
            (tokens_is(t, i, "[") || (tokens_is(t, i, "*") && !follows_operand)))
            return true;
        if (!unlikely && tokens_is_name(t, i) &&
            hidden_by(s->source->macros, &t->at[i]) & HIDES_ACCESS)
            return true;
        if (accesses && tokens_is_name(t, i) && may_be_narrow(s, i, unlikely))
            return true;
    }
    return false;
}
