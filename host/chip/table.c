/* SPDX-License-Identifier: Apache-2.0 */
/* A program as the table that target/on_chip.c loads. */
#include "host/chip/table.h"

#include "host/chip/probes.h"

#include <gelf.h>
#include <string.h>

#define HEAD_WORDS 4

bool chip_table_is_filled(const image *img)
{
    uint32_t address = 0;
    uint32_t count = 0;
    return image_symbol(img, CHIP_TABLE_SYMBOL, &address, NULL) &&
           image_read_initial(img, address, sizeof count, (uint8_t *)&count) && count != 0;
}

/* The driver reads these from memory as it starts, and the monitors must see those reads. */
static bool needs_first_values(const chip_probes *p)
{
    for (guint i = 0; i < p->data_probes->len; i++)
        if (g_array_index(p->data_probes, chip_data_probe, i).registers[WIRE_CHIP_DATA_FLAGS] &
            CHIP_BIT(DATA_COMPARES))
            return true;
    return p->kernel != NULL && p->code_probes->len > 0;
}

static GArray *list_words(const chip_program *chip, uint32_t *address, GError **error)
{
    image *img = chip->probes->img;
    uint32_t size_bytes = 0;
    if (!image_symbol(img, CHIP_TABLE_SYMBOL, address, &size_bytes) ||
        size_bytes != WIRE_CHIP_TABLE_WORDS * sizeof(uint32_t)) {
        chip_refuse(error,
                    "%s has no room for the table: link it with this release's target/on_chip.c "
                    "and target/on_chip_table.c, and call bystander_chip_start",
                    image_name(img));
        return NULL;
    }
    if (chip->probes->platform->data_cache != PLATFORM_CACHE_NONE &&
        needs_first_values(chip->probes)) {
        chip_refuse(error,
                    "a cache hides what a compared variable, or the kernel's pointer to its task, "
                    "holds as the firmware starts the monitors: use observe --on-chip");
        return NULL;
    }
    g_autoptr(GArray) writes = chip_writes(chip);
    if (HEAD_WORDS + 2 * writes->len > WIRE_CHIP_TABLE_WORDS) {
        chip_refuse(error,
                    "these monitors need %u words, and the firmware's table has %u: embed fewer",
                    HEAD_WORDS + 2 * writes->len, WIRE_CHIP_TABLE_WORDS);
        return NULL;
    }
    guint count = chip->monitors->len;
    const uint32_t head[HEAD_WORDS] = {writes->len, WIRE_CHIP_MAGIC, *address,
                                       count > 0 ? chip_monitor_at(chip, count - 1)->monitors_needed
                                                 : 1};
    GArray *words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(words, head, HEAD_WORDS);
    return g_array_append_vals(words, writes->data, 2 * writes->len);
}

GBytes *chip_table_source(const chip_program *chip, GError **error)
{
    uint32_t address = 0;
    g_autoptr(GArray) words = list_words(chip, &address, error);
    if (words == NULL)
        return NULL;
    GString *text = g_string_new("/* Made by bystander embed. Link it in place of on_chip_table.c, "
                                 "and change nothing else. */\n#include \"on_chip.h\"\n\n");
    for (guint i = 0; i < chip->monitors->len; i++) {
        g_autofree char *name = g_strdup(chip_monitor_at(chip, i)->name);
        g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.:@[]-", '_');
        g_string_append_printf(text, "/* Monitor %u: %s */\n", i, name);
    }
    g_string_append(text, "BYSTANDER_CHIP_TABLE = {");
    for (guint i = 0; i < words->len; i++)
        g_string_append_printf(text, "%s0x%08xU,",
                               i == 0 || (i >= HEAD_WORDS && i % 2 == 0) ? "\n    " : " ",
                               g_array_index(words, uint32_t, i));
    return g_string_free_to_bytes(g_string_append(text, "\n};\n"));
}

/* Where the file holds the table at this address, or NULL. */
static char *find_in_file(char *file, size_t size_bytes, uint32_t address, uint32_t table_bytes)
{
    Elf *elf = elf_memory(file, size_bytes);
    char *found = NULL;
    GElf_Phdr h;
    for (int i = 0; elf != NULL && gelf_getphdr(elf, i, &h) != NULL; i++) {
        uint64_t end = (uint64_t)address - h.p_vaddr + table_bytes;
        if (h.p_type == PT_LOAD && address >= h.p_vaddr && end <= h.p_filesz &&
            h.p_offset <= size_bytes && end <= size_bytes - h.p_offset)
            found = file + h.p_offset + end - table_bytes;
    }
    elf_end(elf);
    return found;
}

GBytes *chip_table_fill(image *img, const char *symbol, const GArray *words, GError **error)
{
    uint32_t address = 0;
    uint32_t table_bytes = 0;
    size_t size_bytes = 0;
    const void *original = g_bytes_get_data(image_bytes(img), &size_bytes);
    g_autofree char *file = g_memdup2(original, size_bytes);
    char *place = image_symbol(img, symbol, &address, &table_bytes)
                      ? find_in_file(file, size_bytes, address, table_bytes)
                      : NULL;
    if (place == NULL) {
        chip_refuse(error, "%s does not hold the bytes of %s", image_name(img), symbol);
        return NULL;
    }
    for (guint i = 0; i < table_bytes / sizeof(uint32_t); i++) {
        uint32_t word = i < words->len ? g_array_index(words, uint32_t, i) : 0;
        word = image_is_big_endian(img) ? GUINT32_TO_BE(word) : GUINT32_TO_LE(word);
        memcpy(place + i * sizeof word, &word, sizeof word);
    }
    return g_bytes_new_take(g_steal_pointer(&file), size_bytes);
}

GBytes *chip_table_patch(const chip_program *chip, GError **error)
{
    uint32_t address = 0;
    g_autoptr(GArray) words = list_words(chip, &address, error);
    return words != NULL ? chip_table_fill(chip->probes->img, CHIP_TABLE_SYMBOL, words, error)
                         : NULL;
}
