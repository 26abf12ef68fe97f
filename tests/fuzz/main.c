/* SPDX-License-Identifier: Apache-2.0 */
/* libFuzzer's entry points. BYSTANDER_FUZZ names the parser. */
#include "tests/fuzz/fuzz.h"

#include "host/cli/cli.h"
#include "host/cli/commands.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#define OUTCOMES 4096

/* NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libFuzzer passes no context. */
static void (*harness)(const fuzz_input *in);
/* An input that draws a new message is kept. In a build without coverage, nothing else guides. */
__attribute__((used, section("__libfuzzer_extra_counters"),
               aligned(64))) static uint8_t outcomes[OUTCOMES];
/* NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables) */

const char *fuzz_save(const fuzz_input *in, const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    g_assert_true(fd >= 0 && write(fd, in->bytes, in->size_bytes) == (ssize_t)in->size_bytes &&
                  ftruncate(fd, (off_t)in->size_bytes) == 0);
    close(fd);
    return path;
}

char *fuzz_text(const fuzz_input *in)
{
    return g_strndup((const char *)in->bytes, strnlen((const char *)in->bytes, in->size_bytes));
}

bool fuzz_judge(bool done, GError **error)
{
    g_assert_true(done == (*error == NULL));
    const char *message = done ? "" : (*error)->message;
    g_assert_true(done || *message != '\0');
    /* A message's last word is seldom the input's. */
    const char *last = strrchr(message, ' ');
    bool plain = last != NULL && last[1 + strspn(last + 1, G_CSET_a_2_z)] == '\0';
    outcomes[plain ? g_str_hash(last) % OUTCOMES : done] = 1;
    if (!done)
        fprintf(stderr, "refused: %s\n", message);
    g_clear_error(error);
    return done;
}

#define DECLARE(name) extern const cli_command cmd_##name;
CLI_COMMANDS(DECLARE)

bool fuzz_command(const char *const *words)
{
    g_auto(cli) c = {.name = words[0], .arguments = g_strdupv((char **)words)};
#define FIND(name) c.command = g_str_equal(words[0], #name) ? &cmd_##name : c.command;
    CLI_COMMANDS(FIND)
    g_assert_nonnull(c.command);
    GError *error = NULL;
    bool done = c.command->run(&c, &error);
    return fuzz_judge(done, &error);
}

/* NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter) */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
#define CHOOSE(name)                                                                               \
    harness = g_strcmp0(g_getenv("BYSTANDER_FUZZ"), #name) == 0 ? fuzz_##name : harness;
    FUZZ_PARSERS(CHOOSE)
    if (harness == NULL)
        g_error("BYSTANDER_FUZZ names no parser; tests/fuzz/run.py runs this program");
    fixtures_load();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    if (size_bytes >= 2)
        harness(&(fuzz_input){bytes[0], bytes[1], bytes + 2, size_bytes - 2});
    return 0;
}
/* NOLINTEND(readability-identifier-naming,readability-non-const-parameter) */
