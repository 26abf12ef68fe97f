/* SPDX-License-Identifier: Apache-2.0 */
/* The one user of libdwarf, in its interface of 20210528 and in that of 0.1 onwards. */
#include "extract/dwarf_rows.h"

#include <dwarf.h>
#include <libdwarf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 256

typedef struct {
    Dwarf_Die die;
    Dwarf_Off offset;
    uint32_t name; /* A text. */
    dwarf_files files;
} unit;

typedef struct {
    Dwarf_Debug dbg;
    FILE *out;
    uint32_t text_count;
    unit *units;
    size_t unit_count;
    Dwarf_Off last_offset;
} reader;

/* What a function's DIE says, with the DIEs that it completes. */
typedef struct {
    const char *name, *linkage_name;
    bool external;
    uint32_t file;
    uint64_t line, column;
    const unit *home;
} declaration;

/* Without ROW_END, all rows are void. */
static _Noreturn void give_up(void)
{
    _exit(1);
}

/* libdwarf calls this for every error, since no call below asks for its own. */
static void on_error(Dwarf_Error error, Dwarf_Ptr data)
{
    (void)error;
    (void)data;
    give_up();
}

static uint32_t write_text(reader *r, const char *text)
{
    if (!text)
        return ROW_NONE;
    dwarf_row row = {.kind = ROW_TEXT, .number = (uint32_t)strlen(text) + 1};
    fwrite(&row, sizeof row, 1, r->out);
    fwrite(text, row.number, 1, r->out);
    return r->text_count++;
}

static void release(const reader *r, Dwarf_Die die)
{
    dwarf_dealloc(r->dbg, die, DW_DLA_DIE);
}

static bool has(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Bool present = false;
    return dwarf_hasattr(die, name, &present, NULL) == DW_DLV_OK && present;
}

static const char *string_of(const reader *r, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute = NULL;
    char *text = NULL;
    if (dwarf_attr(die, name, &attribute, NULL) == DW_DLV_OK) {
        dwarf_formstring(attribute, &text, NULL);
        dwarf_dealloc(r->dbg, attribute, DW_DLA_ATTR);
    }
    return text;
}

/* A constant, a section offset, or the offset of another DIE. */
static bool number_of(const reader *r, Dwarf_Die die, Dwarf_Half name, uint64_t *value)
{
    Dwarf_Attribute attribute = NULL;
    if (dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
        return false;
    Dwarf_Half form = 0;
    Dwarf_Unsigned plain = 0;
    Dwarf_Signed with_sign = 0;
    dwarf_whatform(attribute, &form, NULL);
    if (form == DW_FORM_implicit_const || form == DW_FORM_sdata)
        dwarf_formsdata(attribute, &with_sign, NULL);
    else if (form == DW_FORM_sec_offset || (form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata))
        dwarf_global_formref(attribute, &plain, NULL);
    else
        dwarf_formudata(attribute, &plain, NULL);
    dwarf_dealloc(r->dbg, attribute, DW_DLA_ATTR);
    *value = plain + (uint64_t)with_sign;
    return true;
}

static void add_unit(reader *r, Dwarf_Die die, Dwarf_Half version)
{
    unit u = {.die = die, .files.first_index = version < 5};
    dwarf_dieoffset(die, &u.offset, NULL);
    const char *name = string_of(r, die, DW_AT_name);
    const char *folder = string_of(r, die, DW_AT_comp_dir);
    char *path = NULL;
    if (name && name[0] != '/' && folder && asprintf(&path, "%s/%s", folder, name) > 0)
        name = path;
    u.name = write_text(r, name);
    char **files = NULL;
    Dwarf_Signed count = 0;
    u.files.first_text = r->text_count;
    if (has(die, DW_AT_stmt_list) && dwarf_srcfiles(die, &files, &count, NULL) == DW_DLV_OK)
        for (; u.files.count < count; u.files.count++)
            write_text(r, files[u.files.count] ? files[u.files.count] : "");
    if ((r->unit_count & (r->unit_count - 1)) == 0) {
        unit *more = reallocarray(r->units, 2 * r->unit_count + 1, sizeof *more);
        if (!more)
            give_up();
        r->units = more;
    }
    r->units[r->unit_count++] = u;
}

static void read_units(reader *r)
{
    Dwarf_Unsigned length = 0, type_offset = 0, next = 0;
    Dwarf_Half version = 0, address_size = 0, length_size = 0, extension_size = 0, type = 0;
    Dwarf_Off abbreviations = 0;
    Dwarf_Sig8 signature;
    while (dwarf_next_cu_header_d(r->dbg, true, &length, &version, &abbreviations, &address_size,
                                  &length_size, &extension_size, &signature, &type_offset, &next,
                                  &type, NULL) == DW_DLV_OK) {
        Dwarf_Die die = NULL;
        if (type != DW_UT_type && dwarf_siblingof_b(r->dbg, NULL, true, &die, NULL) == DW_DLV_OK)
            add_unit(r, die, version);
    }
}

static const unit *unit_of(const reader *r, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    dwarf_dieoffset(die, &offset, NULL);
    size_t low = 0;
    for (size_t high = r->unit_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(r->units[middle].offset <= offset ? &low : &high) = middle;
    }
    return &r->units[low];
}

static void describe(const reader *r, Dwarf_Die die, declaration *d, int depth)
{
    uint64_t number = 0;
    d->home = unit_of(r, die);
    d->name = d->name ? d->name : string_of(r, die, DW_AT_name);
    d->linkage_name = d->linkage_name ? d->linkage_name : string_of(r, die, DW_AT_linkage_name);
    d->external |= has(die, DW_AT_external);
    if (d->file == ROW_NONE && number_of(r, die, DW_AT_decl_file, &number))
        d->file = dwarf_file_text(&d->home->files, number);
    if (d->line == 0 && number_of(r, die, DW_AT_decl_line, &d->line))
        number_of(r, die, DW_AT_decl_column, &d->column);
    Dwarf_Die origin = NULL;
    if (depth < 8 &&
        (number_of(r, die, DW_AT_abstract_origin, &number) ||
         number_of(r, die, DW_AT_specification, &number)) &&
        dwarf_offdie_b(r->dbg, number, true, &origin, NULL) == DW_DLV_OK) {
        describe(r, origin, d, depth + 1);
        release(r, origin);
    }
}

static void write_function(reader *r, Dwarf_Die die, bool inlined)
{
    bool has_code = has(die, DW_AT_low_pc) || has(die, DW_AT_ranges);
    if (inlined ? !has_code : has(die, DW_AT_declaration))
        return;
    declaration d = {.file = ROW_NONE};
    describe(r, die, &d, 0);
    uint64_t line = 0;
    uint64_t file = 0;
    /* GCC splits a function and may inline the tail again, as if called from its own first line. */
    if (inlined && number_of(r, die, DW_AT_call_line, &line) && line == d.line &&
        number_of(r, die, DW_AT_call_file, &file) &&
        dwarf_file_text(&unit_of(r, die)->files, file) == d.file) {
        uint64_t column = 0;
        number_of(r, die, DW_AT_call_column, &column);
        if (column == d.column)
            return;
    }
    Dwarf_Addr address = ROW_NONE;
    if (!inlined && has(die, DW_AT_low_pc) && dwarf_lowpc(die, &address, NULL) == DW_DLV_OK &&
        address >= ROW_NONE - 1)
        address = 0; /* Linkers mark discarded code with 0, -1 or -2. */
    uint32_t name = write_text(r, d.linkage_name ? d.linkage_name : d.name);
    dwarf_row row = {inlined ? ROW_INLINED : ROW_FUNCTION,
                     (uint32_t)address,
                     d.external,
                     name,
                     d.file,
                     d.home->name};
    fwrite(&row, sizeof row, 1, r->out);
}

static void walk(reader *r, Dwarf_Die parent, int depth)
{
    Dwarf_Die die = NULL;
    for (int status = dwarf_child(parent, &die, NULL); status == DW_DLV_OK;) {
        Dwarf_Off offset = 0;
        Dwarf_Half tag = 0;
        dwarf_dieoffset(die, &offset, NULL);
        dwarf_tag(die, &tag, NULL);
        if (offset <= r->last_offset || depth > MAX_DEPTH)
            give_up();
        r->last_offset = offset;
        bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (function)
            write_function(r, die, tag == DW_TAG_inlined_subroutine);
        if (function || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type)
            walk(r, die, depth + 1);
        Dwarf_Die done = die;
        status = dwarf_siblingof_b(r->dbg, done, true, &die, NULL);
        release(r, done);
    }
}

void dwarf_rows_write(int fd, dwarf_part part, FILE *out)
{
    reader r = {.out = out};
#ifdef DW_LIBDWARF_VERSION_MAJOR
    int status = dwarf_init_b(fd, DW_GROUPNUMBER_ANY, on_error, NULL, &r.dbg, NULL);
#else
    int status = dwarf_init_b(fd, DW_DLC_READ, DW_GROUPNUMBER_ANY, on_error, NULL, &r.dbg, NULL);
#endif
    line_section lines = {0};
    if (status != DW_DLV_OK || (part == ROWS_OF_LINES && !line_section_read(fd, &lines)))
        return;
    read_units(&r);
    for (unit *u = r.units; u < r.units + r.unit_count; u++) {
        uint64_t offset = 0;
        if (part == ROWS_OF_FUNCTIONS)
            walk(&r, u->die, 0);
        else if (number_of(&r, u->die, DW_AT_stmt_list, &offset) &&
                 !line_program_write(&lines, offset, &u->files, out))
            return;
    }
    fwrite(&(dwarf_row){.kind = ROW_END}, sizeof(dwarf_row), 1, out);
}
