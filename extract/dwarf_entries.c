/* SPDX-License-Identifier: Apache-2.0 */
/* Flattens the tree of debugging entries, in one pass over each entry's attributes. */
#include "extract/dwarf_reader.h"

#include <string.h>

#define MAX_DEPTH 256
#define IN_DEBUG_TYPES (1U << 31) /* In a key: DWARF 4 keeps type units in a section apart. */

typedef struct {
    dwarf_reader *r;
    dwarf_entry e;
    bool has_code, has_entry, counts_from_top;
    uint64_t entry, bit_offset;
} attributes;

static uint32_t key_of(Dwarf_Die *die)
{
    Dwarf_Half version = 0;
    uint8_t type = 0;
    Dwarf_Off offset = dwarf_dieoffset(die);
    if (offset >= IN_DEBUG_TYPES ||
        dwarf_cu_info(die->cu, &version, &type, NULL, NULL, NULL, NULL, NULL) != 0)
        reader_give_up();
    return (uint32_t)offset | (type == DW_UT_type && version < 5 ? IN_DEBUG_TYPES : 0);
}

/* libdw's signed reading would also extend the forms that compilers mean as unsigned. */
static bool constant(Dwarf_Attribute *attribute, uint64_t *value)
{
    unsigned form = attribute->form;
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return dwarf_formsdata(attribute, (Dwarf_Sword *)value) == 0;
    return (form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
            form == DW_FORM_data8 || form == DW_FORM_udata) &&
           dwarf_formudata(attribute, value) == 0;
}

static uint32_t small(Dwarf_Attribute *attribute)
{
    uint64_t value = 0;
    constant(attribute, &value);
    return value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static uint32_t reference(Dwarf_Attribute *attribute)
{
    Dwarf_Die target;
    if (attribute->form == DW_FORM_GNU_ref_alt || !dwarf_formref_die(attribute, &target))
        reader_give_up();
    return key_of(&target);
}

static uint32_t text(dwarf_reader *r, Dwarf_Attribute *attribute)
{
    const char *string =
        attribute->form == DW_FORM_GNU_strp_alt ? NULL : dwarf_formstring(attribute);
    if (!string)
        reader_give_up();
    return reader_text(r, NULL, string);
}

static void set_flag(dwarf_entry *e, Dwarf_Attribute *attribute, unsigned flag)
{
    bool set = false;
    if (dwarf_formflag(attribute, &set) == 0 && set)
        e->flags |= (uint16_t)flag;
}

static void set_value(dwarf_entry *e, Dwarf_Attribute *attribute)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    bool is_offset = attribute->code == DW_AT_data_member_location;
    bool known = constant(attribute, &e->value);
    if (!known && is_offset && dwarf_getlocation(attribute, &ops, &count) == 0 && count == 1 &&
        ops[0].atom == DW_OP_plus_uconst) {
        e->value = ops[0].number;
        known = true;
    }
    e->flags |= known ? ENTRY_HAS_VALUE : ENTRY_VARYING;
    if (is_offset)
        e->value *= 8;
    else if (attribute->code == DW_AT_upper_bound)
        e->value = (uint32_t)(e->value + 1);
}

/* Lists of locations are most of the work in optimised code, and few are ever wanted. */
static void set_location(attributes *a, Dwarf_Attribute *attribute)
{
    Dwarf_Block block = {0};
    if (attribute->form != DW_FORM_sec_offset && dwarf_formblock(attribute, &block) == 0 &&
        block.length == 0)
        return;
    unsigned first = block.length > 0 ? block.data[0] : 0;
    unsigned last = block.length > 0 ? block.data[block.length - 1] : 0;
    if (first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_piece ||
        last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
        reader_add_places(a->r, attribute, &a->e);
    else
        a->e.flags |= ENTRY_IN_FRAME;
}

static void read_layout(attributes *a, Dwarf_Attribute *attribute)
{
    dwarf_entry *e = &a->e;
    unsigned code = attribute->code;
    if (code == DW_AT_byte_size)
        e->size_bytes = small(attribute);
    else if (code == DW_AT_bit_size)
        e->width_bits = (uint16_t)small(attribute);
    else if (code == DW_AT_bit_offset)
        a->counts_from_top = constant(attribute, &a->bit_offset);
    else if (code == DW_AT_const_value && e->tag != DW_TAG_enumerator)
        e->flags |= ENTRY_CONSTANT;
    else if (code == DW_AT_const_value || code == DW_AT_data_member_location ||
             code == DW_AT_data_bit_offset || code == DW_AT_upper_bound || code == DW_AT_count ||
             code == DW_AT_encoding)
        set_value(e, attribute);
    else if (code == DW_AT_location)
        set_location(a, attribute);
    else if (code == DW_AT_low_pc || code == DW_AT_ranges)
        a->has_code = true;
    else if (code == DW_AT_entry_pc)
        a->has_entry = dwarf_formaddr(attribute, &a->entry) == 0;
}

static int read_attribute(Dwarf_Attribute *attribute, void *data)
{
    attributes *a = data;
    dwarf_entry *e = &a->e;
    unsigned code = attribute->code;
    if (code == DW_AT_name)
        e->name = text(a->r, attribute);
    else if (code == DW_AT_type)
        e->type = reference(attribute);
    else if (code == DW_AT_decl_file || code == DW_AT_call_file)
        e->file = reader_file(a->r, small(attribute));
    else if (code == DW_AT_decl_line || code == DW_AT_call_line)
        e->line = small(attribute);
    else if (code == DW_AT_decl_column || code == DW_AT_call_column)
        e->column = (uint16_t)small(attribute);
    else if (code == DW_AT_abstract_origin || code == DW_AT_specification ||
             code == DW_AT_signature)
        e->origin = reference(attribute);
    else if (code == DW_AT_linkage_name || code == DW_AT_MIPS_linkage_name)
        e->linkage_name = text(a->r, attribute);
    else if (code == DW_AT_external || code == DW_AT_declaration)
        set_flag(e, attribute, code == DW_AT_external ? ENTRY_EXTERNAL : ENTRY_DECLARATION);
    else
        read_layout(a, attribute);
    return DWARF_CB_OK;
}

static void add_code(attributes *a, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr first = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t next = 0;
    a->has_entry = a->has_entry || dwarf_lowpc(die, &a->entry) == 0;
    while ((next = dwarf_ranges(die, next, &base, &first, &end)) > 0) {
        a->entry = a->has_entry ? a->entry : first;
        a->has_entry = true;
        if (first < end && end < DWARF_NO_ADDRESS)
            *reader_add_place(a->r, &a->e) =
                (dwarf_place){.first = (uint32_t)first, .end = (uint32_t)end};
    }
    if (next < 0)
        reader_give_up();
    a->e.value = reader_address(a->entry);
    a->e.flags |= a->has_entry ? ENTRY_HAS_VALUE : 0;
}

/* Before version 4, and often since, a bit-field is placed from the top of a word. */
static void count_from_start(attributes *a, Dwarf_Die *die)
{
    Dwarf_Word word_bytes = a->e.size_bytes;
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (word_bytes == 0 && dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), &type))
        dwarf_aggregate_size(&type, &word_bytes);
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

static void read_entry(attributes *a, Dwarf_Die *die)
{
    if (dwarf_getattrs(die, read_attribute, a, 0) != 1)
        reader_give_up();
    if (a->has_code && a->e.parent != 0 && a->e.place_count == 0)
        add_code(a, die);
    if (a->counts_from_top)
        count_from_start(a, die);
    *(dwarf_entry *)reader_add(&a->r->tables[TABLE_OF_ENTRIES], sizeof a->e) = a->e;
}

/* Members are most of the entries, and few are ever wanted. Static ones take no room. */
static bool takes_room(Dwarf_Die *die, int tag)
{
    return tag == DW_TAG_inheritance ||
           (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration));
}

static void add_entry(dwarf_reader *r, Dwarf_Die *die, uint32_t parent, int depth)
{
    int tag = dwarf_tag(die);
    uint32_t key = key_of(die);
    if (tag <= 0 || key <= r->last_key || depth > MAX_DEPTH)
        reader_give_up();
    r->last_key = key;
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site || tag == DW_TAG_label ||
        takes_room(die, tag))
        return;
    attributes a = {.r = r, .e = {.key = key, .parent = parent, .tag = (uint16_t)tag}};
    uint32_t index = entry_count(r);
    read_entry(&a, die);
    Dwarf_Die child;
    int status = r->flat_records && tag == DW_TAG_structure_type ? 1 : dwarf_child(die, &child);
    for (; status == 0; status = dwarf_siblingof(&child, &child))
        add_entry(r, &child, index, depth + 1);
    if (status < 0)
        reader_give_up();
    entry_at(r, index)->end = entry_count(r);
}

void reader_add_entries(dwarf_reader *r, Dwarf_Die *unit, const char *folder, bool skeleton)
{
    uint32_t index = entry_count(r);
    Dwarf_Attribute name;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &name));
    r->flat_records = producer && strncmp(producer, "GNU C", 5) == 0 && producer[5] != '+';
    add_entry(r, unit, 0, 0);
    if (index == entry_count(r))
        reader_give_up();
    entry_at(r, index)->file =
        reader_text(r, folder, dwarf_formstring(dwarf_attr(unit, DW_AT_name, &name)));
    entry_at(r, index)->flags |= skeleton ? ENTRY_SKELETON : 0;
}

/* Most references are to an entry nearby, so the search widens from the one that refers. */
static uint32_t index_of(const dwarf_reader *r, uint32_t key, uint32_t near)
{
    uint32_t count = entry_count(r);
    uint32_t low = near;
    uint32_t high = near + 1;
    for (uint32_t step = 16; entry_at(r, low)->key > key; step *= 4)
        low = low > step ? low - step : 0;
    for (uint32_t step = 16; high < count && entry_at(r, high)->key <= key; step *= 4)
        high = count - high > step ? high + step : count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(entry_at(r, middle)->key <= key ? &low : &high) = middle;
    }
    return entry_at(r, low)->key == key ? low : 0;
}

void reader_link_entries(dwarf_reader *r)
{
    entry_at(r, 0)->end = entry_count(r);
    for (uint32_t i = 1; i < entry_count(r) && r->last_key > 0; i++) {
        dwarf_entry *e = entry_at(r, i);
        e->type = e->type ? index_of(r, e->type, i) : 0;
        e->origin = e->origin ? index_of(r, e->origin, i) : 0;
    }
}

void reader_add_requested(dwarf_reader *r, uint32_t key)
{
    Dwarf_Die die;
    Dwarf_Attribute attribute;
    dwarf_entry e = {.key = key, .end = entry_count(r) + 1};
    if (!dwarf_offdie(r->dwarf, key, &die))
        reader_give_up();
    if (dwarf_attr(&die, DW_AT_location, &attribute) ||
        dwarf_attr(&die, DW_AT_frame_base, &attribute))
        reader_add_places(r, &attribute, &e);
    *(dwarf_entry *)reader_add(&r->tables[TABLE_OF_ENTRIES], sizeof e) = e;
}

void reader_add_members(dwarf_reader *r, uint32_t key)
{
    Dwarf_Die die;
    uint32_t index = entry_count(r);
    if (!(key & IN_DEBUG_TYPES ? dwarf_offdie_types(r->dwarf, key & ~IN_DEBUG_TYPES, &die)
                               : dwarf_offdie(r->dwarf, key, &die)))
        reader_give_up();
    *(dwarf_entry *)reader_add(&r->tables[TABLE_OF_ENTRIES], sizeof(dwarf_entry)) =
        (dwarf_entry){.key = key};
    int status = dwarf_child(&die, &die);
    for (; status == 0; status = dwarf_siblingof(&die, &die)) {
        if (!takes_room(&die, dwarf_tag(&die)))
            continue;
        read_entry(&(attributes){.r = r, .e = {.parent = index, .end = entry_count(r) + 1}}, &die);
        dwarf_entry *member = entry_at(r, entry_count(r) - 1);
        member->key = member->type;
        member->type = member->origin = 0;
    }
    if (status < 0)
        reader_give_up();
    entry_at(r, index)->end = entry_count(r);
}
