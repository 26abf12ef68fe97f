/* SPDX-License-Identifier: Apache-2.0 */
/* The options, messages and signals that commands share. */
#include "host/cli/cli.h"

#include "host/cli/manual.h"

#include <glib-unix.h>

static gboolean take_format(const char *option, const char *value, gpointer data, GError **error)
{
    static const char *const names[] = {
        [TABLE_ALIGNED] = "table",     [TABLE_CSV] = "csv", [TABLE_JSON] = "json",
        [TABLE_MARKDOWN] = "markdown", [TABLE_TEX] = "tex", [TABLE_DATAREF] = "dataref"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(value, names[i]) == 0) {
            ((cli *)data)->format = (table_format)i;
            return TRUE;
        }
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s is table, csv, json, markdown, tex or dataref, not '%s'", option, value);
    return FALSE;
}

static void add_options(GArray *options, const GOptionEntry *entries)
{
    for (; entries && entries->long_name; entries++)
        g_array_append_vals(options, entries, 1);
}

/* An array of GOptionEntry, with a null one after its end. */
static GArray *all_options(cli *c, const GOptionEntry *entries, gboolean *help)
{
    const GOptionEntry rest[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, help, "Print this help", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &c->arguments, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry format[] = {
        {"format", 0, 0, G_OPTION_ARG_CALLBACK, take_format,
         "table (the default), csv, json, markdown, tex or dataref", "FORMAT"},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry target[] = {
        {"platform", 0, 0, G_OPTION_ARG_FILENAME, &c->platform,
         "The target (default: the reference SoC)", "NAME|FILE"},
        {"tap", 0, 0, G_OPTION_ARG_FILENAME, &c->tap, "Watch code on bus (the default) or retire",
         "TAP"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &c->settings, "Change a setting of the platform",
         "KEY=VALUE"},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry runner[] = {
        {"sim", 0, 0, G_OPTION_ARG_FILENAME, &c->sim, "verilator (the default) or ghdl", "NAME"},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &c->port, "Run on the board that is there",
         "DEVICE|HOST:PORT"},
        G_OPTION_ENTRY_NULL,
    };
    GArray *options = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    add_options(options, entries);
    if (c->command->options & CLI_FORMAT)
        add_options(options, format);
    if (c->command->options & CLI_PLATFORM)
        add_options(options, target);
    if (c->command->options & CLI_RUNNER)
        add_options(options, runner);
    add_options(options, rest);
    return options;
}

static bool refuse_usage(const cli *c, const char *fault, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                "%s\nusage: bystander %s %s\n'bystander %s --help' lists the options.", fault,
                c->name, c->command->usage, c->name);
    return false;
}

static bool takes_value(const GOptionEntry *entries, const char *word)
{
    for (; entries && entries->long_name && word[0] == '-' && word[1]; entries++)
        if (entries->short_name == word[1] && entries->arg != G_OPTION_ARG_NONE)
            return true;
    return false;
}

/* Turns -j4 into -j 4, the only form that GOption knows. */
static char **detach_values(char **words, const GOptionEntry *entries)
{
    g_autoptr(GStrvBuilder) result = g_strv_builder_new();
    for (; *words && !g_str_equal(*words, "--"); words++) {
        const char *word = *words;
        if (takes_value(entries, word) && (word[2] || words[1])) {
            g_strv_builder_add(result, (char[]){'-', word[1], '\0'});
            word = word[2] ? word + 2 : *++words;
        }
        g_strv_builder_add(result, word);
    }
    g_strv_builder_addv(result, (const char **)words);
    return g_strv_builder_end(result);
}

bool cli_parse(cli *c, const GOptionEntry *entries, GError **error)
{
    const cli_command *command = c->command;
    gboolean help = FALSE;
    g_autoptr(GArray) options = all_options(c, entries, &help);
    if (c->visitor) {
        c->visitor(c, options);
        return false;
    }
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, c, NULL);
    g_option_group_add_entries(group, &g_array_index(options, GOptionEntry, 0));
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_main_group(context, group);

    g_auto(GStrv) typed = detach_values(c->arguments, entries);
    g_clear_pointer(&c->arguments, g_strfreev);
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, &typed, &fault))
        return refuse_usage(c, fault->message, error);
    if (help) {
        manual_help(c, options);
        exit(0);
    }
    if (!c->arguments)
        c->arguments = g_new0(char *, 1);
    int count = (int)g_strv_length(c->arguments);
    c->argument_count = (size_t)count;
    if (count < command->min_arguments)
        return refuse_usage(c, "an argument is missing", error);
    if (command->max_arguments >= 0 && count > command->max_arguments) {
        g_autofree char *extra =
            g_strdup_printf("unexpected argument '%s'", c->arguments[command->max_arguments]);
        return refuse_usage(c, extra, error);
    }
    return true;
}

platform *cli_platform(const cli *c, GError **error)
{
    if (c->port && c->sim) {
        refuse_usage(c, "--port runs on a board and --sim in a simulator; choose one", error);
        return NULL;
    }
    g_autoptr(platform) p = platform_load(c->platform, error);
    if (!p || !platform_choose_sim(p, c->sim, error) || !platform_choose_tap(p, c->tap, error) ||
        !platform_choose_port(p, c->port, error))
        return NULL;
    for (char **setting = c->settings; setting && *setting; setting++)
        if (!platform_apply(p, *setting, error))
            return NULL;
    return g_steal_pointer(&p);
}

typedef struct {
    GMainContext *context;
    GCancellable *cancel;
    gint64 first_us;
} signal_watch;

static gboolean take_signal(gpointer data)
{
    signal_watch *watch = data;
    gint64 now_us = g_get_monotonic_time();
    if (!g_cancellable_is_cancelled(watch->cancel)) {
        watch->first_us = now_us;
        g_cancellable_cancel(watch->cancel);
    } else if (now_us - watch->first_us >= G_USEC_PER_SEC) {
        _exit(128 + SIGINT);
    }
    return G_SOURCE_CONTINUE;
}

G_NORETURN static gpointer watch_signals(gpointer data)
{
    signal_watch *watch = data;
    for (;;)
        g_main_context_iteration(watch->context, TRUE);
}

GCancellable *cli_cancellable(cli *c)
{
    static const int signals[] = {SIGINT, SIGTERM};
    if (c->cancel)
        return c->cancel;
    c->cancel = g_cancellable_new();
    signal_watch *watch = g_new(signal_watch, 1); /* Lives as long as the program. */
    *watch = (signal_watch){g_main_context_new(), g_object_ref(c->cancel), 0};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(GSource) source = g_unix_signal_source_new(signals[i]);
        g_source_set_callback(source, take_signal, watch, NULL);
        g_source_attach(source, watch->context);
    }
    g_thread_unref(g_thread_new("signals", watch_signals, watch));
    return c->cancel;
}

void cli_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    fflush(stdout);
    fprintf(stderr, "bystander: %s\n", message);
}

void cli_clear(cli *c)
{
    g_strfreev(c->arguments);
    g_strfreev(c->settings);
    g_free(c->platform);
    g_free(c->sim);
    g_free(c->tap);
    g_free(c->port);
    g_clear_object(&c->cancel);
}
