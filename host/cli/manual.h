/* SPDX-License-Identifier: Apache-2.0 */
/* Help, the man page and bash completion, all made from the commands' own definitions. */
#pragma once

#include "host/cli/cli.h"

/* The answer to COMMAND --help. */
void manual_help(const cli *c, const GArray *options);

/* Both lists end with NULL. */
void manual_list(FILE *out, const char *const *names, const cli_command *const *commands);
void manual_page(const char *const *names, const cli_command *const *commands);
void manual_completion(const char *const *names, const cli_command *const *commands);
