/* SPDX-License-Identifier: Apache-2.0 */
/* How typed names are compared with an image's. */
#include "extract/resolver.h"

#include "extract/counts.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_LISTED 12

void resolver_clear(resolver *r)
{
    g_clear_pointer(&r->functions, g_hash_table_unref);
    g_clear_pointer(&r->objects, g_hash_table_unref);
    g_clear_pointer(&r->scoped, g_hash_table_unref);
    g_clear_pointer(&r->lines, g_hash_table_unref);
    g_clear_pointer(&r->heads, g_hash_table_unref);
    g_clear_pointer(&r->counts, counts_free);
}

char *resolver_squeeze(const char *text)
{
    char *key = g_strdup(text);
    char *out = key;
    for (; *text; text++)
        if (*text != ' ')
            *out++ = *text;
    *out = '\0';
    return key;
}

bool resolver_file_matches(const char *pattern, const char *path)
{
    while (g_str_has_prefix(pattern, "./"))
        pattern += 2;
    bool glob = strpbrk(pattern, "*?[");
    while (path) {
        if (strcmp(pattern, path) == 0 || (glob && fnmatch(pattern, path, FNM_PATHNAME) == 0))
            return true;
        path = strchr(path, '/');
        path = path ? path + 1 : NULL;
    }
    return false;
}

bool resolver_is_short_for(const char *typed, const char *full)
{
    for (const char *at = *typed ? strstr(full, typed) : NULL; at; at = strstr(at + 1, typed)) {
        const char *rest = at + strlen(typed);
        int depth = 0;
        for (const char *c = full; c < at; c++)
            depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
        if (depth != 0 || (at != full && at[-1] != ':'))
            continue;
        for (; *rest && (depth > 0 || *rest == '<' || *rest == '['); rest++)
            depth += (*rest == '<' || *rest == '[') - (*rest == '>' || *rest == ']');
        if (!*rest)
            return true;
    }
    return false;
}

char *resolver_file_colon(char *text)
{
    for (char *c = text; *c && *c != '(' && *c != '<'; c++) {
        if (c[0] == ':' && c[1] == ':')
            return NULL;
        if (c[0] == ':' && !g_str_has_prefix(c - MIN(c - text, 4), "[abi:"))
            return c;
    }
    return NULL;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool resolver_refuse_ambiguous(const resolver *r, const query *q, GPtrArray *names, GError **error)
{
    g_ptr_array_sort(names, compare_texts);
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0, listed = 0; i < names->len && listed <= MAX_LISTED; i++)
        if (i == 0 || strcmp(names->pdata[i], names->pdata[i - 1]) != 0)
            g_string_append_printf(list, "%s%s", i ? ", " : "",
                                   listed++ < MAX_LISTED ? (const char *)names->pdata[i] : "...");
    return image_fail(r->img, error, "'%s' is ambiguous; choose from %s", q->text, list->str);
}
