/* SPDX-License-Identifier: Apache-2.0 */
/* Gives each function the shortest name that tells it from all others. */
#include "extract/code_private.h"
#include "extract/debug.h"

#include <libiberty/demangle.h>
#include <string.h>

size_t names_stem_length(const char *name)
{
    static const char *const clones[] = {".constprop.", ".isra.", ".part.",   ".lto_priv.",
                                         ".cold",       ".llvm.", ".__uniq.", ".specialized.",
                                         ".localalias", ".clone."};
    for (const char *dot = strchr(name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (g_ascii_isdigit(dot[1]))
            return (size_t)(dot - name);
        for (size_t i = 0; i < G_N_ELEMENTS(clones); i++)
            if (g_str_has_prefix(dot, clones[i]))
                return (size_t)(dot - name);
    }
    return strlen(name);
}

const char *names_demangle(image *img, const char *name, bool with_parameters)
{
    if (!g_str_has_prefix(name, "_Z"))
        return name;
    char *plain = cplus_demangle_v3(name, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    const char *kept = plain ? image_keep_text(img, plain) : name;
    free(plain);
    return kept;
}

const debug_function *names_definition(image *img, const function_name *name)
{
    g_autofree char *stem = g_strndup(name->symbol->name, names_stem_length(name->symbol->name));
    return debug_definition(img, stem, name->symbol);
}

const char *names_file(image *img, const function_name *name)
{
    const debug_function *f = names_definition(img, name);
    return f && f->unit ? f->unit : name->symbol->file;
}

static void split(image *img, function_name *name)
{
    const char *raw = name->symbol->name;
    size_t length = names_stem_length(raw);
    const char *stem =
        raw[length] ? g_string_chunk_insert_len(img->strings, raw, (gssize)length) : raw;
    name->suffix = raw + length;
    name->source = names_demangle(img, stem, false);
    name->signature = names_demangle(img, stem, true);
}

/* The ways to write a name, from the shortest on. */
typedef enum {
    FORM_PLAIN,
    FORM_SIGNATURE,
    FORM_FILE,
    FORM_NUMBERED
} form;

static const char *spell(image *img, const function_name *name, form how)
{
    if (how == FORM_PLAIN && name->source == name->symbol->name)
        return name->source;
    const char *path = NULL;
    if (how >= FORM_FILE) /* The symbol table spares most images the reading of DWARF. */
        path = name->symbol->file && !strstr(name->suffix, ".lto_priv.") ? name->symbol->file
                                                                         : names_file(img, name);
    g_autofree char *file = path ? g_path_get_basename(path) : NULL;
    g_autoptr(GString) text = g_string_new(file);
    g_string_append_printf(text, "%s%s", file ? ":" : "",
                           how == FORM_PLAIN ? name->source : name->signature);
    /* Link-time optimisation renames statics; that is no clone, and the file says more. */
    const char *private = strstr(name->suffix, ".lto_priv.");
    g_string_append_len(text, name->suffix, private ? private - name->suffix : -1);
    if (private)
        g_string_append(text, private + 10 + strspn(private + 10, "0123456789"));
    return g_string_chunk_insert(img->strings, text->str);
}

/* Respells the names that two functions share. */
static void tell_apart(image *img, GArray *names, form how)
{
    function_name *all = ITEMS(names, function_name);
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < names->len; i++) {
        const function_name *other = g_hash_table_lookup(first, all[i].shown);
        if (!other)
            g_hash_table_insert(first, (char *)all[i].shown, &all[i]);
        else if (other->function != all[i].function)
            g_hash_table_insert(shared, (char *)all[i].shown, NULL);
    }
    for (uint32_t i = 0; i < names->len && g_hash_table_size(shared) > 0; i++) {
        void *count = NULL;
        if (!g_hash_table_lookup_extended(shared, all[i].shown, NULL, &count))
            continue;
        if (how != FORM_NUMBERED) {
            all[i].shown = spell(img, &all[i], how);
            continue;
        }
        unsigned number = GPOINTER_TO_UINT(count) + 1;
        g_hash_table_insert(shared, (char *)all[i].shown, GUINT_TO_POINTER(number));
        g_autofree char *numbered = g_strdup_printf("%s~%u", all[i].shown, number);
        all[i].shown = g_string_chunk_insert(img->strings, numbered);
    }
    if (g_hash_table_size(shared) > 0 && how != FORM_NUMBERED)
        tell_apart(img, names, how + 1);
}

void names_assign(code_store *store, image *img)
{
    function_name *all = ITEMS(store->names, function_name);
    for (uint32_t i = 0; i < store->names->len; i++) {
        split(img, &all[i]);
        all[i].shown = spell(img, &all[i], FORM_PLAIN);
    }
    tell_apart(img, store->names, FORM_SIGNATURE);

    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0, next = 0; i < store->names->len; i = next) {
        g_string_assign(text, all[i].shown);
        for (next = i + 1; next < store->names->len && all[next].function == all[i].function;
             next++) {
            /* A label at a function's entry selects it, but is not worth showing. */
            const symbol *alias = all[next].symbol;
            bool minor = alias->kind != all[i].symbol->kind || strstr(alias->name, ".localalias") ||
                         (alias->kind == SYMBOL_LABEL && alias->binding == BINDING_LOCAL &&
                          all[i].symbol->binding != BINDING_LOCAL);
            if (!minor && strcmp(all[next].shown, all[next - 1].shown) != 0)
                g_string_append_printf(text, "=%s", all[next].shown);
        }
        ITEMS(store->functions, code_function)
        [all[i].function].name = g_string_chunk_insert(img->strings, text->str);
    }
}
