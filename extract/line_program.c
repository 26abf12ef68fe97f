/* SPDX-License-Identifier: Apache-2.0 */
/* Runs DWARF's line programs. libdwarf 20210528 starts a version 5 program at file 0 instead of 1,
 * and afterwards its rows cannot be told from those that Clang really sets to file 0. */
#include "extract/dwarf_rows.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool big_endian;
    bool overrun;
} cursor;

typedef struct {
    uint64_t instruction_bytes;
    int64_t line_base;
    uint64_t line_range;
    uint64_t opcode_base;
    const uint8_t *operand_counts; /* From opcode 1. */
} header;

typedef struct {
    uint64_t address, line, file;
} registers;

static cursor take(cursor *c, uint64_t size_bytes)
{
    if (size_bytes > (uint64_t)(c->end - c->at)) {
        c->overrun = true;
        size_bytes = (uint64_t)(c->end - c->at);
    }
    c->at += size_bytes;
    return (cursor){c->at - size_bytes, c->at, c->big_endian, c->overrun};
}

static uint64_t read_fixed(cursor *c, uint64_t size_bytes)
{
    cursor field = take(c, size_bytes);
    uint64_t value = 0;
    while (field.at < field.end)
        value = value << 8 | (c->big_endian ? *field.at++ : *--field.end);
    return value;
}

static uint64_t read_leb(cursor *c, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(c, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | ~0ULL << (shift + 7) : value;
    }
    c->overrun = true;
    return 0;
}

/* Leaves the cursor on the program alone. */
static bool read_header(cursor *c, header *h, dwarf_files *files)
{
    uint64_t length = read_fixed(c, 4);
    unsigned offset_bytes = length == 0xffffffff ? 8 : 4;
    *c = take(c, offset_bytes == 8 ? read_fixed(c, 8) : length);
    uint64_t version = read_fixed(c, 2);
    take(c, version >= 5 ? 2 : 0);
    cursor fields = take(c, read_fixed(c, offset_bytes));
    h->instruction_bytes = read_fixed(&fields, 1);
    take(&fields, version >= 4 ? 2 : 1);
    h->line_base = (int64_t)(read_fixed(&fields, 1) ^ 0x80) - 0x80;
    h->line_range = read_fixed(&fields, 1);
    h->opcode_base = read_fixed(&fields, 1);
    h->operand_counts = take(&fields, h->opcode_base - 1).at;
    files->first_index = version < 5;
    return !fields.overrun && version >= 2 && version <= 5 && h->line_range > 0;
}

static void write_row(FILE *out, row_kind kind, const registers *r, const dwarf_files *files)
{
    dwarf_row row = {kind,
                     r->address < ROW_NONE ? (uint32_t)r->address : ROW_NONE,
                     (uint32_t)r->line,
                     ROW_NONE,
                     dwarf_file_text(files, r->file),
                     ROW_NONE};
    fwrite(&row, sizeof row, 1, out);
}

static void run_standard(cursor *c, const header *h, uint64_t opcode, registers *r)
{
    if (opcode == DW_LNS_advance_pc)
        r->address += read_leb(c, false) * h->instruction_bytes;
    else if (opcode == DW_LNS_advance_line)
        r->line += read_leb(c, true);
    else if (opcode == DW_LNS_set_file)
        r->file = read_leb(c, false);
    else if (opcode == DW_LNS_const_add_pc)
        r->address += (255 - h->opcode_base) / h->line_range * h->instruction_bytes;
    else if (opcode == DW_LNS_fixed_advance_pc)
        r->address += read_fixed(c, 2);
    else
        for (unsigned i = 0; i < h->operand_counts[opcode - 1]; i++)
            read_leb(c, false);
}

bool line_program_write(const line_section *section, uint64_t offset, dwarf_files *files, FILE *out)
{
    cursor c = {section->bytes, section->bytes + section->size_bytes, section->big_endian, false};
    take(&c, offset);
    header h;
    if (!read_header(&c, &h, files))
        return false;
    const registers initial = {.line = 1, .file = 1};
    registers r = initial;
    while (c.at < c.end) {
        uint64_t opcode = read_fixed(&c, 1);
        if (opcode >= h.opcode_base) {
            r.address += (opcode - h.opcode_base) / h.line_range * h.instruction_bytes;
            r.line += (uint64_t)h.line_base + (opcode - h.opcode_base) % h.line_range;
            write_row(out, ROW_LINE, &r, files);
        } else if (opcode == DW_LNS_copy) {
            write_row(out, ROW_LINE, &r, files);
        } else if (opcode != 0) {
            run_standard(&c, &h, opcode, &r);
        } else {
            cursor operands = take(&c, read_leb(&c, false));
            opcode = read_fixed(&operands, 1);
            if (opcode == DW_LNE_set_address) {
                r.address = read_fixed(&operands, (uint64_t)(operands.end - operands.at));
            } else if (opcode == DW_LNE_end_sequence) {
                write_row(out, ROW_SEQUENCE_END, &r, files);
                r = initial;
            }
        }
    }
    return !c.overrun;
}

bool line_section_read(int fd, line_section *section)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr h;
        const char *name = gelf_getshdr(scn, &h) ? elf_strptr(elf, names, h.sh_name) : NULL;
        bool gnu = name && strcmp(name, ".zdebug_line") == 0;
        if (!gnu && (!name || strcmp(name, ".debug_line") != 0))
            continue;
        if ((gnu && elf_compress_gnu(scn, 0, 0) < 0) ||
            ((h.sh_flags & SHF_COMPRESSED) && elf_compress(scn, 0, 0) < 0))
            return false;
        const Elf_Data *data = elf_getdata(scn, NULL);
        if (!data || !data->d_buf)
            return false;
        *section = (line_section){data->d_buf, data->d_size,
                                  elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB};
        return true;
    }
    return false;
}
