/* SPDX-License-Identifier: Apache-2.0 */
/* Finds DWARF's sections with libelf. Given the file, libdwarf would copy each of them, and apply
 * again the relocations that --emit-relocs keeps. */
#include "extract/dwarf_sections.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>

static void add_section(dwarf_sections *s, Elf_Scn *scn, const GElf_Shdr *h, const char *name)
{
    bool gnu = strncmp(name, ".zdebug_", strlen(".zdebug_")) == 0;
    if (!gnu && strncmp(name, ".debug_", strlen(".debug_")) != 0 && strcmp(name, ".eh_frame") != 0)
        return;
    dwarf_section found = {.address = h->sh_addr};
    snprintf(found.name, sizeof found.name, ".%s", name + (gnu ? 2 : 1));
    if (gnu ? elf_compress_gnu(scn, 0, 0) < 0
            : (h->sh_flags & SHF_COMPRESSED) && elf_compress(scn, 0, 0) < 0)
        return;
    const Elf_Data *data = elf_getdata(scn, NULL);
    if (!data || !data->d_buf || sections_find(s, found.name) || s->count == DWARF_MOST_SECTIONS)
        return;
    found.bytes = data->d_buf;
    found.size_bytes = data->d_size;
    s->total_bytes += data->d_size;
    s->all[s->count++] = found;
}

bool sections_read(dwarf_sections *s, void *elf_file, size_t size_bytes)
{
    Elf *elf = elf_memory(elf_file, size_bytes);
    const char *identity = elf ? elf_getident(elf, NULL) : NULL;
    size_t names = 0;
    if (!identity || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    *s = (dwarf_sections){.count = 1,
                          .total_bytes = size_bytes,
                          .pointer_bytes = identity[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                          .big_endian = identity[EI_DATA] == ELFDATA2MSB};
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr h;
        const char *name = gelf_getshdr(scn, &h) ? elf_strptr(elf, names, h.sh_name) : NULL;
        if (name)
            add_section(s, scn, &h, name);
    }
    return true;
}

const dwarf_section *sections_find(const dwarf_sections *s, const char *name)
{
    for (size_t i = 1; i < s->count; i++)
        if (strcmp(s->all[i].name, name) == 0)
            return &s->all[i];
    return NULL;
}
