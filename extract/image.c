/* SPDX-License-Identifier: Apache-2.0 */
/* Reads an ELF file's segments, sections and symbols, and checks them against its size. */
#include "extract/code_private.h"
#include "extract/debug.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (1U << 30)
/* The last addresses are left free, so that ends and CODE_NONE need no special case. */
#define ADDRESS_LIMIT 0xfffffff0U
#define COMPRESSED_BY_ZSTD 2 /* Older C libraries lack ELFCOMPRESS_ZSTD. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

bool image_fail(const image *img, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, EXTRACT_ERROR, 0, "%s: %s", img->name, text);
    return false;
}

static bool damaged(const image *img, GError **error, const char *what)
{
    return image_fail(img, error, "damaged or cut short (%s); link or copy it again", what);
}

static bool in_file(const image *img, uint64_t offset, uint64_t size_bytes)
{
    size_t file_bytes = g_bytes_get_size(img->bytes);
    return offset <= file_bytes && size_bytes <= file_bytes - offset;
}

static bool check_addresses(const image *img, uint64_t address, uint64_t size_bytes, GError **error)
{
    if (address <= ADDRESS_LIMIT && size_bytes <= ADDRESS_LIMIT - address)
        return true;
    return image_fail(img, error,
                      "the %" G_GUINT64_FORMAT " bytes at 0x%" G_GINT64_MODIFIER
                      "x do not fit in 32-bit addresses; link the program below 0x%x",
                      size_bytes, address, ADDRESS_LIMIT);
}

static const char *machine_name(unsigned machine)
{
    switch (machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_386:
        return "x86";
    case EM_AARCH64:
        return "AArch64";
    case EM_SPARCV9:
    case EM_SPARC32PLUS:
        return "SPARCv9";
    default:
        return "another instruction set";
    }
}

static bool read_header(image *img, Elf *elf, GError **error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return damaged(img, error, "ELF header");
    bool wide = header.e_ident[EI_CLASS] == ELFCLASS64;
    if (header.e_machine == EM_RISCV)
        img->isa = wide ? &isa_rv64 : &isa_rv32;
    else if (header.e_machine == EM_SPARC)
        img->isa = &isa_sparcv8;
    else if (header.e_machine == EM_ARM)
        img->isa = &isa_thumb;
    if (!img->isa)
        return image_fail(img, error,
                          "built for %s (ELF machine %u), not for RISC-V, SPARCv8 or Arm Thumb; "
                          "build it with the target's cross compiler",
                          machine_name(header.e_machine), header.e_machine);
    if (img->isa->big_endian != (header.e_ident[EI_DATA] == ELFDATA2MSB))
        return image_fail(img, error, "%s images must be %s-endian", img->isa->name,
                          img->isa->big_endian ? "big" : "little");
    if (header.e_type == ET_REL)
        return image_fail(
            img, error, "a relocatable object file has no addresses yet; give the linked program");
    if (header.e_type != ET_EXEC)
        return image_fail(img, error,
                          "not a program with fixed addresses; link it with -static -no-pie");
    if (!in_file(img, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize))
        return damaged(img, error, "section headers");
    img->entry = (uint32_t)header.e_entry & ~img->isa->mode_bit;
    return check_addresses(img, header.e_entry, 0, error);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;
    return elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
}

/* Of the sections without bytes, only C's own are sure to be cleared: not .noinit or a second RAM.
 */
static bool is_cleared(const char *name)
{
    static const char *const cleared[] = {".bss", ".sbss", ".tbss", "bss", "sbss", "tbss", NULL};
    return name && g_strv_contains(cleared, name);
}

static void note_dwarf(image *img, Elf *elf, Elf_Scn *scn, const GElf_Shdr *header)
{
    const char *name = section_name(elf, header);
    img->links_dwarf |= name && g_str_has_prefix(name, ".gnu_debug");
    img->has_macros |= name && strstr(name, "debug_mac");
    if (!name || (strcmp(name, ".debug_info") != 0 && strcmp(name, ".zdebug_info") != 0))
        return;
    GElf_Chdr compression;
    img->has_dwarf = true;
    img->zstd_dwarf = (header->sh_flags & SHF_COMPRESSED) &&
                      in_file(img, header->sh_offset, header->sh_size) &&
                      gelf_getchdr(scn, &compression) && compression.ch_type == COMPRESSED_BY_ZSTD;
}

static bool read_sections(image *img, Elf *elf, Elf_Scn **symbols, GError **error)
{
    const uint8_t *file = g_bytes_get_data(img->bytes, NULL);
    uint64_t total_bytes = 0;
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header))
            return damaged(img, error, "section headers");
        if (header.sh_type == SHT_SYMTAB)
            *symbols = scn;
        note_dwarf(img, elf, scn, &header);
        if (!(header.sh_flags & SHF_ALLOC) || header.sh_size == 0)
            continue;
        if (!check_addresses(img, header.sh_addr, header.sh_size, error))
            return false;
        if (header.sh_type == SHT_NOBITS) {
            image_section zeros = {(uint32_t)header.sh_addr,
                                   (uint32_t)header.sh_size,
                                   NULL,
                                   header.sh_flags & SHF_EXECINSTR,
                                   true,
                                   !is_cleared(section_name(elf, &header))};
            g_array_append_val(img->zeroed, zeros);
            continue;
        }
        total_bytes += header.sh_size;
        if (!in_file(img, header.sh_offset, header.sh_size) || !in_file(img, 0, total_bytes))
            return damaged(img, error, "a section lies outside the file");
        image_section section = {(uint32_t)header.sh_addr,    (uint32_t)header.sh_size,
                                 file + header.sh_offset,     header.sh_flags & SHF_EXECINSTR,
                                 header.sh_flags & SHF_WRITE, false};
        g_array_append_val(img->sections, section);
    }
    g_array_sort(img->sections, compare_words);
    return true;
}

/* Linkers map the ELF headers below the first section when there is room. They are no part of the
 * program, and often lie outside memory. */
static uint32_t header_bytes(const image *img, const GElf_Phdr *header)
{
    if (header->p_offset != 0)
        return 0;
    const image_section *sections = ITEMS(img->sections, image_section);
    uint32_t first = COUNT_BELOW(sections, img->sections->len, address, header->p_vaddr);
    uint64_t gap =
        first < img->sections->len ? sections[first].address - header->p_vaddr : G_MAXUINT;
    return (uint32_t)MIN(gap, header->p_filesz);
}

static bool read_segments(image *img, Elf *elf, GError **error)
{
    size_t count = 0;
    if (elf_getphdrnum(elf, &count) != 0)
        return damaged(img, error, "program headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header))
            return damaged(img, error, "program headers");
        /* Zeroed memory belongs where it runs, not where its neighbours are stored. */
        uint64_t size_bytes = header.p_paddr == header.p_vaddr ? header.p_memsz : header.p_filesz;
        if (header.p_type != PT_LOAD || size_bytes == 0)
            continue;
        if (header.p_filesz > size_bytes ||
            (header.p_filesz > 0 && !in_file(img, header.p_offset, header.p_filesz)))
            return damaged(img, error, "a segment lies outside the file");
        if (!check_addresses(img, header.p_paddr, size_bytes, error))
            return false;
        uint32_t skip = header_bytes(img, &header);
        if (skip == size_bytes)
            continue;
        size_t offset = header.p_filesz > 0 ? header.p_offset + skip : 0;
        image_segment segment = {(uint32_t)header.p_paddr + skip,
                                 g_bytes_new_from_bytes(img->bytes, offset, header.p_filesz - skip),
                                 (uint32_t)size_bytes - skip};
        g_array_append_val(img->segments, segment);
    }
    return true;
}

static symbol_kind kind_of(const GElf_Sym *sym, const char *name)
{
    if (GELF_ST_TYPE(sym->st_info) == STT_FUNC)
        return SYMBOL_FUNCTION;
    if (GELF_ST_TYPE(sym->st_info) != STT_NOTYPE)
        return SYMBOL_OBJECT;
    if (name[0] != '$')
        return SYMBOL_LABEL;
    return name[1] == 'x' || name[1] == 't' ? SYMBOL_CODE_FOLLOWS : SYMBOL_DATA_FOLLOWS;
}

static void add_symbol(image *img, Elf *elf, const GElf_Sym *sym, const char *name,
                       const char *file)
{
    symbol s = {.name = name,
                .address = (uint32_t)sym->st_value,
                .size_bytes = (uint32_t)MIN(sym->st_size, ADDRESS_LIMIT - sym->st_value),
                .kind = kind_of(sym, name),
                .binding = GELF_ST_BIND(sym->st_info) == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL};
    if (GELF_ST_BIND(sym->st_info) == STB_LOCAL) {
        s.binding = BINDING_LOCAL;
        s.file = file;
    }
    if (s.kind == SYMBOL_FUNCTION)
        s.address &= ~img->isa->mode_bit;
    GElf_Shdr home;
    if (sym->st_shndx < SHN_LORESERVE && gelf_getshdr(elf_getscn(elf, sym->st_shndx), &home) &&
        (home.sh_flags & SHF_ALLOC) && (home.sh_flags & SHF_EXECINSTR) &&
        s.address - home.sh_addr < home.sh_size) {
        s.in_code = true;
        s.size_bytes = (uint32_t)MIN(s.size_bytes, home.sh_addr + home.sh_size - s.address);
    }
    g_array_append_val(img->symbols, s);
}

static int compare_symbols(const void *left, const void *right)
{
    const symbol *a = left;
    const symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->binding != b->binding ? COMPARE(a->binding, b->binding) : strcmp(a->name, b->name);
}

/* Returns NULL for what the linker made itself. */
static const char *add_file(image *img, const char *name)
{
    if (!*name || *name == '<')
        return NULL;
    const char *kept = image_keep_text(img, name);
    g_ptr_array_add(img->linked_files, (void *)kept);
    return kept;
}

static bool read_symbols(image *img, Elf *elf, Elf_Scn *table, GError **error)
{
    if (!table)
        return image_fail(img, error,
                          "stripped: it has no symbols; give the file as it was linked, before "
                          "strip and without -s");
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(table, NULL);
    if (!data || !gelf_getshdr(table, &header))
        return damaged(img, error, "symbol table");
    const char *file = NULL;
    GElf_Sym sym;
    for (int i = 1; gelf_getsym(data, i, &sym); i++) {
        const char *raw = elf_strptr(elf, header.sh_link, sym.st_name);
        if (!raw)
            return damaged(img, error, "symbol names");
        if (img->isa == &isa_thumb && (strcmp(raw, "$a") == 0 || g_str_has_prefix(raw, "$a.")))
            return image_fail(
                img, error,
                "holds Arm code (at 0x%x) that is not Thumb; build all of it with -mthumb",
                (uint32_t)sym.st_value);
        unsigned type = GELF_ST_TYPE(sym.st_info);
        if (type == STT_FILE)
            file = add_file(img, raw);
        else if (type == STT_TLS)
            g_hash_table_add(img->thread_locals, g_strndup(raw, strcspn(raw, ".")));
        else if (type <= STT_FUNC && *raw && sym.st_shndx != SHN_UNDEF &&
                 sym.st_value <= ADDRESS_LIMIT && strncmp(raw, ".L", 2) != 0)
            add_symbol(img, elf, &sym, image_keep_text(img, raw), file);
    }
    g_array_sort(img->symbols, compare_symbols);
    return true;
}

void image_clean_text(char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    bool valid = !*text || g_utf8_validate(text, -1, NULL);
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c) || (!valid && (*c & 0x80)))
            *c = '?';
}

const char *image_keep_text(image *img, const char *text)
{
    char *kept = g_string_chunk_insert_len(img->strings, text, (gssize)strnlen(text, 4096));
    image_clean_text(kept);
    return kept;
}

static void clear_segment(void *segment)
{
    g_bytes_unref(((image_segment *)segment)->bytes);
}

image *image_from_bytes(GBytes *bytes, const char *name, GError **error)
{
    g_autoptr(image) img = g_new0(image, 1);
    g_rec_mutex_init(&img->lock);
    img->name = g_strdup(name);
    img->bytes = g_bytes_ref(bytes);
    img->segments = g_array_new(false, false, sizeof(image_segment));
    g_array_set_clear_func(img->segments, clear_segment);
    img->sections = g_array_new(false, false, sizeof(image_section));
    img->zeroed = g_array_new(false, false, sizeof(image_section));
    img->header_folders = g_ptr_array_new();
    img->linked_files = g_ptr_array_new();
    img->thread_locals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    img->named_symbols = g_new0(GHashTable *, 1);
    img->debug = debug_new();
    img->shown_symbols = g_hash_table_new(NULL, NULL);
    img->frame_sizes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    img->symbols = g_array_new(false, false, sizeof(symbol));
    img->strings = g_string_chunk_new(1 << 14);

    size_t size_bytes = 0;
    char *data = (char *)g_bytes_get_data(bytes, &size_bytes);
    if (size_bytes < SELFMAG || memcmp(data, ELFMAG, SELFMAG) != 0) {
        image_fail(img, error, "%s; give the linked program, not a source, archive, .bin or .hex",
                   size_bytes == 0 ? "empty, not an ELF file" : "not an ELF file");
        return NULL;
    }
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_memory(data, size_bytes);
    Elf_Scn *symbols = NULL;
    if (!read_header(img, elf, error) || !read_sections(img, elf, &symbols, error) ||
        !read_segments(img, elf, error) || !read_symbols(img, elf, symbols, error))
        return NULL;
    return g_steal_pointer(&img);
}

image *image_load(const char *path, GError **error)
{
    struct stat status;
    const char *problem = NULL;
    char *data = NULL;
    size_t size_bytes = 0;
    if (stat(path, &status) != 0)
        problem = g_strerror(errno);
    else if (!S_ISREG(status.st_mode))
        problem = S_ISDIR(status.st_mode) ? "a directory, not an ELF file" : "not a regular file";
    else if (status.st_size > MAX_FILE_BYTES)
        problem = "larger than the limit of 1 GiB";
    g_autoptr(GError) cause = NULL;
    if (problem || !g_file_get_contents(path, &data, &size_bytes, &cause)) {
        g_set_error(error, EXTRACT_ERROR, 0, "%s: %s", path, problem ? problem : cause->message);
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size_bytes);
    image *img = image_from_bytes(bytes, path, error);
    if (img)
        img->written = status.st_mtim;
    return img;
}

void image_free(image *img)
{
    if (!img)
        return;
    code_store_free(img->code);
    debug_free(img->debug);
    g_string_chunk_free(img->strings);
    g_ptr_array_unref(img->header_folders);
    g_ptr_array_unref(img->linked_files);
    g_array_unref(img->symbols);
    g_array_unref(img->sections);
    g_array_unref(img->zeroed);
    g_hash_table_unref(img->thread_locals);
    g_hash_table_unref(img->shown_symbols);
    g_clear_pointer(img->named_symbols, g_hash_table_unref);
    g_free((void *)img->named_symbols);
    g_hash_table_unref(img->frame_sizes);
    g_array_unref(img->segments);
    g_bytes_unref(img->bytes);
    g_free(img->name);
    g_rec_mutex_clear(&img->lock);
    g_free(img);
}

void image_add_header_folder(image *img, const char *folder)
{
    g_ptr_array_add(img->header_folders, g_string_chunk_insert(img->strings, folder));
}

const char *image_name(const image *img)
{
    return img->name;
}

GBytes *image_bytes(const image *img)
{
    return img->bytes;
}

const char *image_isa(const image *img)
{
    return img->isa->name;
}

uint32_t image_entry(const image *img)
{
    return img->entry;
}

const image_segment *image_segments(const image *img, size_t *count)
{
    *count = img->segments->len;
    return ITEMS(img->segments, image_segment);
}

bool image_check_code(const image *img, GError **error)
{
    for (uint32_t i = 0; i < img->sections->len; i++)
        if (ITEMS(img->sections, image_section)[i].executable)
            return true;
    return image_fail(img, error,
                      "holds no code, as in a file of split debug information; give the linked "
                      "program");
}

static GHashTable *index_symbols(const image *img)
{
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < img->symbols->len; i++) {
        symbol *s = &ITEMS(img->symbols, symbol)[i];
        const symbol *best = g_hash_table_lookup(by_name, s->name);
        if (!best || s->binding < best->binding)
            g_hash_table_insert(by_name, (char *)s->name, s);
    }
    return by_name;
}

bool image_symbol(const image *img, const char *name, uint32_t *address, uint32_t *size_bytes)
{
    if (g_once_init_enter(img->named_symbols))
        g_once_init_leave(img->named_symbols, index_symbols(img));
    const symbol *best = g_hash_table_lookup(*img->named_symbols, name);
    if (!best)
        return false;
    *address = best->address;
    if (size_bytes)
        *size_bytes = best->size_bytes;
    return true;
}

const image_section *image_section_at(const image *img, uint32_t address)
{
    const image_section *sections = ITEMS(img->sections, image_section);
    uint32_t n = COUNT_BELOW(sections, img->sections->len, address, address + 1ULL);
    return n > 0 && address - sections[n - 1].address < sections[n - 1].size_bytes
               ? &sections[n - 1]
               : NULL;
}

bool image_read_constant(const image *img, uint32_t address, uint32_t size_bytes, uint32_t *value)
{
    const image_section *section = image_section_at(img, address);
    if (!section || (section->writable && !section->executable) ||
        size_bytes > section->address + section->size_bytes - address)
        return false;
    const uint8_t *bytes = section->bytes + (address - section->address);
    *value = 0;
    for (uint32_t i = 0; i < size_bytes; i++)
        *value = *value << 8 | bytes[img->isa->big_endian ? i : size_bytes - 1 - i];
    return true;
}
