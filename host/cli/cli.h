/* SPDX-License-Identifier: Apache-2.0 */
/* What commands share. A file cmd_NAME.c that defines `const cli_command cmd_NAME` is a command. */
#pragma once

#include "host/error.h"
#include "host/platform/platform.h"
#include "host/report/table.h"

#include <gio/gio.h>

typedef struct cli cli;

/* The shared options that a command takes. */
enum {
    CLI_FORMAT = 1,   /* --format */
    CLI_PLATFORM = 2, /* --platform, --tap and --set */
    CLI_RUNNER = 4,   /* --sim and --port: only for a command that runs firmware. */
    CLI_TARGET = CLI_PLATFORM | CLI_RUNNER,
};

typedef struct {
    const char *summary; /* One line, with no full stop. */
    const char *usage;   /* What follows "bystander NAME". */
    const char *example; /* Whole command lines. */
    unsigned options;    /* Of those above. */
    int min_arguments;
    int max_arguments; /* -1 for any number. */
    /* Calls cli_parse first. On failure, the error is printed and decides the exit status. */
    bool (*run)(cli *c, GError **error);
} cli_command;

/* Takes all of a command's options, as an array of GOptionEntry. */
typedef void cli_visitor(const cli *c, const GArray *options);

/* The command line, after cli_parse. It owns all of its members. */
struct cli {
    const char *name;
    const cli_command *command;
    char **arguments; /* Those that are no options; NULL-terminated. */
    size_t argument_count;
    table_format format;
    char *platform, *sim, *tap, *port; /* As typed, or NULL. */
    char **settings;                   /* Each KEY=VALUE, or NULL. */
    GCancellable *cancel;              /* See cli_cancellable. */
    cli_visitor *visitor; /* If set, cli_parse only calls it, and returns false with no error. */
};

/* Reads the command's own options (`entries`, which may be NULL) and the shared ones, and counts
 * the arguments. Answers --help and exits. Take text as G_OPTION_ARG_FILENAME: any bytes pass. */
G_GNUC_WARN_UNUSED_RESULT bool cli_parse(cli *c, const GOptionEntry *entries, GError **error);

/* The platform that the TARGET options choose. The caller owns it. */
G_GNUC_WARN_UNUSED_RESULT platform *cli_platform(const cli *c, GError **error);

/* From this call on, Ctrl-C or SIGTERM cancels the result instead of ending the program; a second
 * one, a second or more later, ends it. Borrowed. */
GCancellable *cli_cancellable(cli *c);

/* Prints "bystander: MESSAGE" as a line on standard error, after any results so far. */
G_GNUC_PRINTF(1, 2) void cli_note(const char *format, ...);

void cli_clear(cli *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cli, cli_clear)
