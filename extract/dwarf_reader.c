/* SPDX-License-Identifier: Apache-2.0 */
/* Opens the DWARF, visits its units, and writes the tables. */
#include "extract/dwarf_reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void reader_give_up(void)
{
    _exit(1);
}

void *reader_add(dwarf_buffer *buffer, size_t size_bytes)
{
    if (size_bytes > buffer->room_bytes - buffer->size_bytes) {
        buffer->room_bytes = 2 * buffer->room_bytes + size_bytes + 4096;
        char *more =
            buffer->room_bytes < UINT32_MAX ? realloc(buffer->bytes, buffer->room_bytes) : NULL;
        if (!more)
            reader_give_up();
        buffer->bytes = more;
    }
    buffer->size_bytes += size_bytes;
    return memset(buffer->bytes + buffer->size_bytes - size_bytes, 0, size_bytes);
}

uint32_t reader_text(dwarf_reader *r, const char *folder, const char *text)
{
    if (!text)
        return 0;
    dwarf_buffer *texts = &r->tables[TABLE_OF_TEXTS];
    uint32_t offset = (uint32_t)texts->size_bytes;
    if (folder && *folder && text[0] != '/') {
        size_t length = strnlen(folder, 2048);
        *(char *)mempcpy(reader_add(texts, length + 1), folder, length) = '/';
    }
    size_t length = strnlen(text, 4096);
    memcpy(reader_add(texts, length + 1), text, length);
    return offset;
}

uint32_t reader_file(const dwarf_reader *r, uint64_t index)
{
    const uint32_t *texts = (const void *)r->files.bytes;
    return index < r->files.size_bytes / sizeof *texts ? texts[index] : 0;
}

/* Linkers mark what they discard with 0, -1 or -2. */
uint32_t reader_address(uint64_t address)
{
    return address >= DWARF_NO_ADDRESS - 1 ? 0 : (uint32_t)address;
}

static void read_units(dwarf_reader *r, const dwarf_request *request)
{
    size_t count = 0;
    const library_unit *units = library_units(r->lib, &count);
    if (count == 0)
        reader_give_up();
    if (request->part == DWARF_PLACES || request->part == DWARF_MEMBERS) {
        for (uint32_t i = 0; i < request->word_count; i++)
            (request->part == DWARF_PLACES ? reader_add_requested
                                           : reader_add_members)(r, request->words[i]);
        return;
    }
    bool has_rows = true;
    for (r->unit = units; r->unit < units + count; r->unit++) {
        if (request->part == DWARF_SOURCES) {
            reader_add_sums(r);
            reader_add_macros(r);
            continue;
        }
        reader_read_files(r);
        if (request->part == DWARF_ENTRIES)
            reader_add_entries(r);
        if (has_rows && r->unit->has_lines && !r->unit->is_partial)
            has_rows = reader_add_lines(r);
    }
    if (!has_rows && request->part == DWARF_LINES)
        reader_give_up();
    if (!has_rows)
        r->tables[TABLE_OF_ROWS].size_bytes = 0;
}

void reader_run(void *elf_file, size_t size_bytes, const dwarf_request *request, FILE *out)
{
    dwarf_sections sections;
    if (!sections_read(&sections, elf_file, size_bytes))
        return;
    dwarf_reader r = {.lib = library_open(&sections),
                      .sections = &sections,
                      .lines = sections_find(&sections, ".debug_line"),
                      .big_endian = sections.big_endian};
    if (!r.lib)
        return;
    reader_add(&r.tables[TABLE_OF_TEXTS], 1);
    reader_add(&r.tables[TABLE_OF_ENTRIES], sizeof(dwarf_entry));
    if (request->part == DWARF_FRAMES)
        reader_add_frames(&r, request->words, request->word_count);
    else
        read_units(&r, request);
    reader_link_entries(&r);
    for (int i = 0; i < TABLE_COUNT; i++)
        if (r.tables[i].bytes)
            fwrite(r.tables[i].bytes, 1, r.tables[i].size_bytes, out);
    for (int i = 0; i < TABLE_COUNT; i++)
        fwrite(&(uint64_t){r.tables[i].size_bytes}, sizeof(uint64_t), 1, out);
}
