/* SPDX-License-Identifier: Apache-2.0 */
/* Reduces location expressions and call-frame rules to the few forms that a bus can show. */
#include "extract/dwarf_reader.h"

typedef struct {
    dwarf_reader *r;
    dwarf_entry *e;
} owner;

typedef struct {
    library_frame *at, *end;
} frame_list;

dwarf_place *reader_add_place(dwarf_reader *r, dwarf_entry *e)
{
    dwarf_buffer *places = &r->tables[TABLE_OF_PLACES];
    if (e->place_count++ == 0)
        e->first_place = (uint32_t)(places->size_bytes / sizeof(dwarf_place));
    return reader_add(places, sizeof(dwarf_place));
}

static bool is_constant(const library_op *op, uint64_t *value)
{
    bool literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *value = literal ? (uint64_t)op->atom - DW_OP_lit0 : op->number;
    return literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static void set_start(const library_op *op, dwarf_place *p)
{
    unsigned atom = op->atom;
    p->kind = PLACE_COMPUTED;
    p->number = (uint32_t)op->number;
    if (atom == DW_OP_addr) {
        p->kind = PLACE_ADDRESS;
        p->number = reader_address(op->number);
        p->unlinked = p->number == 0;
    } else if (atom == DW_OP_fbreg) {
        p->kind = PLACE_FRAME_BASE;
    } else if (atom == DW_OP_call_frame_cfa) {
        p->kind = PLACE_CFA;
        p->number = 0;
    } else if ((atom >= DW_OP_breg0 && atom <= DW_OP_breg31) || atom == DW_OP_bregx) {
        p->kind = PLACE_INDIRECT;
        p->base = (uint16_t)(atom == DW_OP_bregx ? op->number : atom - DW_OP_breg0);
        p->number = (uint32_t)(atom == DW_OP_bregx ? op->number2 : op->number);
    } else if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
        p->kind = PLACE_REGISTER;
        p->base = (uint16_t)(atom == DW_OP_regx ? op->number : atom - DW_OP_reg0);
        p->number = 0;
    }
}

/* How Clang describes a variable with two values that it has shrunk to a byte. */
static bool is_flag(const library_op *ops, size_t count, dwarf_place *p)
{
    if (count < 2 || ops[0].atom != DW_OP_deref_size || ops[0].number != 1 ||
        ops[count - 1].atom != DW_OP_stack_value)
        return false;
    p->scale = 1;
    for (size_t i = 1; i < count - 1; i++) {
        uint64_t operand = 0;
        if (ops[i].atom == DW_OP_plus_uconst) {
            p->bias += ops[i].number;
        } else if (is_constant(&ops[i], &operand) && ops[i + 1].atom == DW_OP_plus) {
            p->bias += operand;
            i++;
        } else if (is_constant(&ops[i], &operand) && ops[i + 1].atom == DW_OP_mul) {
            p->scale *= operand;
            p->bias *= operand;
            i++;
        } else {
            return false;
        }
    }
    return true;
}

static void reduce(const library_op *ops, size_t count, dwarf_place *p)
{
    set_start(ops, p);
    size_t used = 1;
    for (; used < count && ops[used].atom == DW_OP_plus_uconst; used++)
        p->number += (uint32_t)ops[used].number;
    unsigned last = ops[count - 1].atom;
    if (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
        p->kind = PLACE_THREAD;
    else if (p->kind == PLACE_ADDRESS && is_flag(ops + used, count - used, p))
        p->kind = PLACE_FLAG;
    else if (used < count)
        p->kind = PLACE_COMPUTED;
}

static void add_pieces(const library_location *location, void *data)
{
    dwarf_reader *r = ((owner *)data)->r;
    dwarf_entry *e = ((owner *)data)->e;
    const library_op *ops = location->ops;
    dwarf_place whole = {.first = (uint32_t)location->first,
                         .end = location->end < UINT32_MAX ? (uint32_t)location->end : UINT32_MAX};
    size_t count = location->first < whole.end ? location->op_count : 0;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && ops[end].atom != DW_OP_piece && ops[end].atom != DW_OP_bit_piece)
            end++;
        if (end < count && ops[end].atom == DW_OP_bit_piece) {
            whole.kind = PLACE_COMPUTED;
            *reader_add_place(r, e) = whole;
            return;
        }
        dwarf_place piece = whole;
        piece.size_bytes = end < count ? (uint32_t)ops[end].number : 0;
        whole.offset_bytes += piece.size_bytes;
        if (end == first)
            continue;
        reduce(ops + first, end - first, &piece);
        *reader_add_place(r, e) = piece;
    }
}

void reader_add_places(dwarf_reader *r, const library_attribute *location, dwarf_entry *e)
{
    /* An operation that libdwarf does not know spoils this variable alone. */
    if (!library_each_location(location, add_pieces, &(owner){r, e}))
        *reader_add_place(r, e) = (dwarf_place){.kind = PLACE_COMPUTED};
}

/* The rules of discarded functions are left at address 0, on top of live code. Keeps those that
 * have the size of the code that is there; of several, none is trusted. */
static frame_list live_frames(library *lib, bool for_exceptions, uint64_t live_bytes)
{
    size_t count = 0;
    library_frame *all = library_frames(lib, for_exceptions, &count);
    if (count == 0)
        return (frame_list){0};
    frame_list list = {all, all + count};
    const library_frame *live = NULL;
    unsigned fitting = 0;
    for (; list.at < list.end && list.at->first == 0; list.at++)
        if (list.at->end == live_bytes && fitting++ == 0)
            live = list.at;
    if (fitting == 1)
        *--list.at = *live;
    return list;
}

/* Addresses are asked in rising order. */
static bool rule_at(frame_list *list, uint64_t address, library_rule *rule)
{
    while (list->at != list->end && list->at->end <= address)
        list->at++;
    return list->at != list->end && list->at->first <= address &&
           library_rule_at(list->at, address, rule);
}

void reader_add_frames(dwarf_reader *r, const uint32_t *ranges, uint32_t word_count)
{
    uint64_t live_bytes = word_count > 0 && ranges[0] == 0 ? ranges[1] : 0;
    frame_list debugging = live_frames(r->lib, false, live_bytes);
    frame_list unwinding = live_frames(r->lib, true, live_bytes);
    for (uint32_t i = 0; i < word_count; i += 2) {
        uint32_t end = ranges[i + 1];
        library_rule rule;
        for (uint64_t at = ranges[i];
             at < end && (rule_at(&debugging, at, &rule) || rule_at(&unwinding, at, &rule));
             at = rule.end)
            if (!rule.computed)
                *(dwarf_place *)reader_add(&r->tables[TABLE_OF_PLACES], sizeof(dwarf_place)) =
                    (dwarf_place){.first = (uint32_t)at,
                                  .end = rule.end < end ? (uint32_t)rule.end : end,
                                  .number = rule.offset_bytes,
                                  .base = (uint16_t)rule.base,
                                  .kind = PLACE_INDIRECT};
    }
}
