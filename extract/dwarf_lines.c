/* SPDX-License-Identifier: Apache-2.0 */
/* Runs DWARF's line programs. libdwarf 20210528 starts those of DWARF 5 at file 0, not 1, and its
 * rows do not show whether the program chose that file. */
#include "extract/dwarf_cursor.h"
#include "extract/dwarf_reader.h"

#include <string.h>

#define MD5_BYTES 16

typedef struct {
    uint64_t version;
    uint64_t instruction_bytes;
    int64_t line_base;
    uint64_t line_range;
    uint64_t opcode_base;
    bool is_statement;
    const uint8_t *operand_counts; /* From opcode 1. */
    unsigned offset_bytes;
    cursor tables; /* Of folders and files. */
} header;

typedef struct {
    uint64_t address, line, column, file;
    bool is_statement;
} registers;

/* Leaves the cursor on the program alone. */
static bool read_header(cursor *c, header *h)
{
    uint64_t length = read_fixed(c, 4);
    unsigned offset_bytes = length == 0xffffffff ? 8 : 4;
    *c = take(c, offset_bytes == 8 ? read_fixed(c, 8) : length);
    h->version = read_fixed(c, 2);
    take(c, h->version >= 5 ? 2 : 0);
    cursor fields = take(c, read_fixed(c, offset_bytes));
    h->instruction_bytes = read_fixed(&fields, 1);
    take(&fields, h->version >= 4 ? 1 : 0);
    h->is_statement = read_fixed(&fields, 1) != 0;
    h->line_base = (int64_t)(read_fixed(&fields, 1) ^ 0x80) - 0x80;
    h->line_range = read_fixed(&fields, 1);
    h->opcode_base = read_fixed(&fields, 1);
    h->operand_counts = take(&fields, h->opcode_base - 1).at;
    h->offset_bytes = offset_bytes;
    h->tables = fields;
    return !fields.overrun && h->version >= 2 && h->version <= 5 && h->line_range > 0;
}

static void add_row(dwarf_reader *reader, const registers *r, unsigned flags)
{
    dwarf_row *row = reader_add(&reader->tables[TABLE_OF_ROWS], sizeof *row);
    *row = (dwarf_row){r->address < DWARF_NO_ADDRESS ? (uint32_t)r->address : DWARF_NO_ADDRESS,
                       reader_file(reader, r->file), (uint32_t)r->line, (uint16_t)r->column,
                       (uint16_t)(flags | (r->is_statement ? ROW_STATEMENT : 0))};
}

static void run_standard(cursor *c, const header *h, uint64_t opcode, registers *r)
{
    if (opcode == DW_LNS_advance_pc)
        r->address += read_leb(c, false) * h->instruction_bytes;
    else if (opcode == DW_LNS_advance_line)
        r->line += read_leb(c, true);
    else if (opcode == DW_LNS_set_file)
        r->file = read_leb(c, false);
    else if (opcode == DW_LNS_set_column)
        r->column = read_leb(c, false);
    else if (opcode == DW_LNS_negate_stmt)
        r->is_statement = !r->is_statement;
    else if (opcode == DW_LNS_const_add_pc)
        r->address += (255 - h->opcode_base) / h->line_range * h->instruction_bytes;
    else if (opcode == DW_LNS_fixed_advance_pc)
        r->address += read_fixed(c, 2);
    else
        for (unsigned i = 0; i < h->operand_counts[opcode - 1]; i++)
            read_leb(c, false);
}

static cursor find_program(const dwarf_reader *r, header *h)
{
    if (!r->lines)
        reader_give_up();
    const uint8_t *bytes = r->lines->bytes;
    cursor c = {bytes, bytes + r->lines->size_bytes, r->big_endian, false};
    take(&c, r->unit->lines_offset);
    if (!read_header(&c, h))
        reader_give_up();
    return c;
}

void reader_read_files(dwarf_reader *r)
{
    r->files.size_bytes = 0;
    if (!r->unit->has_lines)
        return;
    header h;
    find_program(r, &h);
    if (h.version < 5) /* Its files count from 1. */
        reader_add(&r->files, sizeof(uint32_t));
    size_t count = 0;
    char **paths = library_files(r->unit, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t text = reader_text(r, NULL, paths[i]);
        memcpy(reader_add(&r->files, sizeof text), &text, sizeof text);
    }
}

static cursor take_form(cursor *c, const header *h, uint64_t form)
{
    if (form == DW_FORM_string)
        return take_text(c);
    if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        return take(c, h->offset_bytes);
    if (form == DW_FORM_udata)
        read_leb(c, false);
    else if (form != DW_FORM_data16)
        c->overrun = true; /* No compiler that gives sums uses it. */
    return take(c, form == DW_FORM_data16 ? MD5_BYTES : 0);
}

static void add_sum(dwarf_reader *r, uint64_t file, cursor sum)
{
    static const uint8_t none[MD5_BYTES];
    if (sum.end - sum.at != MD5_BYTES || memcmp(sum.at, none, MD5_BYTES) == 0)
        return;
    char digits[2 * MD5_BYTES + 1];
    for (size_t i = 0; i < MD5_BYTES; i++)
        snprintf(digits + 2 * i, 3, "%02x", sum.at[i]);
    if (r->files.size_bytes == 0)
        reader_read_files(r);
    reader_add_source(r, (dwarf_entry){.tag = SOURCES_SUM,
                                       .file = reader_file(r, file),
                                       .name = reader_text(r, NULL, digits)});
}

/* Passes over the table of folders, or that of files. Each begins with the format of its rows. */
static void read_sums(dwarf_reader *r, header *h)
{
    cursor *c = &h->tables;
    uint64_t columns = read_fixed(c, 1);
    const cursor format = *c;
    for (uint64_t k = 0; k < 2 * columns; k++)
        read_leb(c, false);
    uint64_t count = read_leb(c, false);
    for (uint64_t i = 0; i < count && columns > 0 && !c->overrun; i++) {
        cursor column = format;
        for (uint64_t k = 0; k < columns; k++) {
            bool is_sum = read_leb(&column, false) == DW_LNCT_MD5;
            cursor value = take_form(c, h, read_leb(&column, false));
            if (is_sum && !c->overrun)
                add_sum(r, i, value);
        }
    }
}

void reader_add_sums(dwarf_reader *r)
{
    header h = {0};
    r->files.size_bytes = 0;
    if (r->unit->has_lines)
        find_program(r, &h);
    for (int table = 0; table < 2 && h.version >= 5; table++)
        read_sums(r, &h);
}

static bool run_program(dwarf_reader *reader)
{
    header h;
    cursor c = find_program(reader, &h);
    const registers initial = {.line = 1, .file = 1, .is_statement = h.is_statement};
    registers r = initial;
    while (c.at < c.end) {
        uint64_t opcode = read_fixed(&c, 1);
        if (opcode >= h.opcode_base) {
            r.address += (opcode - h.opcode_base) / h.line_range * h.instruction_bytes;
            r.line += (uint64_t)h.line_base + (opcode - h.opcode_base) % h.line_range;
            add_row(reader, &r, 0);
        } else if (opcode == DW_LNS_copy) {
            add_row(reader, &r, 0);
        } else if (opcode != 0) {
            run_standard(&c, &h, opcode, &r);
        } else {
            cursor operands = take(&c, read_leb(&c, false));
            opcode = read_fixed(&operands, 1);
            if (opcode == DW_LNE_set_address) {
                r.address = read_fixed(&operands, (uint64_t)(operands.end - operands.at));
            } else if (opcode == DW_LNE_end_sequence) {
                add_row(reader, &r, ROW_SEQUENCE_END);
                r = initial;
            }
        }
    }
    return !c.overrun;
}

/* GCC lists its options after its name. Of several levels the last holds. */
static char level_of(const char *producer)
{
    char level = '0';
    for (const char *at = producer; (at = strstr(at, " -O")) != NULL; at++)
        level = at[3] == ' ' || at[3] == '\0' ? '1' : at[3];
    return level;
}

/* Whether GCC was told to mark no statements. Then nothing shows what it has optimised. */
static bool omits_marks(const char *producer)
{
    bool terse = false;
    for (const char *at = producer; (at = strstr(at, " -g")) != NULL; at++) {
        const char *level = at + (strncmp(at, " -ggdb", 6) == 0 ? 6 : 3);
        terse = *level == '1' || (terse && !strchr(" 23", *level));
    }
    return terse || strstr(producer, " -gno-statement-frontiers") ||
           strstr(producer, " -fselective-scheduling");
}

static unsigned flags_of(const library_unit *unit)
{
    const char *producer = unit->producer ? unit->producer : "";
    if (strncmp(producer, "GNU AS", 6) == 0)
        return ROW_ASSEMBLY;
    if (strstr(producer, "clang"))
        return unit->version >= 4 ? ROW_CLANG : 0;
    if (strncmp(producer, "GNU ", 4) != 0 || !strstr(producer, " -") || omits_marks(producer))
        return 0;
    char level = level_of(producer);
    bool scalar = strstr(producer, " -fno-tree-vectorize") ||
                  (strchr("01gsz", level) && !strstr(producer, "vectorize"));
    return (level == '0' ? ROW_UNOPTIMISED : 0U) | (level == 'g' ? ROW_BRANCHES : 0U) |
           (scalar ? ROW_SCALAR : 0U);
}

bool reader_add_lines(dwarf_reader *r)
{
    const dwarf_buffer *table = &r->tables[TABLE_OF_ROWS];
    size_t first = table->size_bytes / sizeof(dwarf_row);
    if (!run_program(r))
        return false;

    /* GCC marks statements when it optimises: each has a row before that of its code. */
    const char *producer = r->unit->producer;
    dwarf_row *rows = (void *)table->bytes;
    size_t end = table->size_bytes / sizeof *rows;
    bool marked = false;
    bool may_mark = producer && strncmp(producer, "GNU ", 4) == 0 && !omits_marks(producer);
    for (size_t i = first + 1; i < end && may_mark; i++) {
        if (rows[i - 1].flags & ROW_STATEMENT && rows[i - 1].address == rows[i].address &&
            !((rows[i - 1].flags | rows[i].flags) & ROW_SEQUENCE_END)) {
            rows[i].flags |= ROW_AFTER_MARK;
            marked |= !(rows[i].flags & ROW_STATEMENT);
        }
    }
    unsigned flags = flags_of(r->unit);
    flags |= producer && strncmp(producer, "GNU C++", 7) == 0 ? ROW_CXX : 0U;
    flags |= marked && !(flags & ROW_UNOPTIMISED) ? ROW_MARKED : 0U;
    for (size_t i = first; i < end; i++)
        rows[i].flags |= (uint16_t)flags;
    return true;
}
