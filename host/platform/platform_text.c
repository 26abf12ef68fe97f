/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a platform's canonical text. */
#include "host/platform/platform.h"
#include "host/platform/platform_keys.h"

#include <string.h>

static void write_text(GString *out, const char *key, const char *value)
{
    if (!value || *value == '\0')
        return;
    bool bare = !strchr(value, '#') && !strchr("\"'", *value) && !g_ascii_isspace(*value) &&
                !g_ascii_isspace(value[strlen(value) - 1]);
    const char *quote = bare ? "" : strchr(value, '"') ? "'" : "\"";
    g_autoptr(GString) text = g_string_new(value);
    if (*quote == '\'')
        g_string_replace(text, "'", "''", 0);
    /* A name that comes from a file's may hold line ends. */
    g_string_append_printf(out, "%s = %s%s%s\n", key, quote, g_strdelimit(text->str, "\r\n", '?'),
                           quote);
}

static void write_file_name(GString *out, platform_key key, const char *path)
{
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    write_text(out, KEYS[key], name);
}

static void write_words(GString *out, platform_key key, char **words)
{
    g_string_append_printf(out, "%s =", KEYS[key]);
    for (; *words; words++) {
        g_autofree char *word = key == KEY_FLAGS ? g_strdup(*words) : g_path_get_basename(*words);
        g_autofree char *quoted = g_shell_quote(word);
        bool plain = *word != '\0' && !strpbrk(word, " \t\f'\"\\#");
        g_string_append_printf(out, " %s", plain ? word : quoted);
    }
    g_string_append_c(out, '\n');
}

static void write_setting(GString *out, const platform_setting *s)
{
    g_string_append_printf(out, "\n[setting %s]\n", s->name);
    write_text(out, SETTING_KEYS[SETTING_DESCRIPTION], s->description);
    if (s->register_address)
        g_string_append_printf(out, "register = 0x%08x\n", s->register_address);
    if (s->type == PLATFORM_SETTING_SWITCH)
        g_string_append_printf(out, "default = %s\nvalue = %s\n", s->default_value ? "on" : "off",
                               s->value ? "on" : "off");
    else
        g_string_append_printf(out, "range = %u..%u\ndefault = %u\nvalue = %u\n", s->min, s->max,
                               s->default_value, s->value);
}

char *platform_to_text(const platform *p)
{
    GString *out = g_string_new(NULL);
    write_text(out, KEYS[KEY_NAME], p->name);
    write_text(out, KEYS[KEY_ISA], p->isa);
    g_string_append_printf(out, "clock = %uHz\n", p->clock_hz);
    write_file_name(out, KEY_COMPILER, p->compiler);
    write_words(out, KEY_FLAGS, p->flags);
    write_file_name(out, KEY_LINKER_SCRIPT, p->linker_script);
    write_words(out, KEY_START_UP, p->start_up);

    g_string_append_printf(out, "taps = %s", FILTER_TAP_NAMES[p->tap]);
    for (unsigned tap = 0; FILTER_TAP_NAMES[tap]; tap++) {
        if (p->has_tap[tap] && tap != p->tap)
            g_string_append_printf(out, ", %s", FILTER_TAP_NAMES[tap]);
    }
    if (p->no_quiet_faults)
        g_string_append(out, "\nquiet_faults = no");
    if (p->sleep_shows)
        g_string_append(out, "\nsleep_shows = yes");
    if (p->sized_reads)
        g_string_append(out, "\nsized_reads = yes");
    if (p->retire_pc_only)
        g_string_append(out, "\nretire_port = pc");
    g_string_append_printf(out, "\nmarks_jumps = %s\nprefetch_words = %u..%u\n",
                           p->marks_jumps ? "yes" : "no", p->least_prefetch_words,
                           p->prefetch_words);
    if (p->jump_prefetch_words != p->prefetch_words)
        g_string_append_printf(out, "jump_prefetch_words = %u\n", p->jump_prefetch_words);
    if (p->speculation_words > 0)
        g_string_append_printf(out, "speculation_words = %u\n", p->speculation_words);
    if (p->varying_setting)
        g_string_append_printf(out, "fixed_timing = " UNLESS "%s\n", p->varying_setting);
    else if (p->fixed_timing)
        g_string_append(out, "fixed_timing = yes\n");
    g_string_append_printf(out,
                           "code_cache = %s\ndata_cache = %s\nram =", p->code_cache ? "yes" : "no",
                           CACHES[p->data_cache]);
    for (guint i = 0; i < p->ram->len; i++) {
        platform_region region = g_array_index(p->ram, platform_region, i);
        g_string_append_printf(out, "%s 0x%08x..0x%08x", i ? "," : "", region.first, region.last);
    }
    g_string_append_c(out, '\n');
    if (p->claim_address != 0)
        g_string_append_printf(out, "claim = 0x%08x\n", p->claim_address);
    if (p->dma_start != 0)
        g_string_append_printf(out, "dma_start = 0x%08x\n", p->dma_start);
    if (p->no_dma_chains)
        g_string_append(out, "dma_chains = no\n");
    if (p->port)
        g_string_append_printf(out, "baud = %u\nloader = %s\n", p->baud,
                               p->has_loader ? "yes" : "no");
    if (p->has_trap_vector)
        g_string_append_printf(out, "trap_vector = 0x%08x\n", p->trap_vector);
    for (guint i = 0; i < p->settings->len; i++)
        write_setting(out, &g_array_index(p->settings, platform_setting, i));
    return g_string_free(out, false);
}
