/* SPDX-License-Identifier: Apache-2.0 */
/* Matches selectors against the names of functions, and finds their inlined copies. */
#include "extract/counts.h"
#include "extract/resolver.h"
#include "extract/spelling.h"

#include <fnmatch.h>
#include <string.h>

#define INLINED ".inlined"

static const function_name *names_first(const resolver *r)
{
    return ITEMS(r->img->code->names, function_name);
}

static const function_name *names_end(const resolver *r)
{
    return r->img->code->names->len > 0 ? names_first(r) + r->img->code->names->len
                                        : names_first(r);
}

static void index_spelling(resolver *r, const char *spelling, const function_name *name)
{
    char *key = resolver_squeeze(spelling);
    GSList *list = g_hash_table_lookup(r->functions, key);
    if (!list) {
        g_hash_table_insert(r->functions, key, g_slist_prepend(NULL, (void *)name));
        return;
    }
    list->next = g_slist_prepend(list->next, (void *)name);
    g_free(key);
}

static void index_names(resolver *r)
{
    r->functions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_slist_free);
    for (const function_name *n = names_first(r); n < names_end(r); n++) {
        const char *spellings[] = {n->source, n->signature, n->symbol->name, n->shown,
                                   r->c->functions[n->function].name};
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
            bool later_alias = i == 4 && n > names_first(r) && n[-1].function == n->function;
            if (i == 0 || (!later_alias && strcmp(spellings[i], spellings[i - 1]) != 0))
                index_spelling(r, spellings[i], n);
        }
    }
}

static bool in_file(const resolver *r, const query *q, const function_name *name)
{
    if (!q->file || resolver_file_matches(q->file, name->symbol->file))
        return true;
    const debug_function *f = names_definition(r->img, name);
    return f &&
           (resolver_file_matches(q->file, f->unit) || resolver_file_matches(q->file, f->file));
}

static void match_exact(resolver *r, const query *q, GPtrArray *found)
{
    if (!r->functions)
        index_names(r);
    g_autofree char *key = resolver_squeeze(q->name);
    for (GSList *l = g_hash_table_lookup(r->functions, key); l; l = l->next)
        if (in_file(r, q, l->data))
            g_ptr_array_add(found, l->data);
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
    g_autofree char *tight = resolver_squeeze(typed);
    g_autofree char *signature = resolver_squeeze(n->signature);
    return resolver_is_short_for(typed, n->source) || resolver_is_short_for(tight, signature);
}

static void match_all(const resolver *r, const query *q, bool glob, GPtrArray *found)
{
    for (const function_name *n = names_first(r); n < names_end(r); n++)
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
        return resolver_file_matches(file_a, file_b) || resolver_file_matches(file_b, file_a);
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
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (uint32_t i = 0; i < found->len; i++)
        g_ptr_array_add(shown, (char *)((const function_name *)found->pdata[i])->shown);
    return resolver_refuse_ambiguous(r, q, shown, error);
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

/* Gives an object the addresses that count the entries of a function's copies, or refuses it. */
static void count_copies(resolver *r, const debug_function *f, GArray *addresses, object *o)
{
    char *refusal = counts_of_copies(r, f, addresses);
    object_set_addresses(o, addresses);
    if (refusal) {
        g_free(o->caveat);
        o->caveat = refusal;
        o->uncertain = true;
    }
}

/* Adds the entry of each inlined copy. Static functions of a header count for every unit. */
static void add_copies(image *img, const debug_function *definition, GArray *addresses)
{
    uint32_t count = 0;
    const debug_function *f = debug_named(debug_functions(img), definition->name, &count);
    for (; count > 0; count--, f++) {
        if (f->inlined &&
            (debug_same_function(definition, f) ||
             (f->line == definition->line && g_strcmp0(f->file, definition->file) == 0))) {
            g_array_append_val(addresses, f->address);
        }
    }
}

/* The copies of a function that has a symbol, or NULL. */
static object *inlined_object(resolver *r, const function_name *name)
{
    const debug_function *definition = names_definition(r->img, name);
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
    if (definition)
        add_copies(r->img, definition, addresses);
    if (addresses->len == 0)
        return NULL;
    const char *suffix = *name->suffix ? strstr(name->shown, name->suffix) : NULL;
    g_autofree char *stem =
        g_strndup(name->shown, suffix ? (size_t)(suffix - name->shown) : strlen(name->shown));
    g_autofree char *shown = g_strconcat(stem, INLINED, NULL);
    object *o = object_new(OBJECT_INLINED, shown);
    count_copies(r, definition, addresses, o);
    return o;
}

static object *function_object(const resolver *r, const function_name *name)
{
    const code_function *f = &r->c->functions[name->function];
    object *o = object_new(OBJECT_FUNCTION, f->name);
    o->address = f->entry;
    o->size_bytes = f->ranges[0].end - f->ranges[0].first;
    if (r->img->has_dwarf && debug_problem(r->img))
        o->caveat = g_strdup_printf("inlined copies cannot be found in %s: %s", r->img->name,
                                    debug_problem(r->img));
    return o;
}

static void match_names(resolver *r, const query *q, name_form form, GPtrArray *names)
{
    if (form == NAMES_EXACT)
        match_exact(r, q, names);
    else
        match_all(r, q, form == NAMES_GLOB, names);
    g_ptr_array_sort(names, compare_names);
}

bool select_is_function(resolver *r, const query *q)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    match_exact(r, q, names);
    return names->len > 0;
}

/* The name without ".inlined". The caller owns it. */
static char *stem_of(const query *q)
{
    return g_strndup(q->name,
                     strlen(q->name) - (g_str_has_suffix(q->name, INLINED) ? strlen(INLINED) : 0));
}

/* DWARF's functions that a name may mean. */
static GPtrArray *described(const resolver *r, const query *q, const char *name)
{
    const GArray *all = debug_functions(r->img);
    GPtrArray *result = g_ptr_array_new();
    uint32_t count = 0;
    const debug_function *f = all ? debug_named(all, name, &count) : NULL;
    bool exact = f != NULL;
    g_autofree char *tight = resolver_squeeze(name);
    const char *scope = g_strrstr(name, "::");
    g_autofree char *word = g_strdelimit(g_strdup(scope ? scope + 2 : name), "(< ", '\0');
    if (!exact && all) {
        f = ITEMS(all, debug_function);
        count = all->len;
    }
    for (; count > 0; count--, f++) {
        if (!exact && (f->name[0] != '_' || !strstr(f->name, word + (word[0] == '~'))))
            continue;
        g_autofree char *signature = resolver_squeeze(names_demangle(r->img, f->name, true));
        if ((exact || resolver_is_short_for(tight, signature) ||
             resolver_is_short_for(name, names_demangle(r->img, f->name, false))) &&
            (!q->file || resolver_file_matches(q->file, f->unit) ||
             resolver_file_matches(q->file, f->file)))
            g_ptr_array_add(result, (void *)f);
    }
    return result;
}

static char *spell_with_file(const resolver *r, const debug_function *f)
{
    g_autofree char *base = f->file ? g_path_get_basename(f->file) : NULL;
    return g_strconcat(base ? base : "", base ? ":" : "", names_demangle(r->img, f->name, true),
                       NULL);
}

static match select_copies(resolver *r, const query *q, const GPtrArray *functions, bool qualified,
                           GPtrArray *found, GError **error)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);
    const debug_function *last = NULL;
    for (uint32_t i = 0; i < functions->len; i++) {
        const debug_function *f = functions->pdata[i];
        if (!f->inlined)
            continue;
        g_autofree char *choice = spell_with_file(r, f);
        if (!last || f->line != last->line || strcmp(choice, choices->pdata[choices->len - 1]) != 0)
            g_ptr_array_add(choices, g_steal_pointer(&choice));
        g_array_append_val(addresses, f->address);
        last = f;
    }
    if (!last)
        return MATCH_NONE;
    if (choices->len > 1) {
        resolver_refuse_ambiguous(r, q, choices, error);
        return MATCH_FAILED;
    }
    object *o = object_new(OBJECT_INLINED, qualified ? choices->pdata[0]
                                                     : names_demangle(r->img, last->name, false));
    o->caveat = g_strdup("it exists only inlined, so its entries are counted but have no length; "
                         "to time it, mark it __attribute__((noinline))");
    count_copies(r, last, addresses, o);
    g_ptr_array_add(found, o);
    return MATCH_FOUND;
}

/* Of `count` functions with one name, adds those that exist only inlined. */
static void add_absent(resolver *r, const query *q, const debug_function *all, uint32_t count,
                       GPtrArray *found)
{
    g_autofree bool *taken = g_new0(bool, count);
    for (uint32_t i = 0; i < count; i++) {
        g_autoptr(GPtrArray) same = g_ptr_array_new();
        bool wanted = !taken[i] && all[i].inlined &&
                      (!q->file || resolver_file_matches(q->file, all[i].unit) ||
                       resolver_file_matches(q->file, all[i].file));
        bool has_body = false;
        for (uint32_t n = 0; n < count && wanted; n++) {
            if (all[n].line != all[i].line || g_strcmp0(all[n].file, all[i].file) != 0)
                continue;
            g_ptr_array_add(same, (void *)&all[n]);
            has_body |= !all[n].inlined && debug_has_code(r->img, all[n].entry);
            taken[n] = true;
        }
        if (wanted && !has_body)
            select_copies(r, q, same, same->len < count, found, NULL);
    }
}

static void add_all_absent(resolver *r, const query *q, GPtrArray *found)
{
    const GArray *all = debug_functions(r->img);
    for (uint32_t i = 0, count = 0; all && i < all->len; i += count) {
        const debug_function *f = debug_named(all, ITEMS(all, debug_function)[i].name, &count);
        if (fnmatch(q->name, names_demangle(r->img, f->name, false), 0) == 0)
            add_absent(r, q, f, count, found);
    }
}

match select_functions(resolver *r, const query *q, name_form form, GPtrArray *found,
                       GError **error)
{
    g_autofree char *stem = stem_of(q);
    const query plain = {.text = q->text, .file = q->file, .name = stem};
    bool copies_only = strcmp(stem, q->name) != 0;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    match_names(r, &plain, form, names);
    bool many = form == NAMES_GLOB || (q->file && strpbrk(q->file, "*?["));
    if (!many && !check_unambiguous(r, q, names, error))
        return MATCH_FAILED;
    if (!many)
        drop_parts(names);
    uint32_t before = found->len;
    for (uint32_t i = 0; i < names->len; i++) {
        const function_name *name = names->pdata[i];
        if (!copies_only)
            g_ptr_array_add(found, function_object(r, name));
        /* The copies follow the last of a function's clones. */
        if ((*name->suffix && strstr(stem, name->suffix)) ||
            (i + 1 < names->len &&
             name->function != ((function_name *)names->pdata[i + 1])->function &&
             same_source(r, name, names->pdata[i + 1])))
            continue;
        object *copies = q->calls_only ? NULL : inlined_object(r, name);
        if (copies)
            g_ptr_array_add(found, copies);
    }
    if (copies_only && form == NAMES_GLOB)
        add_all_absent(r, &plain, found);
    if (found->len > before || names->len == 0)
        return found->len > before ? MATCH_FOUND : MATCH_NONE;
    image_fail(r->img, error, "'%s': no inlined copy of it is recorded", q->text);
    return MATCH_FAILED;
}

match select_absent_function(resolver *r, const query *q, GPtrArray *found, GError **error)
{
    g_autofree char *stem = stem_of(q);
    g_autoptr(GPtrArray) functions = described(r, q, stem);
    match result = select_copies(r, q, functions, q->file || strchr(q->name, '('), found, error);
    if (result != MATCH_NONE || functions->len == 0)
        return result;
    const debug_function *f = functions->pdata[functions->len - 1];
    uint32_t holder = f->address != 0 ? code_function_at(r->c, f->address) : CODE_NONE;
    if (holder != CODE_NONE)
        image_fail(r->img, error, "'%s' has no symbol of its own; its code is in %s", q->text,
                   r->c->functions[holder].name);
    else
        image_fail(r->img, error,
                   "'%s' has no symbol: it was discarded as unused, or optimised away; call it, or "
                   "mark it __attribute__((used, retain, noinline))",
                   q->text);
    return MATCH_FAILED;
}

static size_t distance(const char *typed, const char *name)
{
    const char *scope = strchr(typed, ':') ? NULL : g_strrstr(name, "::");
    size_t d = spelling_distance(typed, scope ? scope + 2 : name);
    /* The beginning of a name is nearer than its count of missing letters says. */
    return strlen(typed) >= 3 && g_str_has_prefix(name, typed) ? MIN(d, 2) : d;
}

/* The caller owns the result, which may be NULL. */
static char *nearest(resolver *r, const query *q)
{
    const function_name *best = NULL;
    size_t least = SIZE_MAX;
    for (const function_name *n = names_first(r); n < names_end(r) && !q->access; n++) {
        size_t d = distance(q->name, n->source);
        if (d < least || (best && d == least && *best->suffix && !*n->suffix)) {
            least = d;
            best = n;
        }
    }
    const char *data = NULL;
    g_autofree char *root = g_strndup(q->name, strcspn(q->name, ".["));
    g_autoptr(GPtrArray) variables = variables_names(r);
    for (uint32_t i = 0; i < variables->len; i++) {
        size_t d = distance(root, variables->pdata[i]);
        data = d < least ? variables->pdata[i] : data;
        least = MIN(d, least);
    }
    if (data || !best)
        return g_strdup(data);
    const char *file = q->file ? names_file(r->img, best) : NULL;
    g_autofree char *base = file && !strstr(best->shown, ".c:") ? g_path_get_basename(file) : NULL;
    return base ? g_strconcat(base, ":", best->source, NULL) : g_strdup(best->shown);
}

bool select_explain_absence(resolver *r, const query *q, GError **error)
{
    for (uint32_t i = 0; i < r->img->symbols->len && !q->file; i++) {
        const symbol *sym = &ITEMS(r->img->symbols, symbol)[i];
        if (strcmp(sym->name, q->name) != 0)
            continue;
        uint32_t holder = sym->in_code ? code_function_at(r->c, sym->address) : CODE_NONE;
        if (holder != CODE_NONE)
            return image_fail(r->img, error,
                              "'%s' is a label inside %s, not a function; to count arrivals "
                              "there, write 0x%08x",
                              q->text, r->c->functions[holder].name, sym->address);
        return image_fail(r->img, error,
                          "'%s' is an address with no size, not a function or a variable; to watch "
                          "writes there, write 0x%08x@w",
                          q->text, sym->address);
    }
    const char *problem = debug_problem(r->img);
    if (problem && (strstr(q->name, "::") || q->file))
        return image_fail(r->img, error, "no symbol is named '%s', and %s", q->text, problem);
    g_autofree char *near = nearest(r, q);
    return image_fail(r->img, error, "no %s %s '%s'%s%s%s%s",
                      q->access ? "variable" : "function or variable",
                      strpbrk(q->name, "*?") ? "matches" : "is named", q->text,
                      near ? "; the nearest is '" : "", near ? near : "", near ? "'" : "",
                      strpbrk(q->name, "abcdefghijklmnopqrstuvwxyz*?")
                          ? ""
                          : ". A macro has no symbol: give its address, as in 0x10000000@w");
}

char *selector_passed_over(image *img, const char *selector)
{
    g_autofree char *copies = g_strconcat(selector, INLINED, NULL);
    g_autoptr(GPtrArray) found =
        strpbrk(selector, "*?[") && !strchr(selector, '@')
            ? selector_resolve(img, (const char *const[]){copies, NULL}, NULL)
            : NULL;
    for (guint i = 0; found && i < found->len; i++) {
        const object *o = found->pdata[i];
        if (o->kind == OBJECT_INLINED && !g_str_has_suffix(o->name, INLINED))
            return g_strdup(o->name);
    }
    return NULL;
}

bool selector_inlined_copies(image *img, const object *o, uint32_t *count)
{
    if (o->kind != OBJECT_FUNCTION || !code_of(img, NULL))
        return false;
    const function_name *names = ITEMS(img->code->names, function_name);
    uint32_t function = code_function_at(&img->code->code, o->address);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = COUNT_BELOW(names, img->code->names->len, function, function);
         i < img->code->names->len && names[i].function == function; i++) {
        const debug_function *f = names_definition(img, &names[i]);
        if (f && g_hash_table_add(seen, (void *)f))
            add_copies(img, f, addresses);
    }
    if (g_hash_table_size(seen) > 0)
        *count = addresses->len;
    return g_hash_table_size(seen) > 0;
}
