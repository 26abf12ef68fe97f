/* SPDX-License-Identifier: Apache-2.0 */
/* Flattens the tree of debugging entries, in one pass over each entry's attributes. */
#include "extract/dwarf_reader.h"

#include <string.h>

#define MAX_DEPTH 256
#define MAX_QUALIFIERS 64
#define USUAL_ENTRY_BYTES 16

typedef struct {
    dwarf_reader *r;
    dwarf_entry e;
    bool has_entry, has_low, has_high, high_is_size, has_ranges, counts_from_top;
    uint64_t entry, low, high, bit_offset;
} attributes;

static uint32_t small(const library_attribute *attribute)
{
    uint64_t value = 0;
    library_constant(attribute, &value);
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static void set_flag(dwarf_entry *e, const library_attribute *attribute, unsigned flag)
{
    if (library_flag(attribute))
        e->flags |= (uint16_t)flag;
}

/* DWARF 2 gives a member's offset as an expression. */
static void take_offset(const library_location *location, void *data)
{
    if (location->op_count == 1 && location->ops[0].atom == DW_OP_plus_uconst)
        *(uint64_t *)data = location->ops[0].number;
}

static void set_value(dwarf_entry *e, const library_attribute *attribute)
{
    bool is_offset = attribute->code == DW_AT_data_member_location;
    bool known = library_constant(attribute, &e->value);
    uint64_t offset = UINT64_MAX;
    if (!known && is_offset && library_each_location(attribute, take_offset, &offset) &&
        offset != UINT64_MAX) {
        e->value = offset;
        known = true;
    }
    e->flags |= known ? ENTRY_HAS_VALUE : ENTRY_VARYING;
    if (is_offset)
        e->value *= 8;
    else if (attribute->code == DW_AT_upper_bound)
        e->value = (uint32_t)(e->value + 1);
}

/* Lists of locations are most of the work in optimised code, and few are ever wanted. */
static void set_location(attributes *a, const library_attribute *attribute)
{
    const uint8_t *bytes = NULL;
    size_t size_bytes = 0;
    if (library_block(attribute, &bytes, &size_bytes) && size_bytes == 0)
        return;
    unsigned first = size_bytes > 0 ? bytes[0] : 0;
    unsigned last = size_bytes > 0 ? bytes[size_bytes - 1] : 0;
    if (first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_piece ||
        last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
        reader_add_places(a->r, attribute, &a->e);
    else
        a->e.flags |= ENTRY_IN_FRAME;
}

static void add_range(uint64_t first, uint64_t end, void *data)
{
    attributes *a = data;
    a->low = a->has_low ? a->low : first;
    a->has_low = true;
    if (first < end && end < DWARF_NO_ADDRESS)
        *reader_add_place(a->r, &a->e) =
            (dwarf_place){.first = (uint32_t)first, .end = (uint32_t)end};
}

static void read_code(attributes *a, const library_attribute *attribute)
{
    if (!a->r->unit || a->e.parent == 0 || (a->e.place_count > 0 && !a->has_low))
        return;
    if (attribute->code == DW_AT_low_pc) {
        a->has_low = library_address(attribute, &a->low);
    } else if (attribute->code == DW_AT_high_pc) {
        a->high_is_size = library_constant(attribute, &a->high);
        a->has_high = a->high_is_size || library_address(attribute, &a->high);
    } else if (attribute->code == DW_AT_entry_pc) {
        a->has_entry = library_address(attribute, &a->entry);
    } else if (attribute->code == DW_AT_ranges) {
        a->has_ranges = true;
        library_each_range(attribute, a->r->unit, add_range, a);
    }
}

static void read_layout(attributes *a, const library_attribute *attribute)
{
    dwarf_entry *e = &a->e;
    unsigned code = attribute->code;
    if (code == DW_AT_byte_size)
        e->size_bytes = small(attribute);
    else if (code == DW_AT_bit_size)
        e->width_bits = (uint16_t)small(attribute);
    else if (code == DW_AT_bit_offset)
        a->counts_from_top = library_constant(attribute, &a->bit_offset);
    else if (code == DW_AT_const_value && e->tag != DW_TAG_enumerator)
        e->flags |= ENTRY_CONSTANT;
    else if (code == DW_AT_const_value || code == DW_AT_data_member_location ||
             code == DW_AT_data_bit_offset || code == DW_AT_upper_bound || code == DW_AT_count ||
             code == DW_AT_encoding)
        set_value(e, attribute);
    else if (code == DW_AT_location)
        set_location(a, attribute);
    else
        read_code(a, attribute);
}

static void read_attribute(const library_attribute *attribute, void *data)
{
    attributes *a = data;
    dwarf_entry *e = &a->e;
    unsigned code = attribute->code;
    if (code == DW_AT_name)
        e->name = reader_text(a->r, NULL, library_text(attribute));
    else if (code == DW_AT_type)
        e->type = library_reference(attribute);
    else if (code == DW_AT_decl_file || code == DW_AT_call_file)
        e->file = reader_file(a->r, small(attribute));
    else if (code == DW_AT_decl_line || code == DW_AT_call_line)
        e->line = small(attribute);
    else if (code == DW_AT_decl_column || code == DW_AT_call_column)
        e->column = (uint16_t)small(attribute);
    else if (code == DW_AT_abstract_origin || code == DW_AT_specification ||
             code == DW_AT_signature)
        e->origin = library_reference(attribute);
    else if (code == DW_AT_linkage_name || code == DW_AT_MIPS_linkage_name)
        e->linkage_name = reader_text(a->r, NULL, library_text(attribute));
    else if (code == DW_AT_external || code == DW_AT_declaration)
        set_flag(e, attribute, code == DW_AT_external ? ENTRY_EXTERNAL : ENTRY_DECLARATION);
    else if (code == DW_AT_call_all_calls || code == DW_AT_GNU_all_call_sites)
        set_flag(e, attribute, ENTRY_OPTIMISED);
    else
        read_layout(a, attribute);
}

static void add_code(attributes *a)
{
    if (a->has_low && a->has_high && !a->has_ranges)
        add_range(a->low, a->high + (a->high_is_size ? a->low : 0), a);
    a->e.value = reader_address(a->has_entry ? a->entry : a->low);
    a->e.flags |= a->has_entry || a->has_low ? ENTRY_HAS_VALUE : 0;
}

/* Before version 4, and often since, a bit-field is placed from the top of a word. */
static void count_from_start(attributes *a, library_die *die)
{
    uint64_t word_bytes = a->e.size_bytes;
    library *lib = a->r->lib;
    library_attribute attribute;
    for (int i = 0; i < MAX_QUALIFIERS && word_bytes == 0; i++) {
        if (!library_find(lib, die, DW_AT_type, &attribute))
            break;
        die = library_die_at(lib, library_reference(&attribute));
        if (library_find(lib, die, DW_AT_byte_size, &attribute))
            word_bytes = small(&attribute);
    }
    a->e.value +=
        a->r->big_endian ? a->bit_offset : 8 * word_bytes - a->bit_offset - a->e.width_bits;
}

static dwarf_entry *entry_at(const dwarf_reader *r, size_t index)
{
    return (dwarf_entry *)(void *)r->tables[TABLE_OF_ENTRIES].bytes + index;
}

static uint32_t entry_count(const dwarf_reader *r)
{
    return (uint32_t)(r->tables[TABLE_OF_ENTRIES].size_bytes / sizeof(dwarf_entry));
}

static void read_entry(attributes *a, library_die *die)
{
    library_each_attribute(a->r->lib, die, read_attribute, a);
    if (a->has_low || a->has_ranges)
        add_code(a);
    if (a->counts_from_top)
        count_from_start(a, die);
    *(dwarf_entry *)reader_add(&a->r->tables[TABLE_OF_ENTRIES], sizeof a->e) = a->e;
}

/* Members are most of the entries, and few are ever wanted. Static ones take no room. */
static bool takes_room(library_die *die, unsigned tag)
{
    return tag == DW_TAG_inheritance ||
           (tag == DW_TAG_member && !library_has(die, DW_AT_declaration));
}

/* In C++, a quarter of the entries only give the type of a prototype's parameter. */
static bool is_mere_type(const dwarf_entry *parent, library_die *die, unsigned tag)
{
    return tag == DW_TAG_formal_parameter &&
           (parent->tag == DW_TAG_subroutine_type || parent->flags & ENTRY_DECLARATION) &&
           !library_has(die, DW_AT_name);
}

static void add_entry(dwarf_reader *r, library_die *die, uint32_t parent, int depth)
{
    unsigned tag = library_tag(die);
    uint32_t key = library_key(die);
    if (tag == 0 || key <= r->last_key || depth > MAX_DEPTH)
        reader_give_up();
    r->last_key = key;
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site || takes_room(die, tag) ||
        is_mere_type(entry_at(r, parent), die, tag))
        return;
    attributes a = {.r = r, .e = {.key = key, .parent = parent, .tag = (uint16_t)tag}};
    uint32_t index = entry_count(r);
    read_entry(&a, die);
    /* In a function, GCC may put the types of a struct's members among them. */
    library_die *child =
        r->flat_records && depth == 1 && tag == DW_TAG_structure_type ? NULL : library_child(die);
    for (; child; child = library_next(r->lib, child))
        add_entry(r, child, index, depth + 1);
    entry_at(r, index)->end = entry_count(r);
}

void reader_add_entries(dwarf_reader *r)
{
    uint32_t index = entry_count(r);
    const char *producer = r->unit->producer;
    r->flat_records = producer && strncmp(producer, "GNU C", 5) == 0 && producer[5] != '+';
    add_entry(r, r->unit->die, 0, 0);
    if (index == entry_count(r))
        reader_give_up();
    entry_at(r, index)->file = reader_text(r, r->unit->folder, r->unit->name);
    entry_at(r, index)->flags |= r->unit->is_skeleton ? ENTRY_SKELETON : 0;
}

/* Entries, chained by the hash of their key. */
typedef struct {
    uint32_t *firsts, *nexts;
    uint32_t count;
} chains;

/* Keys that are near stay near, as most references are. */
static uint32_t *chain_of(const chains *c, uint32_t key)
{
    return &c->firsts[key / USUAL_ENTRY_BYTES % c->count];
}

static uint32_t index_of(const dwarf_reader *r, const chains *c, uint32_t key)
{
    uint32_t i = key ? *chain_of(c, key) : 0;
    while (i != 0 && entry_at(r, i)->key != key)
        i = c->nexts[i];
    return i;
}

void reader_link_entries(dwarf_reader *r)
{
    uint32_t count = entry_at(r, 0)->end = entry_count(r);
    if (r->last_key == 0)
        return;
    uint32_t *words = reader_add(&(dwarf_buffer){0}, 2 * sizeof *words * count);
    const chains c = {words, words + count, count};
    for (uint32_t i = 1; i < count; i++) {
        uint32_t *first = chain_of(&c, entry_at(r, i)->key);
        c.nexts[i] = *first;
        *first = i;
    }
    for (dwarf_entry *e = entry_at(r, 1); e < entry_at(r, count); e++) {
        e->type = index_of(r, &c, e->type);
        e->origin = index_of(r, &c, e->origin);
    }
}

void reader_add_requested(dwarf_reader *r, uint32_t key)
{
    library_die *die = library_die_at(r->lib, key);
    library_attribute attribute;
    dwarf_entry e = {.key = key, .end = entry_count(r) + 1};
    if (library_find(r->lib, die, DW_AT_location, &attribute) ||
        library_find(r->lib, die, DW_AT_frame_base, &attribute))
        reader_add_places(r, &attribute, &e);
    *(dwarf_entry *)reader_add(&r->tables[TABLE_OF_ENTRIES], sizeof e) = e;
}

void reader_add_members(dwarf_reader *r, uint32_t key)
{
    uint32_t index = entry_count(r);
    *(dwarf_entry *)reader_add(&r->tables[TABLE_OF_ENTRIES], sizeof(dwarf_entry)) =
        (dwarf_entry){.key = key};
    library_die *die = library_child(library_die_at(r->lib, key));
    for (; die; die = library_next(r->lib, die)) {
        if (!takes_room(die, library_tag(die)))
            continue;
        read_entry(&(attributes){.r = r, .e = {.parent = index, .end = entry_count(r) + 1}}, die);
        dwarf_entry *member = entry_at(r, entry_count(r) - 1);
        member->key = member->type;
        member->type = member->origin = 0;
    }
    entry_at(r, index)->end = entry_count(r);
}
