/* SPDX-License-Identifier: Apache-2.0 */
/* Reads platform files. GKeyFile would give no line numbers, and would let a repeated
 * key pass. */
#include "host/error.h"
#include "host/platform/platform.h"
#include "host/platform/platform_keys.h"
#include "host/platform/values.h"
#include "host/text.h"

#include <string.h>

#define EXTENSION ".platform"
#define DATA_PREFIX "bystander:"
#define MAX_FILE_BYTES (1 << 20)
#define MOST_SETTINGS 256

/* The file's head, or one [setting NAME]. Its texts point into the file's lines. */
typedef struct {
    const char *setting; /* NULL for the head. */
    unsigned first_line;
    const char *values[KEY_COUNT];
    unsigned lines[KEY_COUNT];
} section;

typedef struct {
    platform *p;
    const char *folder; /* NULL leaves paths as typed. */
    unsigned line;      /* Where an error is; 0 for the file as a whole. */
    section section;
} parser;

static char *resolve(const parser *r, const char *path, GError **error)
{
    if (!r->folder)
        return g_strdup(path);
    if (!g_str_has_prefix(path, DATA_PREFIX))
        return g_canonicalize_filename(path, r->folder);
    /* A missing file matters only to the command that needs it. */
    g_autofree char *data = platform_data_path("", error);
    return data ? g_build_filename(data, path + strlen(DATA_PREFIX), NULL) : NULL;
}

static bool read_taps(platform *p, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ",; \t", -1);
    for (char **word = words; *word; word++) {
        int tap = 0;
        if (word != words && **word == '\0')
            continue;
        if (!values_word(*word, FILTER_TAP_NAMES, &tap, error))
            return false;
        if (word == words)
            p->tap = (filter_tap)tap;
        p->has_tap[tap] = true;
    }
    return true;
}

static bool read_ram(platform *p, const char *text, GError **error)
{
    g_auto(GStrv) ranges = g_strsplit_set(text, ",;", -1);
    for (char **range = ranges; *range; range++) {
        platform_region region;
        if (*g_strstrip(*range) == '\0')
            continue;
        if (!values_range(*range, &region, error))
            return false;
        g_array_append_val(p->ram, region);
    }
    return true;
}

static bool read_retire_port(platform *p, const char *text, GError **error)
{
    static const char *const ports[] = {"full", "pc", NULL};
    int port = 0;
    if (!values_word(text, ports, &port, error))
        return false;
    p->retire_pc_only = port != 0;
    return true;
}

static bool read_prefetch(platform *p, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    return (ends[1] == NULL || values_number(g_strstrip(ends[0]), 0, FILTER_MOST_PREFETCH_WORDS,
                                             &p->least_prefetch_words, error)) &&
           values_number(g_strstrip(ends[ends[1] != NULL]), p->least_prefetch_words,
                         FILTER_MOST_PREFETCH_WORDS, &p->prefetch_words, error);
}

static bool read_start_up(const parser *r, const char *text, GError **error)
{
    if (!g_shell_parse_argv(text, NULL, &r->p->start_up, error))
        return false;
    for (char **path = r->p->start_up; *path; path++) {
        char *resolved = resolve(r, *path, error);
        if (!resolved)
            return false;
        g_free(*path);
        *path = resolved;
    }
    return true;
}

static bool read_fixed_timing(platform *p, const char *text, GError **error)
{
    if (g_ascii_strncasecmp(text, UNLESS, strlen(UNLESS)) != 0)
        return values_switch(text, &p->fixed_timing, error);
    p->fixed_timing = true;
    p->varying_setting = g_strchug(g_strdup(text + strlen(UNLESS)));
    return true;
}

/* For a switch that is on if absent. */
static bool read_denial(const char *text, bool *denied, GError **error)
{
    bool on = true;
    bool valid = values_switch(text, &on, error);
    *denied = !on;
    return valid;
}

static bool read_key(const parser *r, platform_key key, const char *text, GError **error)
{
    platform *p = r->p;
    int cache = 0;
    switch (key) {
    case KEY_ISA:
        p->isa = g_ascii_strdown(text, -1);
        return true;
    case KEY_CLOCK:
        return values_frequency(text, &p->clock_hz, error);
    case KEY_TAPS:
        return read_taps(p, text, error);
    case KEY_NAME:
        p->name = g_strdup(text);
        return true;
    case KEY_COMPILER:
        p->compiler = strchr(text, '/') ? resolve(r, text, error) : g_strdup(text);
        return p->compiler != NULL;
    case KEY_FLAGS:
        return g_shell_parse_argv(text, NULL, &p->flags, error);
    case KEY_LINKER_SCRIPT:
        p->linker_script = resolve(r, text, error);
        return p->linker_script != NULL;
    case KEY_START_UP:
        return read_start_up(r, text, error);
    case KEY_RETIRE_PORT:
        return read_retire_port(p, text, error);
    case KEY_QUIET_FAULTS:
        return read_denial(text, &p->no_quiet_faults, error);
    case KEY_DMA_CHAINS:
        return read_denial(text, &p->no_dma_chains, error);
    case KEY_SLEEP_SHOWS:
        return values_switch(text, &p->sleep_shows, error);
    case KEY_SIZED_READS:
        return values_switch(text, &p->sized_reads, error);
    case KEY_MARKS_JUMPS:
        return values_switch(text, &p->marks_jumps, error);
    case KEY_PREFETCH_WORDS:
        return read_prefetch(p, text, error);
    case KEY_JUMP_PREFETCH_WORDS:
        return values_number(text, p->least_prefetch_words, p->prefetch_words,
                             &p->jump_prefetch_words, error);
    case KEY_SPECULATION_WORDS:
        return values_number(text, 0, FILTER_MOST_PREFETCH_WORDS, &p->speculation_words, error);
    case KEY_PIPELINED_WISHBONE:
        return values_switch(text, &p->pipelined_wishbone, error);
    case KEY_SIGNALS:
        p->signals = g_regex_split_simple("\\s*[,;][,;\\s]*|(?<![=\\s])\\s+(?![=\\s])", text, 0, 0);
        return true;
    case KEY_CODE_CACHE:
        return values_switch(text, &p->code_cache, error);
    case KEY_DATA_CACHE:
        if (!values_word(text, CACHES, &cache, error))
            return false;
        p->data_cache = (platform_cache)cache;
        return true;
    case KEY_FIXED_TIMING:
        return read_fixed_timing(p, text, error);
    case KEY_RAM:
        return read_ram(p, text, error);
    case KEY_CLAIM:
        return values_number(text, 0, UINT32_MAX, &p->claim_address, error);
    case KEY_DMA_START:
        return values_number(text, 0, UINT32_MAX, &p->dma_start, error);
    case KEY_BAUD:
        return values_number(text, PLATFORM_LEAST_BAUD, PLATFORM_MOST_BAUD, &p->baud, error);
    case KEY_LOADER:
        return values_switch(text, &p->has_loader, error);
    case KEY_LOAD:
    case KEY_RESET:
        return g_shell_parse_argv(text, NULL, &p->commands[key - KEY_LOAD], error);
    case KEY_TRAP_VECTOR:
        p->has_trap_vector = true;
        return values_number(text, 0, UINT32_MAX, &p->trap_vector, error);
    default:
        p->simulators[key - KEY_VERILATOR] = resolve(r, text, error);
        return p->simulators[key - KEY_VERILATOR] != NULL;
    }
}

static bool require(parser *r, const char *const *keys, int key, GError **error)
{
    if (r->section.values[key])
        return true;
    r->line = r->section.first_line;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "%s is missing; add a line '%s = ...'",
                keys[key], keys[key]);
    return false;
}

static bool finish_head(parser *r, GError **error)
{
    platform *p = r->p;
    for (int key = 0; key < KEY_COUNT; key++) {
        r->line = r->section.lines[key];
        const char *text = r->section.values[key];
        if (key < KEY_NAME && !require(r, KEYS, key, error))
            return false;
        if (text && !read_key(r, (platform_key)key, text, error)) {
            g_prefix_error(error, "%s: ", KEYS[key]);
            return false;
        }
    }
    p->folder = g_strdup(r->folder);
    if (!r->section.values[KEY_JUMP_PREFETCH_WORDS])
        p->jump_prefetch_words = p->prefetch_words;
    if (!p->simulators[PLATFORM_SIM_VERILATOR] && p->simulators[PLATFORM_SIM_GHDL])
        p->sim = PLATFORM_SIM_GHDL;
    /* No guess at the depth is safe where it is what settles the counts. */
    return !p->has_tap[FILTER_TAP_BUS] || p->marks_jumps ||
           require(r, KEYS, KEY_PREFETCH_WORDS, error);
}

static bool finish_setting(parser *r, GError **error)
{
    const section *s = &r->section;
    platform_region range = {0, 1};
    r->line = s->lines[SETTING_RANGE];
    if (s->values[SETTING_RANGE] && !values_range(s->values[SETTING_RANGE], &range, error))
        return false;
    platform_setting setting = {
        .type = s->values[SETTING_RANGE] ? PLATFORM_SETTING_NUMBER : PLATFORM_SETTING_SWITCH,
        .min = range.first,
        .max = range.last,
    };
    r->line = s->lines[SETTING_DEFAULT];
    if (!require(r, SETTING_KEYS, SETTING_DEFAULT, error) ||
        !values_setting(s->values[SETTING_DEFAULT], &setting, &setting.default_value, error))
        return false;
    setting.value = setting.default_value;
    r->line = s->lines[SETTING_VALUE];
    if (s->values[SETTING_VALUE] &&
        !values_setting(s->values[SETTING_VALUE], &setting, &setting.value, error))
        return false;
    r->line = s->lines[SETTING_REGISTER];
    if (s->values[SETTING_REGISTER] && !values_number(s->values[SETTING_REGISTER], 1, UINT32_MAX,
                                                      &setting.register_address, error))
        return false;

    const char *description = s->values[SETTING_DESCRIPTION];
    setting.name = g_ascii_strdown(s->setting, -1);
    setting.description = g_strdup(description ? description : "");
    g_array_append_val(r->p->settings, setting);
    return true;
}

static bool finish_section(parser *r, GError **error)
{
    return r->section.setting ? finish_setting(r, error) : finish_head(r, error);
}

static bool read_heading(parser *r, char *line, GError **error)
{
    unsigned number = r->line;
    if (!g_regex_match_simple("^\\[\\s*setting\\s+\\w+\\s*\\]$", line, G_REGEX_CASELESS, 0)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "expected [setting NAME], not '%s'",
                    line);
        return false;
    }
    if (!finish_section(r, error))
        return false;
    r->line = number;
    if (r->p->settings->len == MOST_SETTINGS) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "a platform has a limit of %d settings", MOST_SETTINGS);
        return false;
    }
    line[strlen(line) - 1] = '\0';
    const char *name = g_strchug(g_strstrip(line + 1) + strlen("setting"));
    if (platform_find_setting(r->p, name) || g_ascii_strcasecmp(name, KEYS[KEY_TRAP_VECTOR]) == 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "there is a setting %s already", name);
        return false;
    }
    r->section = (section){.setting = name, .first_line = number};
    return true;
}

/* A comment starts with # or ; at the start of a line, or with # between blanks outside quotes. */
static void drop_comment(char *line)
{
    char quote = 0;
    for (char *c = line; *c; c++) {
        bool starts = c == line ? *c == '#' || *c == ';' : *c == '#' && g_ascii_isspace(c[-1]);
        if (starts && !quote) {
            *c = '\0';
            return;
        }
        if (!quote && *c == '\\' && (c[1] == '"' || c[1] == '\''))
            c++;
        else if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '"' || *c == '\'') && strchr(c + 1, *c))
            quote = *c;
    }
}

/* Takes off quotes that hold the whole value. Within them, a doubled one stands for itself. */
static char *unquote(char *value)
{
    char quote = *value;
    const char *end = quote == '"' || quote == '\'' ? strchr(value + 1, quote) : NULL;
    while (end && end[1] == quote)
        end = strchr(end + 2, quote);
    if (!end || end[1] != '\0')
        return value;
    char *to = value;
    for (const char *from = value + 1; from < end; from += *from == quote ? 2 : 1)
        *to++ = *from;
    *to = '\0';
    return value;
}

static bool read_line(parser *r, char *line, GError **error)
{
    drop_comment(g_strchug(line));
    if (*g_strchomp(line) == '\0')
        return true;
    if (*line == '[')
        return read_heading(r, line, error);

    char *separator = strpbrk(line, "=:");
    if (!separator) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "expected KEY = VALUE or a comment after #, not '%.60s'", line);
        return false;
    }
    *separator = '\0';
    section *s = &r->section;
    int key = 0;
    if (!values_word(g_strchomp(line), s->setting ? SETTING_KEYS : KEYS, &key, error)) {
        g_prefix_error(error, s->setting ? "unknown key of a [setting]: " : "unknown key: ");
        return false;
    }
    if (s->lines[key]) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is on line %u already; keep one of the two", line, s->lines[key]);
        return false;
    }
    char *value = g_strchug(separator + 1);
    if (s->setting || (key != KEY_FLAGS && key != KEY_START_UP))
        value = unquote(value);
    s->lines[key] = r->line;
    s->values[key] = *value ? value : NULL;
    return true;
}

static platform *parse(const char *text, const char *origin, const char *folder, GError **error)
{
    g_autoptr(platform) p = g_new0(platform, 1);
    p->ram = g_array_new(false, false, sizeof(platform_region));
    p->settings = g_array_new(false, false, sizeof(platform_setting));
    parser r = {.p = p, .folder = folder};

    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    g_autoptr(GError) fault = NULL;
    bool valid = true;
    unsigned number = 0;
    for (char *cursor = valid_text; valid && cursor;) {
        r.line = ++number;
        valid = read_line(&r, text_next_line(&cursor), &fault);
    }
    if (!valid || !finish_section(&r, &fault)) {
        g_autofree char *line = r.line ? g_strdup_printf(":%u", r.line) : g_strdup("");
        g_set_error(error, HOST_ERROR,
                    fault->domain == HOST_ERROR ? fault->code : HOST_ERROR_BAD_INPUT, "%s%s: %s",
                    origin, line, fault->message);
        return NULL;
    }
    if (!p->name) {
        p->name = g_filename_display_basename(origin);
        if (g_str_has_suffix(p->name, EXTENSION))
            p->name[strlen(p->name) - strlen(EXTENSION)] = '\0';
    }
    if (!p->flags)
        p->flags = g_new0(char *, 1);
    if (!p->start_up)
        p->start_up = g_new0(char *, 1);
    return g_steal_pointer(&p);
}

platform *platform_from_text(const char *text, const char *origin, GError **error)
{
    return parse(text, origin, NULL, error);
}

static platform *load_file(const char *path, GError **error)
{
    g_autofree char *text = text_load(path, MAX_FILE_BYTES, error);
    if (!text)
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    return parse(text, path, folder, error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static char *find_built_in(const char *name, GError **error)
{
    g_autofree char *folder = platform_data_path("platforms", error);
    g_autoptr(GDir) dir = folder ? g_dir_open(folder, 0, error) : NULL;
    if (!dir)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *file; (file = g_dir_read_name(dir));) {
        if (g_str_has_suffix(file, EXTENSION))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(EXTENSION)));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    int index = 0;
    if (!values_word(name, (const char *const *)names->pdata, &index, error)) {
        g_prefix_error(error, "no such platform file or built-in platform: ");
        return NULL;
    }
    return g_strconcat(folder, "/", (const char *)names->pdata[index], EXTENSION, NULL);
}

platform *platform_load(const char *name_or_path, GError **error)
{
    const char *name = name_or_path ? name_or_path : PLATFORM_DEFAULT;
    g_autoptr(GError) unknown = NULL;
    g_autofree char *built_in = find_built_in(name, &unknown);
    if (built_in)
        return load_file(built_in, error);
    if (name_or_path && g_file_test(name, G_FILE_TEST_EXISTS))
        return load_file(name, error);
    g_propagate_error(error, g_steal_pointer(&unknown));
    return NULL;
}
