/* SPDX-License-Identifier: Apache-2.0 */
/* Gets firmware into a board: through its loader, or by the platform's own commands. */
#include "host/platform/loading.h"

#include "host/error.h"
#include "host/scratch.h"
#include "host/trace/observer.h"
#include "host/trace/wire_format.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_SPAN_BYTES (256U << 20)

struct loading {
    const platform *platform;
    uint32_t entry;
    uint32_t address; /* Of `memory`, which is whole words from the first loaded to the last. */
    GByteArray *memory;
    scratch_folder *folder;
    char *path; /* Of the memory as a file, once a command needs it. */
    GPid child; /* 0 if no command is running. */
    platform_command running;
};

static bool check_settings(const platform *p, GError **error)
{
    for (guint i = 0; i < p->settings->len; i++) {
        const platform_setting *s = &g_array_index(p->settings, platform_setting, i);
        if (s->value == s->default_value || (p->has_loader && s->register_address))
            continue;
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "a board takes the setting %s only through a loader and a 'register'; leave it "
                    "at its default",
                    s->name);
        return false;
    }
    return true;
}

static size_t file_bytes(const capture_segment *segment)
{
    return segment->bytes ? g_bytes_get_size(segment->bytes) : 0;
}

/* A segment's tail of zeros counts only where it covers what is loaded, as in the simulators. */
static bool flatten(loading *l, const capture_request *request, GError **error)
{
    const capture_segment *end = request->segments + request->segment_count;
    uint64_t low = UINT32_MAX;
    uint64_t high = 0;
    for (const capture_segment *s = request->segments; s < end; s++) {
        if (file_bytes(s) > 0) {
            low = MIN(low, s->address & ~3U);
            high = MAX(high, (s->address + file_bytes(s) + 3) & ~(uint64_t)3);
        }
    }
    low = MIN(low, high);
    if (high - low > MOST_SPAN_BYTES) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "its segments span more than %u MiB; give them load addresses in one memory",
                    MOST_SPAN_BYTES >> 20);
        return false;
    }
    l->address = (uint32_t)low;
    uint8_t *memory = g_malloc0(high - low);
    l->memory = g_byte_array_new_take(memory, high - low);
    for (const capture_segment *s = request->segments; s < end; s++) {
        uint64_t from = MAX(s->address, low);
        uint64_t to = MIN((uint64_t)s->address + s->size_bytes, high);
        if (from < to)
            memset(memory + (from - low), 0, to - from);
        if (file_bytes(s) > 0)
            memcpy(memory + (from - low), g_bytes_get_data(s->bytes, NULL), file_bytes(s));
    }
    return true;
}

loading *loading_new(const capture_request *request, GError **error)
{
    loading l = {.platform = request->platform, .entry = request->entry};
    return check_settings(l.platform, error) && flatten(&l, request, error)
               ? g_memdup2(&l, sizeof l)
               : NULL;
}

void loading_free(loading *l)
{
    if (!l)
        return;
    if (l->child) {
        kill(-l->child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(l->child, NULL, 0));
    }
    scratch_free(l->folder);
    g_free(l->path);
    g_byte_array_unref(l->memory);
    g_free(l);
}

static void append_word(GByteArray *commands, uint32_t *next, uint32_t address, uint32_t word)
{
    if (address != *next)
        observer_command(commands, WIRE_COMMAND_LOAD_ADDRESS, address, 32);
    observer_command(commands, WIRE_COMMAND_LOAD_WORD, word, 32);
    *next = address + 4;
}

void loading_commands(const loading *l, GByteArray *commands)
{
    const platform *p = l->platform;
    observer_command(commands, WIRE_COMMAND_LOAD_ERASE, p->clock_hz, 32);
    uint32_t next = 1;
    /* The last word of RAM shows whether the board has as much as the platform says. */
    for (guint i = 0; i < p->ram->len; i++)
        append_word(commands, &next, g_array_index(p->ram, platform_region, i).last & ~3U, 0);
    for (guint offset = 0; offset < l->memory->len; offset += 4) {
        uint32_t word = 0;
        memcpy(&word, l->memory->data + offset, sizeof word);
        if (word != 0)
            append_word(commands, &next, l->address + offset, GUINT32_FROM_LE(word));
    }
    for (guint i = 0; i < p->settings->len; i++) {
        const platform_setting *s = &g_array_index(p->settings, platform_setting, i);
        if (s->register_address)
            append_word(commands, &next, s->register_address, s->value);
    }
    observer_command(commands, WIRE_COMMAND_LOAD_ENTRY, l->entry, 32);
}

static bool save_memory(loading *l, GError **error)
{
    if (l->folder)
        return true;
    l->folder = scratch_new(error);
    l->path = l->folder ? g_build_filename(l->folder->path, "firmware.bin", NULL) : NULL;
    return l->path && g_file_set_contents_full(l->path, (char *)l->memory->data, l->memory->len,
                                               G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static char *fill_in(const loading *l, const char *word)
{
    g_autofree char *address = g_strdup_printf("0x%08x", l->address);
    g_autofree char *entry = g_strdup_printf("0x%08x", l->entry);
    GString *text = g_string_new(word);
    g_string_replace(text, "{address}", address, 0);
    g_string_replace(text, "{entry}", entry, 0);
    g_string_replace(text, "{bin}", l->path, 0);
    return g_string_free(text, false);
}

static void enter_own_group(gpointer unused)
{
    (void)unused;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    (void)signal(SIGPIPE, SIG_DFL);
}

static bool fail_command(const loading *l, const GError *fault, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "the %s command of platform %s, %s: %s",
                l->running == PLATFORM_LOAD ? "load" : "reset", l->platform->name,
                l->platform->commands[l->running][0], fault->message);
    return false;
}

bool loading_start(loading *l, platform_command which, GError **error)
{
    char **words = l->platform->commands[which];
    if (!words)
        return true;
    if (!save_memory(l, error))
        return false;
    g_auto(GStrv) argv = g_new0(char *, g_strv_length(words) + 1);
    for (size_t i = 0; words[i]; i++)
        argv[i] = fill_in(l, words[i]);
    l->running = which;
    g_autoptr(GError) fault = NULL;
    return g_spawn_async_with_fds(l->platform->folder, argv, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, enter_own_group,
                                  NULL, &l->child, -1, STDERR_FILENO, -1, &fault) ||
           fail_command(l, fault, error);
}

bool loading_poll(loading *l, bool *running, GError **error)
{
    int status = 0;
    if (l->child && waitpid(l->child, &status, WNOHANG) != 0)
        l->child = 0;
    *running = l->child != 0;
    g_autoptr(GError) fault = NULL;
    return g_spawn_check_wait_status(status, &fault) || fail_command(l, fault, error);
}
