/* SPDX-License-Identifier: Apache-2.0 */
/* Opens the DWARF, visits its units, and writes the tables. */
#include "extract/dwarf_reader.h"

#include <gelf.h>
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

Elf_Data *reader_section(const dwarf_reader *r, const char *name)
{
    size_t names = 0;
    if (elf_getshdrstrndx(r->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *scn = elf_nextscn(r->elf, NULL); scn; scn = elf_nextscn(r->elf, scn)) {
        GElf_Shdr h;
        const char *full = gelf_getshdr(scn, &h) ? elf_strptr(r->elf, names, h.sh_name) : NULL;
        const char *stem = full ? strstr(full, "debug_") : NULL;
        if (stem && stem - full <= 2 && strcmp(stem + strlen("debug_"), name) == 0) {
            Elf_Data *data = elf_getdata(scn, NULL); /* libdw has uncompressed it in place. */
            return data && data->d_buf ? data : NULL;
        }
    }
    return NULL;
}

static void read_files(dwarf_reader *r, Dwarf_Die *unit, const char *folder, Dwarf_Half version)
{
    Dwarf_Files *files = NULL;
    size_t count = 0;
    r->files.size_bytes = 0;
    if (dwarf_hasattr(unit, DW_AT_stmt_list) && dwarf_getsrcfiles(unit, &files, &count) != 0)
        reader_give_up();
    for (size_t i = 0; i < count; i++) {
        const char *path = dwarf_filesrc(files, i, NULL, NULL);
        bool joined = path && folder && strncmp(path, folder, strlen(folder)) == 0 &&
                      path[strlen(folder)] == '/';
        uint32_t text = i > 0 || version >= 5 ? reader_text(r, joined ? NULL : folder, path) : 0;
        memcpy(reader_add(&r->files, sizeof text), &text, sizeof text);
    }
}

static void read_units(dwarf_reader *r, dwarf_part part)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Half version = 0;
    uint8_t type = 0;
    Dwarf_Die die;
    int status = 0;
    while ((status = dwarf_get_units(r->dwarf, unit, &unit, &version, &type, &die, NULL)) == 0) {
        if (!die.addr || version < 2 || version > 5)
            reader_give_up();
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &attribute));
        r->files.size_bytes = 0;
        if (type != DW_UT_type)
            read_files(r, &die, folder, version);
        if (part == DWARF_ENTRIES)
            reader_add_entries(r, &die, folder, type == DW_UT_skeleton);
        else if (type != DW_UT_type && type != DW_UT_partial)
            reader_add_lines(r, &die);
    }
    if (status < 0)
        reader_give_up();
}

void reader_run(int fd, const dwarf_request *request, FILE *out)
{
    dwarf_reader r = {.elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL)};
    const char *identity = r.elf ? elf_getident(r.elf, NULL) : NULL;
    r.dwarf = identity ? dwarf_begin_elf(r.elf, DWARF_C_READ, NULL) : NULL;
    if (!identity || (!r.dwarf && request->part != DWARF_FRAMES))
        return;
    r.big_endian = identity[EI_DATA] == ELFDATA2MSB;
    reader_add(&r.tables[TABLE_OF_TEXTS], 1);
    reader_add(&r.tables[TABLE_OF_ENTRIES], sizeof(dwarf_entry));
    if (request->part == DWARF_FRAMES)
        reader_add_frames(&r, request->words, request->word_count);
    else if (request->part == DWARF_PLACES)
        for (uint32_t i = 0; i < request->word_count; i++)
            reader_add_requested(&r, request->words[i]);
    else if (request->part == DWARF_MEMBERS)
        for (uint32_t i = 0; i < request->word_count; i++)
            reader_add_members(&r, request->words[i]);
    else
        read_units(&r, request->part);
    reader_link_entries(&r);
    for (int i = 0; i < TABLE_COUNT; i++)
        if (r.tables[i].bytes)
            fwrite(r.tables[i].bytes, 1, r.tables[i].size_bytes, out);
    for (int i = 0; i < TABLE_COUNT; i++)
        fwrite(&(uint64_t){r.tables[i].size_bytes}, sizeof(uint64_t), 1, out);
}
