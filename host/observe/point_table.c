/* SPDX-License-Identifier: Apache-2.0 */
/* The trace's points as the table that target/on_chip_points.c loads. */
#include "host/observe/point_table.h"

#include "host/chip/table.h"
#include "host/error.h"

#include <string.h>

#define SYMBOL "bystander_points_table"
#define WORD_BYTES 4U
#define WORDS_A_LINE 7

enum {
    COMMAND_BYTES,
    LAYOUT,
    OWN_ADDRESS,
    SELECTOR_BYTES,
    HEAD_WORDS
};

/* Gives 0 for a word that the image does not hold. */
static uint32_t word_at(const image *img, uint32_t table, uint32_t index)
{
    uint32_t word = 0;
    if (!image_read_initial(img, table + index * WORD_BYTES, sizeof word, (uint8_t *)&word))
        return 0;
    return image_is_big_endian(img) ? GUINT32_FROM_BE(word) : GUINT32_FROM_LE(word);
}

static uint64_t words_for(uint64_t size_bytes)
{
    return HEAD_WORDS + (size_bytes + WORD_BYTES - 1) / WORD_BYTES;
}

bool point_table_is_filled(const image *img)
{
    uint32_t table = 0;
    return image_symbol(img, SYMBOL, &table, NULL) && word_at(img, table, COMMAND_BYTES) != 0;
}

bool point_table_read(const image *img, GBytes **commands, char ***selectors, GError **error)
{
    uint32_t table = 0;
    uint32_t room_bytes = 0;
    bool found = image_symbol(img, SYMBOL, &table, &room_bytes);
    if (found && word_at(img, table, LAYOUT) != WIRE_CHIP_MAGIC) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: its point table has layout 0x%08x, and this release reads 0x%08x; make "
                    "it again with `bystander points -o`",
                    image_name(img), word_at(img, table, LAYOUT), WIRE_CHIP_MAGIC);
        return false;
    }
    uint32_t command_bytes = word_at(img, table, COMMAND_BYTES);
    uint64_t size_bytes = (uint64_t)command_bytes + word_at(img, table, SELECTOR_BYTES);
    if (!found || word_at(img, table, OWN_ADDRESS) != table ||
        words_for(size_bytes) > room_bytes / WORD_BYTES ||
        size_bytes > g_bytes_get_size(image_bytes(img))) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: its point table was made for another link of the firmware; make it "
                    "again with `bystander points -o`",
                    image_name(img));
        return false;
    }
    g_autofree uint8_t *bytes = g_malloc0(size_bytes + 1);
    for (uint32_t i = 0; i < size_bytes; i++)
        bytes[i] =
            (uint8_t)(word_at(img, table, HEAD_WORDS + i / WORD_BYTES) >> 8 * (i % WORD_BYTES));
    if (commands != NULL)
        *commands = g_bytes_new(bytes, command_bytes);
    if (selectors == NULL)
        return true;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t at = command_bytes; at < size_bytes; at += strlen((char *)bytes + at) + 1)
        g_strv_builder_add(builder, (char *)bytes + at);
    *selectors = g_strv_builder_end(builder);
    return true;
}

static GBytes *source_of(const GArray *words)
{
    GString *text = g_string_new(
        "/* Made by bystander points. Link it in place of on_chip_points_table.c, and change "
        "nothing else. */\n#include \"on_chip.h\"\n\nBYSTANDER_POINTS_TABLE = {");
    for (guint i = 0; i < words->len; i++)
        g_string_append_printf(text, "%s0x%08xU,", i % WORDS_A_LINE == 0 ? "\n    " : " ",
                               g_array_index(words, uint32_t, i));
    return g_string_free_to_bytes(g_string_append(text, "\n};\n"));
}

GBytes *point_table_write(image *img, const GByteArray *commands, const char *const *selectors,
                          bool as_source, GError **error)
{
    uint32_t table = 0;
    uint32_t room_bytes = 0;
    if (!image_symbol(img, SYMBOL, &table, &room_bytes)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s has no room for the table: link it with target/on_chip_points.c and "
                    "target/on_chip_points_table.c, and call bystander_points_load",
                    image_name(img));
        return NULL;
    }
    g_autoptr(GByteArray) bytes =
        g_byte_array_append(g_byte_array_new(), commands->data, commands->len);
    for (; *selectors != NULL; selectors++)
        g_byte_array_append(bytes, (const uint8_t *)*selectors, (guint)strlen(*selectors) + 1);
    guint count = (guint)words_for(bytes->len);
    if (count > room_bytes / WORD_BYTES) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the table needs %u words, but has %u; select less, or compile with "
                    "-DBYSTANDER_POINTS_WORDS=%u",
                    image_name(img), count, room_bytes / WORD_BYTES, count);
        return NULL;
    }
    const uint32_t head[HEAD_WORDS] = {commands->len, WIRE_CHIP_MAGIC, table,
                                       bytes->len - commands->len};
    g_autoptr(GArray) words = g_array_new(FALSE, TRUE, WORD_BYTES);
    g_array_set_size(g_array_append_vals(words, head, HEAD_WORDS), count);
    for (guint i = 0; i < bytes->len; i++)
        g_array_index(words, uint32_t, HEAD_WORDS + i / WORD_BYTES) |= (uint32_t)bytes->data[i]
                                                                       << 8 * (i % WORD_BYTES);
    return as_source ? source_of(words) : chip_table_fill(img, SYMBOL, words, error);
}
