/* SPDX-License-Identifier: Apache-2.0 */
/* Matches selectors against the names of functions. */
#include "extract/selector.h"

#include "extract/code_private.h"
#include "extract/spelling.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_LISTED 12

typedef struct {
    image *img;
    const code *c;
    const function_name *names;
    uint32_t name_count;
    GHashTable *index; /* From each spelling, without spaces, to a GSList of function_name. */
} resolver;

typedef struct {
    const char *text;
    const char *file; /* Or NULL. */
    const char *name;
} query;

/* C++ names can be typed with any spacing. */
static char *squeeze(const char *text)
{
    char *key = g_strdup(text);
    char *out = key;
    for (; *text; text++)
        if (*text != ' ')
            *out++ = *text;
    *out = '\0';
    return key;
}

static void index_spelling(resolver *r, const char *spelling, const function_name *name)
{
    char *key = squeeze(spelling);
    GSList *list = g_hash_table_lookup(r->index, key);
    if (!list) {
        g_hash_table_insert(r->index, key, g_slist_prepend(NULL, (void *)name));
        return;
    }
    list->next = g_slist_prepend(list->next, (void *)name);
    g_free(key);
}

static void index_names(resolver *r)
{
    for (const function_name *n = r->names; n < r->names + r->name_count; n++) {
        const char *spellings[] = {n->source, n->signature, n->symbol->name, n->shown,
                                   r->c->functions[n->function].name};
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
            bool later_alias = i == 4 && n > r->names && n[-1].function == n->function;
            if (i == 0 || (!later_alias && strcmp(spellings[i], spellings[i - 1]) != 0))
                index_spelling(r, spellings[i], n);
        }
    }
}

/* Whether `pattern` matches the path, or its last components. */
static bool file_matches(const char *pattern, const char *path)
{
    while (g_str_has_prefix(pattern, "./"))
        pattern += 2;
    while (path) {
        if (strcmp(pattern, path) == 0 || fnmatch(pattern, path, FNM_PATHNAME) == 0)
            return true;
        path = strchr(path, '/');
        path = path ? path + 1 : NULL;
    }
    return false;
}

static bool in_file(const resolver *r, const query *q, const function_name *name)
{
    if (!q->file || file_matches(q->file, name->symbol->file))
        return true;
    const debug_function *f = names_definition(r->img, name);
    return f && (file_matches(q->file, f->unit) || file_matches(q->file, f->file));
}

static void match_exact(const resolver *r, const query *q, GPtrArray *found)
{
    g_autofree char *key = squeeze(q->name);
    for (GSList *l = g_hash_table_lookup(r->index, key); l; l = l->next)
        if (in_file(r, q, l->data))
            g_ptr_array_add(found, l->data);
}

/* A C++ name without its outer scopes, template arguments or ABI tags. */
static bool is_short_for(const char *typed, const char *full)
{
    for (const char *at = strstr(full, typed); at; at = strstr(at + 1, typed)) {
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

static bool matches_glob(const char *pattern, const function_name *n)
{
    return fnmatch(pattern, n->source, 0) == 0 ||
           (n->signature != n->source && strchr(pattern, '(') &&
            fnmatch(pattern, n->signature, 0) == 0) ||
           (*n->suffix && strchr(pattern, '.') && fnmatch(pattern, n->symbol->name, 0) == 0);
}

static bool is_short_for_name(const char *typed, const function_name *n)
{
    if (n->signature == n->source)
        return false;
    g_autofree char *tight = squeeze(typed);
    g_autofree char *signature = squeeze(n->signature);
    return is_short_for(typed, n->source) || is_short_for(tight, signature);
}

static void match_all(const resolver *r, const query *q, bool glob, GPtrArray *found)
{
    for (const function_name *n = r->names; n < r->names + r->name_count; n++)
        if ((glob ? matches_glob(q->name, n) : is_short_for_name(q->name, n)) && in_file(r, q, n))
            g_ptr_array_add(found, (void *)n);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const function_name *const *)a)->shown,
                  (*(const function_name *const *)b)->shown);
}

/* Whether two symbols are the same function of the source: clones, or a destructor's variants. */
static bool same_source(const resolver *r, const function_name *a, const function_name *b)
{
    if (a->function == b->function)
        return true;
    if (strcmp(a->signature, b->signature) != 0 || strcmp(a->symbol->name, b->symbol->name) == 0)
        return false;
    if (a->symbol->file == b->symbol->file && !strstr(a->suffix, ".lto_priv.") &&
        !strstr(b->suffix, ".lto_priv."))
        return true;
    const char *file_a = names_file(r->img, a);
    const char *file_b = names_file(r->img, b);
    if (file_a && file_b)
        return file_matches(file_a, file_b) || file_matches(file_b, file_a);
    /* Without DWARF: a global function's clones are local, and only they have a file. */
    return (a->symbol->binding != BINDING_LOCAL && *b->suffix &&
            !strstr(b->suffix, ".lto_priv.")) ||
           (b->symbol->binding != BINDING_LOCAL && *a->suffix && !strstr(a->suffix, ".lto_priv."));
}

static bool check_unambiguous(const resolver *r, const query *q, const GPtrArray *found,
                              GError **error)
{
    bool same = true;
    for (uint32_t i = 1; i < found->len && same; i++)
        same = same_source(r, found->pdata[0], found->pdata[i]) &&
               same_source(r, found->pdata[i - 1], found->pdata[i]);
    if (same)
        return true;
    g_autoptr(GString) list = g_string_new(NULL);
    const char *last = "";
    for (uint32_t i = 0, listed = 0; i < found->len && listed <= MAX_LISTED; i++) {
        const char *shown = ((const function_name *)found->pdata[i])->shown;
        if (strcmp(shown, last) != 0)
            g_string_append_printf(list, "%s%s", i ? ", " : "",
                                   listed++ < MAX_LISTED ? shown : "...");
        last = shown;
    }
    return image_fail(r->img, error, "'%s' is ambiguous; choose from %s", q->text, list->str);
}

/* A `.part` is the tail of a call that began in the function's head, and so no new call. */
static void drop_parts(GPtrArray *found)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < found->len; i++)
        if (!strstr(((const function_name *)found->pdata[i])->suffix, ".part."))
            found->pdata[kept++] = found->pdata[i];
    if (kept > 0)
        g_ptr_array_set_size(found, (int)kept);
}

static const function_name *nearest(const resolver *r, const char *typed)
{
    const function_name *best = NULL;
    size_t least = SIZE_MAX;
    for (const function_name *n = r->names; n < r->names + r->name_count; n++) {
        const char *scope = strchr(typed, ':') ? NULL : g_strrstr(n->source, "::");
        size_t d = spelling_distance(typed, scope ? scope + 2 : n->source);
        /* The beginning of a name is nearer than its count of missing letters says. */
        if (strlen(typed) >= 3 && g_str_has_prefix(n->source, typed))
            d = MIN(d, 2);
        if (d < least || (d == least && *best->suffix && !*n->suffix)) {
            least = d;
            best = n;
        }
    }
    return best;
}

/* Sets an error if DWARF knows the name, though no symbol has it. */
static bool explain_by_dwarf(const resolver *r, const query *q, GError **error)
{
    const GArray *all = debug_functions(r->img);
    const debug_function *defined = NULL;
    uint32_t copies = 0;
    for (uint32_t i = 0; all && i < all->len; i++) {
        const debug_function *f = &ITEMS(all, debug_function)[i];
        if ((q->file && !file_matches(q->file, f->unit) && !file_matches(q->file, f->file)) ||
            (!strstr(q->name, "::") && !strstr(f->name, q->name)) ||
            !is_short_for(q->name, names_demangle(r->img, f->name, false)))
            continue;
        copies += f->inlined;
        defined = f->inlined ? defined : f;
    }
    uint32_t holder =
        defined && defined->address != 0 ? code_function_at(r->c, defined->address) : CODE_NONE;
    if (copies > 0)
        image_fail(r->img, error,
                   "'%s' exists only inlined (%u %s), so it is never called; watch its caller, or "
                   "mark it __attribute__((noinline))",
                   q->text, copies, copies == 1 ? "copy" : "copies");
    else if (holder != CODE_NONE)
        image_fail(r->img, error, "'%s' has no symbol of its own; its code is in %s", q->text,
                   r->c->functions[holder].name);
    else if (defined)
        image_fail(r->img, error,
                   "'%s' has no symbol: it was discarded as unused, or optimised away; call it, or "
                   "mark it __attribute__((used, retain, noinline))",
                   q->text);
    return copies > 0 || defined;
}

static bool explain_absence(const resolver *r, const query *q, bool glob, GError **error)
{
    for (uint32_t i = 0; i < r->img->symbols->len; i++) {
        const symbol *sym = &ITEMS(r->img->symbols, symbol)[i];
        if (q->file || strcmp(sym->name, q->name) != 0)
            continue;
        uint32_t holder = code_function_at(r->c, sym->address);
        if (sym->kind == SYMBOL_LABEL && sym->in_code && holder != CODE_NONE)
            return image_fail(r->img, error, "'%s' is a label inside %s, not a function", q->text,
                              r->c->functions[holder].name);
        return image_fail(r->img, error, "'%s' is %s, not a function in the image's code", q->text,
                          sym->kind == SYMBOL_OBJECT ? "a variable" : "an address");
    }
    if (!glob && explain_by_dwarf(r, q, error))
        return false;
    const function_name *near = nearest(r, q->name);
    if (!near)
        return image_fail(r->img, error, "'%s' matches nothing: no symbol names a function",
                          q->text);
    const char *file = q->file ? names_file(r->img, near) : NULL;
    if (q->file && !file && strcmp(near->source, q->name) == 0)
        return image_fail(r->img, error,
                          "'%s': the file of %s is not recorded; build with -g, or leave it out",
                          q->text, near->shown);
    g_autofree char *base = file && !strstr(near->shown, ".c:") ? g_path_get_basename(file) : NULL;
    return image_fail(r->img, error, "no function %s '%s'; the nearest is '%s%s%s'",
                      glob ? "matches" : "is named", q->text, base ? base : "", base ? ":" : "",
                      base ? near->source : near->shown);
}

/* The colon that ends a file's name, as opposed to those of C++. */
static char *file_colon(char *text)
{
    for (char *c = text; *c && *c != '(' && *c != '<'; c++) {
        if (c[0] == ':' && c[1] == ':')
            return NULL;
        if (c[0] == ':' && !g_str_has_prefix(c - MIN(c - text, 4), "[abi:"))
            return c;
    }
    return NULL;
}

static bool match(const resolver *r, const char *selector, GPtrArray *found, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(selector));
    query q = {.text = selector, .name = text};
    match_exact(r, &q, found);
    char *colon = found->len == 0 ? file_colon(text) : NULL;
    bool whole_files = false;
    if (colon) {
        *colon = '\0';
        q = (query){selector, g_strchomp(text), g_strchug(colon + 1)};
        whole_files = strpbrk(q.file, "*?[");
        match_exact(r, &q, found);
    }
    if (!*q.name || (q.file && !*q.file))
        return image_fail(r->img, error, "'%s' is no selector; write NAME or FILE:NAME", selector);
    bool glob = found->len == 0 && strpbrk(q.name, "*?[");
    if (found->len == 0)
        match_all(r, &q, false, found);
    glob = glob && found->len == 0;
    if (glob)
        match_all(r, &q, true, found);
    if (found->len == 0)
        return explain_absence(r, &q, glob, error);
    g_ptr_array_sort(found, compare_names);
    if (glob || whole_files)
        return true;
    if (!check_unambiguous(r, &q, found, error))
        return false;
    drop_parts(found);
    return true;
}

static object *function_object(const code_function *f)
{
    object *o = g_new0(object, 1);
    o->kind = OBJECT_FUNCTION;
    o->name = g_strdup(f->name);
    o->address = f->entry;
    o->size_bytes = f->ranges[0].end - f->ranges[0].first;
    return o;
}

GPtrArray *selector_resolve(image *img, const char *const *selectors, GError **error)
{
    const code *c = code_of(img, error);
    if (!c)
        return NULL;
    g_autoptr(GHashTable) index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_slist_free);
    resolver r = {img, c, ITEMS(img->code->names, function_name), img->code->names->len, index};
    index_names(&r);
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)object_free);
    g_autofree bool *chosen = g_new0(bool, c->function_count + 1);
    for (; *selectors; selectors++) {
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        if (!match(&r, *selectors, found, error))
            return NULL;
        for (uint32_t i = 0; i < found->len; i++) {
            uint32_t function = ((const function_name *)found->pdata[i])->function;
            if (!chosen[function])
                g_ptr_array_add(objects, function_object(&c->functions[function]));
            chosen[function] = true;
        }
    }
    return g_steal_pointer(&objects);
}

bool selector_inlined_copies(image *img, const object *o, uint32_t *count)
{
    if (!code_of(img, NULL) || !debug_functions(img))
        return false;
    const function_name *names = ITEMS(img->code->names, function_name);
    uint32_t function = code_function_at(&img->code->code, o->address);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint32_t total = 0;
    for (uint32_t i = COUNT_BELOW(names, img->code->names->len, function, function);
         i < img->code->names->len && names[i].function == function; i++) {
        const debug_function *f = names_definition(img, &names[i]);
        if (f && g_hash_table_add(seen, (void *)f))
            total += debug_inlined_copies(img, f);
    }
    if (g_hash_table_size(seen) > 0)
        *count = total;
    return g_hash_table_size(seen) > 0;
}
