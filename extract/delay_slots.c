/* SPDX-License-Identifier: Apache-2.0 */
/* GCC fills a delay slot with the first instruction at the jump's target, or finds that one
 * needless, and lets the jump lead past it. The marks stay where they were, for other ways to meet.
 */
#include "extract/survey.h"

static bool are_alike(const survey *s, uint32_t one, uint32_t other)
{
    isa_insn a;
    isa_insn b;
    return code_instruction_at(s->c, one, &a) && code_instruction_at(s->c, other, &b) &&
           a.op == b.op && a.writes == b.writes && a.rs1 == b.rs1 && a.rs2 == b.rs2 &&
           a.imm == b.imm;
}

static void blame_overshot(survey *s, uint32_t from, const code_transfer *t)
{
    const sighting *all = ITEMS(s->sightings, sighting);
    uint32_t end = COUNT_BELOW(all, s->sightings->len, address, t->target);
    const code_transfer *next = end > 0 ? sightings_transfer(s, all[end - 1].address) : NULL;
    if (end == 0 || (next && next->last < t->target))
        return;
    uint32_t first = COUNT_BELOW(all, end, address, all[end - 1].address);
    uint32_t owner = sightings_owner(s, t->target);
    bool overshoots = are_alike(s, t->last, t->target - (t->last - t->address));
    for (uint32_t i = first; i < end; i++) {
        if (all[i].node == from)
            return;
        overshoots |= all[i].node == owner;
    }
    for (uint32_t i = first; i < end && overshoots; i++)
        survey_blame(s, all[i].node, FAULT_RESHAPED);
}

bool delay_slots_check(survey *s, uint32_t from, const code_transfer *t)
{
    if (!s->optimised || t->last == t->address)
        return true;
    if (s->marked && t->kind != TRANSFER_CALL && code_function_at(s->c, t->target) == s->host)
        blame_overshot(s, from, t);
    /* GCC may move a whole arm into an annulled delay slot, and leave its mark on the other. */
    isa_insn insn;
    return !(t->conditional && code_instruction_at(s->c, t->address, &insn) && insn.annuls);
}
