/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps fuzzed text from starting a program, opening a socket or reading the machine's files. The
 * linker puts these functions in the place of the real ones. */
#include "host/error.h"
#include "host/platform/platform.h"

#include <gio/gio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
#define FORBID(name)                                                                               \
    void __wrap_##name(void)                                                                       \
    {                                                                                              \
        g_error("a parser called " #name);                                                         \
    }

FORBID(g_spawn_sync)
FORBID(g_spawn_async_with_fds)
FORBID(g_spawn_async_with_pipes)
FORBID(g_subprocess_newv)
FORBID(g_subprocess_launcher_spawnv)
FORBID(g_socket_client_new)
FORBID(socketpair)

/* A report asks for gnuplot, and is told that there is none. */
GSubprocess *__wrap_g_subprocess_new(GSubprocessFlags flags G_GNUC_UNUSED, GError **error,
                                     const char *program, ...)
{
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT, "%s is fenced off", program);
    return NULL;
}

static bool is_within(const char *path, const char *folder)
{
    return folder != NULL && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

static bool may_read(const char *path, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *whole = g_canonicalize_filename(path, here);
    if (is_within(whole, here) || is_within(whole, FUZZ_CHECKOUT "/target"))
        return true;
    g_autofree char *platforms = platform_data_path("platforms", NULL);
    if (is_within(whole, platforms))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "%s is fenced off", path);
    return false;
}

gboolean __real_g_file_get_contents(const char *path, char **text, gsize *size, GError **error);
gboolean __wrap_g_file_get_contents(const char *path, char **text, gsize *size, GError **error)
{
    return may_read(path, error) && __real_g_file_get_contents(path, text, size, error);
}

char *__real_text_load(const char *path, size_t limit_bytes, GError **error);
char *__wrap_text_load(const char *path, size_t limit_bytes, GError **error)
{
    return may_read(path, error) ? __real_text_load(path, limit_bytes, error) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
