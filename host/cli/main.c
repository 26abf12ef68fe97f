/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the command, runs it, and turns its error into a message and an exit status. */
#include "host/cli/cli.h"
#include "host/cli/commands.h"
#include "host/cli/manual.h"
#include "host/nearest.h"
#include "host/version.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>

#define DECLARE(name) extern const cli_command cmd_##name;
#define ADDRESS(name) &cmd_##name,
#define NAME(name) #name,

CLI_COMMANDS(DECLARE)
static const cli_command *const commands[] = {CLI_COMMANDS(ADDRESS) NULL};
static const char *const names[] = {CLI_COMMANDS(NAME) NULL};

static void print_help(FILE *out)
{
    fputs("Bystander times firmware to the cycle, without touching it.\n\n"
          "Usage:\n  bystander COMMAND [ARGUMENT...]\n  "
          "bystander --version | --man-page | --bash-completion\n\nCommands:\n",
          out);
    manual_list(out, names, commands);
    fputs("\n'bystander COMMAND --help' gives a command's options and an example.\n\n"
          "Exit status: 0 done; 1 a check failed or the result is incomplete;\n"
          "2 bad usage or input; 3 the target or a tool failed.\n",
          out);
}

/* `words` starts with the command's name. */
static bool dispatch(char **words, GError **error)
{
    for (size_t i = 0; commands[i]; i++) {
        if (g_str_equal(words[0], names[i])) {
            g_autofree char *program = g_strconcat("bystander ", names[i], NULL);
            g_set_prgname(program);
            g_auto(cli)
                c = {.name = names[i], .command = commands[i], .arguments = g_strdupv(words)};
            return commands[i]->run(&c, error);
        }
    }
    const char *nearest = nearest_name(words[0], names);
    if (nearest)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "unknown command '%s'; did you mean '%s'?", words[0], nearest);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "unknown command '%s'; 'bystander --help' lists the commands", words[0]);
    return false;
}

static bool run(char **words, GError **error)
{
    static const char *const help[] = {"help", "--help", "-h", NULL};
    if (g_str_equal(words[0], "--version"))
        puts("bystander " BYSTANDER_VERSION);
    else if (g_str_equal(words[0], "--man-page"))
        manual_page(names, commands);
    else if (g_str_equal(words[0], "--bash-completion"))
        manual_completion(names, commands);
    else if (!g_strv_contains(help, words[0]))
        return dispatch(words, error);
    else if (words[1])
        return dispatch((char *[]){words[1], "--help", NULL}, error);
    else
        print_help(stdout);
    return true;
}

static bool flush_results(GError **error)
{
    int failure = fflush(stdout) != 0 ? errno : ferror(stdout) ? EIO : 0;
    if (failure)
        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(failure),
                    "cannot write the results: %s", g_strerror(failure));
    return !failure;
}

/* No fault of the user's input. GLib has only FAILED for a quota, and for a limit on file size. */
static bool is_storage_fault(const GError *error)
{
    return error->domain == G_FILE_ERROR &&
           (error->code == G_FILE_ERROR_NOSPC || error->code == G_FILE_ERROR_IO ||
            error->code == G_FILE_ERROR_FAILED);
}

int main(int argc, char **argv)
{
    /* Output is the same in every locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A closed pipe is an error like any other, so that files and simulators are tidied up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* Likewise a file that may grow no more. */
    if (argc < 2) {
        print_help(stderr);
        return HOST_ERROR_BAD_INPUT;
    }

    g_autoptr(GError) error = NULL;
    if (run(argv + 1, &error) && flush_results(&error))
        return 0;
    g_assert(error);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_PIPE)) {
        /* The reader has had enough: end in silence, as other programs in a pipeline do. */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    cli_note("%s", error->message);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return HOST_ERROR_INCOMPLETE;
    if (is_storage_fault(error))
        return HOST_ERROR_TARGET;
    return error->domain == HOST_ERROR ? error->code : HOST_ERROR_BAD_INPUT;
}
