/* SPDX-License-Identifier: Apache-2.0 */
/* Reduces location expressions and call-frame rules to the few forms that a bus can show. */
#include "extract/dwarf_reader.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

dwarf_place *reader_add_place(dwarf_reader *r, dwarf_entry *e)
{
    dwarf_buffer *places = &r->tables[TABLE_OF_PLACES];
    if (e->place_count++ == 0)
        e->first_place = (uint32_t)(places->size_bytes / sizeof(dwarf_place));
    return reader_add(places, sizeof(dwarf_place));
}

static bool is_constant(const Dwarf_Op *op, uint64_t *value)
{
    bool literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *value = literal ? (uint64_t)op->atom - DW_OP_lit0 : op->number;
    return literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static void set_address(Dwarf_Attribute *location, const Dwarf_Op *op, dwarf_place *p)
{
    Dwarf_Addr address = op->number;
    Dwarf_Attribute indexed;
    if (op->atom != DW_OP_addr && (dwarf_getlocation_attr(location, op, &indexed) != 0 ||
                                   dwarf_formaddr(&indexed, &address) != 0))
        reader_give_up();
    p->kind = PLACE_ADDRESS;
    p->number = reader_address(address);
    p->unlinked = p->number == 0;
}

static void set_start(Dwarf_Attribute *location, const Dwarf_Op *op, dwarf_place *p)
{
    unsigned atom = op->atom;
    p->kind = PLACE_COMPUTED;
    p->number = (uint32_t)op->number;
    if (atom == DW_OP_addr || atom == DW_OP_addrx) {
        set_address(location, op, p);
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
static bool is_flag(const Dwarf_Op *ops, size_t count, dwarf_place *p)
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

static void reduce(Dwarf_Attribute *location, const Dwarf_Op *ops, size_t count, dwarf_place *p)
{
    set_start(location, ops, p);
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

static void add_pieces(dwarf_reader *r, Dwarf_Attribute *location, const Dwarf_Op *ops,
                       size_t count, dwarf_place whole, dwarf_entry *e)
{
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
        reduce(location, ops + first, end - first, &piece);
        *reader_add_place(r, e) = piece;
    }
}

void reader_add_places(dwarf_reader *r, Dwarf_Attribute *location, dwarf_entry *e)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr first = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    ptrdiff_t next = 0;
    while ((next = dwarf_getlocations(location, next, &base, &first, &end, &ops, &count)) > 0) {
        dwarf_place whole = {.first = (uint32_t)first,
                             .end = end < UINT32_MAX ? (uint32_t)end : UINT32_MAX};
        if (first < whole.end)
            add_pieces(r, location, ops, count, whole, e);
    }
    /* An operation that libdw does not know spoils this variable alone. */
    if (next < 0)
        *reader_add_place(r, e) = (dwarf_place){.kind = PLACE_COMPUTED};
}

static uint64_t address_in(const dwarf_reader *r, const uint8_t *bytes, size_t size_bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size_bytes; i++)
        value = value << 8 | bytes[r->big_endian ? i : size_bytes - 1 - i];
    return value;
}

/* The rules of discarded functions are left at address 0, on top of live code. Empties them. */
static void drop_discarded_frames(dwarf_reader *r, uint64_t live_bytes)
{
    Elf_Data *data = reader_section(r, "frame");
    const uint8_t *identity = (const uint8_t *)elf_getident(r->elf, NULL);
    size_t size_bytes = gelf_getclass(r->elf) == ELFCLASS64 ? 8 : 4;
    uint8_t *live = NULL;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; data && dwarf_next_cfi(identity, data, false, at, &at, &entry) == 0;) {
        if (dwarf_cfi_cie_p(&entry) || (size_t)(entry.fde.end - entry.fde.start) < 2 * size_bytes ||
            address_in(r, entry.fde.start, size_bytes) != 0)
            continue;
        uint8_t *length = (uint8_t *)entry.fde.start + size_bytes;
        bool fits = address_in(r, length, size_bytes) == live_bytes;
        if (fits && !live) {
            live = length;
            continue;
        }
        memset(length, 0, size_bytes);
        if (fits) /* Of several, none is trusted. */
            memset(live, 0, size_bytes);
    }
}

static void add_rules(dwarf_reader *r, Dwarf_CFI *const *sources, uint32_t first, uint32_t end)
{
    for (Dwarf_Addr at = first, next = 0; at < end; at = next) {
        Dwarf_Frame *frame = NULL;
        Dwarf_Op *ops = NULL;
        size_t count = 0;
        if ((dwarf_cfi_addrframe(sources[0], at, &frame) != 0 &&
             dwarf_cfi_addrframe(sources[1], at, &frame) != 0) ||
            dwarf_frame_info(frame, NULL, &next, NULL) < 0 || next <= at)
            return;
        if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx) {
            dwarf_place *p = reader_add(&r->tables[TABLE_OF_PLACES], sizeof *p);
            set_start(NULL, ops, p);
            p->first = (uint32_t)at;
            p->end = next < end ? (uint32_t)next : end;
        }
        free(frame);
    }
}

void reader_add_frames(dwarf_reader *r, const uint32_t *ranges, uint32_t word_count)
{
    if (r->dwarf)
        drop_discarded_frames(r, word_count > 0 && ranges[0] == 0 ? ranges[1] : 0);
    Dwarf_CFI *sources[] = {r->dwarf ? dwarf_getcfi(r->dwarf) : NULL, dwarf_getcfi_elf(r->elf)};
    for (uint32_t i = 0; i < word_count; i += 2)
        add_rules(r, sources, ranges[i], ranges[i + 1]);
}
