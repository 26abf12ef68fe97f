/* SPDX-License-Identifier: Apache-2.0 */
/* The side that uses libdwarf. A library can crash or hang on a damaged file, so all this runs in a
 * process of its own. It uses no GLib, whose locks another thread may have held at the fork, and
 * leaves memory to the process's end. */
#pragma once

#include "extract/dwarf_library.h"
#include "extract/dwarf_tables.h"

#include <dwarf.h>
#include <stdio.h>

typedef struct {
    char *bytes;
    size_t size_bytes, room_bytes;
} dwarf_buffer;

typedef struct {
    library *lib;
    const dwarf_sections *sections;
    const library_unit *unit;   /* The current one. */
    const dwarf_section *lines; /* .debug_line, or NULL. */
    bool big_endian;
    dwarf_buffer tables[TABLE_COUNT];
    dwarf_buffer files;       /* Of uint32_t: the texts of the current unit's files, by index. */
    dwarf_buffer macro_lists; /* Those that have been read. */
    size_t last_key;
    bool flat_records; /* The current unit declares nothing but members in its records. */
} dwarf_reader;

/* Answers a request about an ELF file, which it may change. Writes nothing if the file is damaged.
 */
void reader_run(void *elf_file, size_t size_bytes, const dwarf_request *request, FILE *out);

_Noreturn void reader_give_up(void);

/* Room for one more item, zeroed. It moves when the buffer next grows. */
void *reader_add(dwarf_buffer *buffer, size_t size_bytes);

/* 0 for NULL. A relative path is joined to `folder`, if that is given. */
uint32_t reader_text(dwarf_reader *r, const char *folder, const char *text);
uint32_t reader_file(const dwarf_reader *r, uint64_t index);
uint32_t reader_address(uint64_t address);

void reader_add_entries(dwarf_reader *r);
void reader_link_entries(dwarf_reader *r);
void reader_add_requested(dwarf_reader *r, uint32_t key);
void reader_add_members(dwarf_reader *r, uint32_t key);
void reader_read_files(dwarf_reader *r);
bool reader_add_lines(dwarf_reader *r); /* False if they are damaged. */
void reader_add_sums(dwarf_reader *r);
void reader_add_macros(dwarf_reader *r);
void reader_add_source(dwarf_reader *r, dwarf_entry e);
void reader_add_frames(dwarf_reader *r, const uint32_t *ranges, uint32_t word_count);

/* Adds the places that an attribute describes to the entry's. */
void reader_add_places(dwarf_reader *r, const library_attribute *location, dwarf_entry *e);
dwarf_place *reader_add_place(dwarf_reader *r, dwarf_entry *e);
