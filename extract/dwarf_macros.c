/* SPDX-License-Identifier: Apache-2.0 */
/* Lists the macros that the compiler saw, which -g3 records. Units share those of their headers.
 * libdwarf 20210528 gives the wrong text for DW_MACRO_define_strx. */
#include "extract/dwarf_cursor.h"
#include "extract/dwarf_reader.h"

#define OFFSET_BYTES 4U /* A list with larger ones counts as none. */
#define HAS_LINES_OFFSET UINT64_C(2)

/* The texts of one list of macros. */
typedef struct {
    uint64_t offset;
    uint32_t first, size_bytes;
} macro_list;

typedef struct {
    dwarf_reader *r;
    dwarf_buffer imports; /* Of uint64_t. */
} listing;

static cursor section_at(const dwarf_reader *r, const char *name, uint64_t offset)
{
    static const uint8_t nothing[1];
    const dwarf_section *s = sections_find(r->sections, name);
    const uint8_t *bytes = s ? s->bytes : nothing;
    cursor c = {bytes, bytes + (s ? s->size_bytes : 0), r->big_endian, false};
    take(&c, offset);
    return c;
}

/* The text of a #define or an #undef, which an operation gives in one of three forms. */
static cursor take_operand(const dwarf_reader *r, cursor *c, uint64_t op)
{
    if (op == DW_MACRO_define || op == DW_MACRO_undef)
        return take_text(c);
    bool indexed = op == DW_MACRO_define_strx || op == DW_MACRO_undef_strx;
    cursor offset = indexed ? section_at(r, ".debug_str_offsets",
                                         r->unit->texts_base + OFFSET_BYTES * read_leb(c, false))
                            : take(c, OFFSET_BYTES);
    cursor text = section_at(r, ".debug_str", read_fixed(&offset, OFFSET_BYTES));
    text.overrun |= offset.overrun;
    return take_text(&text);
}

static bool run_operation(listing *o, cursor *c, uint64_t op)
{
    bool defines =
        op == DW_MACRO_define || op == DW_MACRO_define_strp || op == DW_MACRO_define_strx;
    if (op == DW_MACRO_import) {
        *(uint64_t *)reader_add(&o->imports, sizeof(uint64_t)) = read_fixed(c, OFFSET_BYTES);
    } else if (op == DW_MACRO_start_file) {
        read_leb(c, false);
        read_leb(c, false);
    } else if (defines || op == DW_MACRO_undef || op == DW_MACRO_undef_strp ||
               op == DW_MACRO_undef_strx) {
        read_leb(c, false);
        cursor text = take_operand(o->r, c, op);
        size_t size_bytes = (size_t)(text.end - text.at);
        if (defines && !text.overrun)
            memcpy(reader_add(&o->r->tables[TABLE_OF_TEXTS], size_bytes), text.at, size_bytes);
        return !text.overrun;
    } else {
        return op == DW_MACRO_end_file;
    }
    return true;
}

/* .debug_macinfo has the first four operations of .debug_macro, and no header. */
static bool read_list(listing *o, uint64_t offset)
{
    const char *section = o->r->unit->macros_section;
    cursor c = section_at(o->r, section, offset);
    if (strcmp(section, ".debug_macro") == 0) {
        take(&c, 2);
        uint64_t flags = read_fixed(&c, 1);
        if ((flags & ~HAS_LINES_OFFSET) != 0)
            return false;
        take(&c, flags != 0 ? OFFSET_BYTES : 0);
    }
    for (uint64_t op; (op = read_fixed(&c, 1)) != 0;)
        if (!run_operation(o, &c, op))
            return false;
    return !c.overrun;
}

void reader_add_source(dwarf_reader *r, dwarf_entry e)
{
    dwarf_buffer *entries = &r->tables[TABLE_OF_ENTRIES];
    e.end = (uint32_t)(entries->size_bytes / sizeof e) + 1;
    *(dwarf_entry *)reader_add(entries, sizeof e) = e;
}

/* `offset` is 0 for the unit's own list. */
static bool add_list(listing *o, uint32_t unit, uint64_t offset)
{
    dwarf_reader *r = o->r;
    const macro_list *known = (const void *)r->macro_lists.bytes;
    size_t count = offset != 0 ? r->macro_lists.size_bytes / sizeof *known : 0;
    size_t i = 0;
    while (i < count && known[i].offset != offset)
        i++;
    const dwarf_buffer *texts = &r->tables[TABLE_OF_TEXTS];
    macro_list list = i < count ? known[i] : (macro_list){offset, (uint32_t)texts->size_bytes, 0};
    if (i == count) {
        if (!read_list(o, offset != 0 ? offset : r->unit->macros_offset))
            return false;
        list.size_bytes = (uint32_t)texts->size_bytes - list.first;
        *(macro_list *)reader_add(&r->macro_lists, sizeof list) = list;
    }
    reader_add_source(r, (dwarf_entry){.tag = SOURCES_MACROS,
                                       .file = unit,
                                       .name = list.size_bytes > 0 ? list.first : 0,
                                       .size_bytes = list.size_bytes});
    return true;
}

void reader_add_macros(dwarf_reader *r)
{
    uint32_t unit = reader_text(r, r->unit->folder, r->unit->name);
    listing o = {.r = r};
    bool readable = r->unit->macros_section && add_list(&o, unit, 0);
    /* A linker leaves 0 for a list that it has discarded, with the first unit that shared it. Lists
     * in lists are not followed. */
    size_t size_bytes = o.imports.size_bytes;
    bool lost = false;
    for (size_t i = 0; readable && i < size_bytes / sizeof(uint64_t); i++) {
        uint64_t offset = ((const uint64_t *)(void *)o.imports.bytes)[i];
        lost |= offset == 0;
        readable =
            offset == 0 || (add_list(&o, unit, offset) && o.imports.size_bytes == size_bytes);
    }
    if (!readable || lost)
        reader_add_source(
            r,
            (dwarf_entry){.tag = readable ? SOURCES_LOST_MACROS : SOURCES_NO_MACROS, .file = unit});
}
