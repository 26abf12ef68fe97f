/* SPDX-License-Identifier: Apache-2.0 */
/* Checks a suite against its source files, before anything is built. */
#include "host/suite/sources.h"

#include "host/suite/fault.h"
#include "host/text.h"

/* What one sweep's sources, and the user's headers that they include, hold. */
typedef struct {
    const suite *s;
    GHashTable *names;  /* Every identifier outside comments and strings. */
    GHashTable *files;  /* Those read so far. */
    GPtrArray *folders; /* From -I flags. */
} reading;

void sources_split(const char *value, GPtrArray *files)
{
    g_auto(GStrv) names = g_strsplit(value, ",", -1);
    for (char **name = names; *name; name++) {
        g_strstrip(*name);
        bool typed = g_str_has_suffix(*name, ".c") || g_str_has_suffix(*name, ".S");
        bool like_an_option = **name == '-' || **name == '@';
        if (**name)
            g_ptr_array_add(
                files, g_strconcat(like_an_option ? "./" : "", *name, typed ? "" : ".c", NULL));
    }
}

char **sources_split_flags(const char *value, GError **error)
{
    char **words = NULL;
    if (value[strspn(value, " \t")] == '\0')
        return g_new0(char *, 1);
    return g_shell_parse_argv(value, NULL, &words, error) ? words : NULL;
}

static bool read_source(reading *r, const char *path, GError **error);

/* `at` follows the word `include`. Headers that are not the user's are not found, nor needed. */
static void follow_include(reading *r, const char *from, const char *at)
{
    at += strspn(at, " \t");
    if (*at != '"' && *at != '<')
        return;
    g_autofree char *name = g_strndup(at + 1, strcspn(at + 1, "\">\n"));
    g_autofree char *beside = g_path_get_dirname(from);
    for (size_t i = 0; i <= r->folders->len; i++) {
        g_autofree char *path =
            g_canonicalize_filename(name, i ? r->folders->pdata[i - 1] : beside);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            (void)read_source(r, path, NULL);
    }
}

/* Returns the place after the comment, string or single character at `at`. */
static const char *skip(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\r\n");
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (*at != '"' && *at != '\'')
        return at + 1;
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at != '\0');
}

static bool read_source(reading *r, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_hash_table_add(r->files, g_strdup(path)))
        return true;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    for (const char *at = text; *at;) {
        size_t length = strspn(at, TEXT_NAME_CHARACTERS);
        if (length == 0) {
            at = skip(at);
            continue;
        }
        char *name = g_strndup(at, length);
        at += length;
        if (g_str_equal(name, "include"))
            follow_include(r, path, at);
        g_hash_table_add(r->names, name);
    }
    return true;
}

static bool read_flags(reading *r, const parameter *flags, GError **error)
{
    for (uint64_t i = 0; flags && i < flags->count; i++) {
        g_autoptr(GError) fault = NULL;
        g_auto(GStrv) words = sources_split_flags(parameter_string(flags, i), &fault);
        if (!words)
            return SUITE_FAULT_AT(error, r->s, flags->line, "flags: %s", fault->message);
        for (char **word = words; *word; word++) {
            const char *folder = !g_str_has_prefix(*word, "-I") ? NULL
                                 : (*word)[2]                   ? *word + 2
                                                                : word[1];
            if (folder)
                g_ptr_array_add(r->folders, g_canonicalize_filename(folder, r->s->folder));
            const char *macro = g_str_has_prefix(*word, "-D") ? strchr(*word, '=') : NULL;
            g_auto(GStrv) names = g_regex_split_simple("\\W+", macro ? macro : "", G_REGEX_RAW, 0);
            for (char **name = names; *name; name++)
                g_hash_table_add(r->names, g_strdup(*name));
        }
    }
    return true;
}

static bool read_sources(reading *r, const parameter *p, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t i = 0; i < p->count; i++)
        sources_split(parameter_string(p, i), files);
    for (size_t i = 0; i < files->len; i++) {
        g_autofree char *path = g_canonicalize_filename(files->pdata[i], r->s->folder);
        g_autoptr(GError) fault = NULL;
        if (!read_source(r, path, &fault)) {
            g_set_error(error, fault->domain, fault->code,
                        "%s: %s; sources are named from the suite's folder", p->name,
                        fault->message);
            return SUITE_PLACE(error, r->s, p->line);
        }
    }
    return true;
}

/* Adds the lines of the parameters that the sweep's sources use to `used`, and all of them if one
 * is missing. */
static bool find_uses(const suite *s, const sweep *w, GHashTable *used, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    reading r = {s, names, files, folders};
    bool read = read_flags(&r, suite_sweep_find(w, "flags"), error);
    for (size_t i = 0; read && i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        if (p->role >= ROLE_CODE && p->role <= ROLE_REFERENCE)
            read = read_sources(&r, p, error);
    }
    for (size_t i = 0; i < w->parameters->len; i++) {
        parameter *p = w->parameters->pdata[i];
        if (p->role == ROLE_USER && (!read || g_hash_table_contains(names, p->name)))
            g_hash_table_add(used, &p->line);
    }
    if (read && !g_hash_table_contains(names, "benchmarked_code"))
        return SUITE_FAULT_AT(error, s, suite_sweep_find(w, "code")->line,
                              "no source of sweep %s has "
                              "the function to time; define void benchmarked_code(void)",
                              w->name);
    const parameter *reference = suite_sweep_find(w, "reference");
    if (read && reference && !g_hash_table_contains(names, "reference_code"))
        return SUITE_FAULT_AT(error, s, reference->line,
                              "the reference's source must define void reference_code(void)");
    return read;
}

static bool refuse_unused(const suite *s, const parameter *p, const platform *target,
                          GError **error)
{
    const char *key = parameter_nearest_key(p->name, target);
    g_autofree char *hint =
        key ? g_strdup_printf("did you mean '%s'? If not, ", key) : g_strdup("");
    return SUITE_FAULT_AT(error, s, p->line,
                          "'%s' is no known key, and no source uses it as a "
                          "parameter; %sspell it as the source does, or remove it",
                          p->name, hint);
}

bool sources_check(const suite *s, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new(g_int_hash, g_int_equal);
    g_autoptr(GError) missing = NULL;
    for (size_t i = 0; i < s->sweeps->len; i++) {
        g_autoptr(GError) fault = NULL;
        if (find_uses(s, s->sweeps->pdata[i], used, &fault))
            continue;
        if (fault->domain != G_FILE_ERROR) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        if (!missing)
            missing = g_steal_pointer(&fault);
    }
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        for (size_t j = 0; j < w->parameters->len; j++) {
            const parameter *p = w->parameters->pdata[j];
            if (p->role == ROLE_USER && !g_hash_table_contains(used, &p->line))
                return refuse_unused(s, p, w->target, error);
        }
    }
    if (!missing)
        return true;
    g_propagate_error(error, g_steal_pointer(&missing));
    return false;
}
