/* SPDX-License-Identifier: Apache-2.0 */
/* A compiler must keep a call unless it knows the callee: it may inline one whose body it sees, and
 * leave nothing of that; drop one whose stores nobody reads; and merge or move one that has no
 * effects. */
#include "extract/suspects.h"

/* The file of some functions, and the one that was compiled to make them. */
typedef struct {
    source_file *file, *unit;
} origin;

struct suspects {
    GArray *origins;      /* Made on first use. */
    bool is_whole;        /* The linker optimised the program as a whole. */
    GHashTable *included; /* The origins' files that are not their units. */
    GHashTable *headers;  /* From a source_file to its include_set. */
    GHashTable *outlined; /* By outline. */
    GHashTable *nameless; /* Those without one, by name. */
};

static void free_headers(void *data)
{
    g_ptr_array_unref(((include_set *)data)->files);
    g_free(data);
}

static void free_suspect(void *data)
{
    suspect *s = data;
    g_clear_pointer(&s->callers, g_ptr_array_unref);
    g_free(s->name);
    g_free(s);
}

suspects *suspects_new(void)
{
    suspects *l = g_new(suspects, 1);
    *l = (suspects){.included = g_hash_table_new(NULL, NULL),
                    .headers = g_hash_table_new_full(NULL, NULL, NULL, free_headers),
                    .outlined = g_hash_table_new_full(NULL, NULL, NULL, free_suspect),
                    .nameless = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_suspect)};
    return l;
}

void suspects_free(suspects *l)
{
    g_clear_pointer(&l->origins, g_array_unref);
    g_hash_table_unref(l->nameless);
    g_hash_table_unref(l->outlined);
    g_hash_table_unref(l->headers);
    g_hash_table_unref(l->included);
    g_free(l);
}

static guint hash_origin(const void *key)
{
    return g_direct_hash(((const origin *)key)->file) ^
           g_direct_hash(((const origin *)key)->unit) / 2;
}

static gboolean equal_origins(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(origin)) == 0;
}

static const GArray *origins_of(counts *k)
{
    suspects *l = k->suspects;
    if (l->origins)
        return l->origins;
    l->origins = g_array_new(false, false, sizeof(origin));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(hash_origin, equal_origins, g_free, NULL);
    const GArray *all = debug_functions(k->img);
    for (guint i = 0; all && i < all->len; i++) {
        const debug_function *d = &ITEMS(all, debug_function)[i];
        l->is_whole = l->is_whole || survey_is_linked(k->img, d);
        origin o = {sources_file(k->files, d->file), sources_file(k->files, d->unit)};
        if (d->file && !g_hash_table_contains(seen, &o)) {
            g_hash_table_add(seen, g_memdup2(&o, sizeof o));
            g_array_append_val(l->origins, o);
            if (o.unit != o.file)
                g_hash_table_add(l->included, o.file);
        }
    }
    for (guint i = 0; i < k->img->symbols->len && !l->is_whole; i++)
        l->is_whole = g_strcmp0(ITEMS(k->img->symbols, symbol)[i].file, "ld-temp.o") == 0;
    return l->origins;
}

const include_set *suspects_headers(counts *k, source_file *file)
{
    include_set *set = g_hash_table_lookup(k->suspects->headers, file);
    if (set)
        return set;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, file->path);
    set = g_new(include_set, 1);
    *set = includes_follow(file->includes, paths);
    g_hash_table_insert(k->suspects->headers, file, set);
    return set;
}

GPtrArray *suspects_files(counts *k, source_file *own)
{
    const GArray *all = origins_of(k);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *files = g_ptr_array_new();
    if (own && g_hash_table_add(seen, own))
        g_ptr_array_add(files, own);
    for (const origin *o = ITEMS(all, origin); o < ITEMS(all, origin) + all->len; o++) {
        if (own && o->unit != own)
            continue;
        if (g_hash_table_add(seen, o->file))
            g_ptr_array_add(files, o->file);
        if (g_hash_table_add(seen, o->unit))
            g_ptr_array_add(files, o->unit);
    }
    return files;
}

bool suspects_in_header(counts *k, const source_file *file)
{
    origins_of(k);
    return g_hash_table_contains(k->suspects->included, file);
}

static bool is_static(const source_function *f)
{
    for (guint i = f->outline->first; i < f->outline->open; i++)
        if (tokens_is(f->outline->text, i, "static"))
            return !f->described || !f->described->external;
    return f->described && !f->described->external;
}

suspect *suspects_get(counts *k, source_function *f)
{
    suspect *s = g_hash_table_lookup(k->suspects->outlined, f->outline);
    if (s)
        return s;
    s = g_new0(suspect, 1);
    s->function = f;
    s->name = f->described
                  ? g_strdup(instances_name(k, f->described))
                  : mentions_name_in(f->outline->text, f->outline->first, f->outline->open);
    s->name[strcspn(s->name, "<")] = '\0';
    g_hash_table_insert(k->suspects->outlined, f->outline, s);
    return s;
}

suspect *suspects_named(counts *k, const char *name)
{
    suspect *s = g_hash_table_lookup(k->suspects->nameless, name);
    if (!s) {
        s = g_new0(suspect, 1);
        s->name = g_strdup(name);
        g_hash_table_insert(k->suspects->nameless, s->name, s);
    }
    return s;
}

static bool is_promised_pure(counts *k, const suspect *s)
{
    g_autoptr(GPtrArray) files = suspects_files(k, NULL);
    for (guint i = 0; i < files->len; i++) {
        const include_set *set = suspects_headers(k, files->pdata[i]);
        if (mentions_may_promise(k->mentions, set) &&
            mentions_of(k->mentions, set, s->name, NULL) & MENTION_PURE)
            return true;
    }
    return false;
}

licence suspects_licence(counts *k, const suspect *s)
{
    const source_function *f = s->function;
    if (!f)
        return (licence){.drops = true, .everywhere = true};
    effects least = EFFECTS_LASTING;
    bool is_forced = false;
    bool may_inline = f->instances->len == 0;
    for (guint n = 0; n < f->instances->len; n++) {
        const survey *i = &((instance *)f->instances->pdata[n])->survey;
        /* GCC describes a function apart from its code once it has inlined it anywhere. */
        may_inline |= i->inlined || (i->optimised && (!i->marked || f->is_abstract));
        is_forced |= i->inlined && !i->optimised;
        effects own = i->inlined || !i->optimised ? EFFECTS_LASTING : effects_of(i, i->host);
        least = MIN(least, own);
    }
    const include_set *set = suspects_headers(k, f->file);
    unsigned told = may_inline || mentions_may_promise(k->mentions, set)
                        ? mentions_of(k->mentions, set, s->name, NULL)
                        : 0;
    bool is_public = !is_static(f);
    bool is_pure = least == EFFECTS_NONE || f->instances->len == 0;
    licence l = {.always = told & MENTION_PURE || (is_pure && is_public && is_promised_pure(k, s))};
    l.everywhere = is_public && (l.always || effects_are_known(s->name));
    l.moves = l.always || least == EFFECTS_NONE;
    l.thins = l.moves || l.everywhere || (may_inline && !(told & MENTION_NOINLINE)) ||
              (least == EFFECTS_BY_POINTER && !effects_take_numbers(k->img, f->described));
    l.drops = l.thins || least != EFFECTS_LASTING;
    l.everywhere |=
        l.drops && (suspects_in_header(k, f->file) || (is_public && k->suspects->is_whole));
    l.always |= is_forced || (is_public && effects_are_known(s->name));
    return l;
}

/* Whether a real call of a function would leave something, in whatever caller it stood. */
static bool is_weighty_callee(counts *k, const survey *caller, const code_transfer *t)
{
    uint32_t callee = code_function_at(k->c, t->target);
    if (callee == CODE_NONE || callee == caller->host)
        return false;
    const debug_function *own = debug_function_at(k->img, k->c->functions[caller->host].entry);
    const debug_function *d = debug_function_at(k->img, t->target);
    origins_of(k);
    if (!d || !own || (g_strcmp0(d->unit, own->unit) != 0 && !k->suspects->is_whole))
        return !effects_are_known(k->c->functions[callee].name) &&
               effects_of(caller, callee) == EFFECTS_LASTING;
    source_file *file = sources_file(k->files, d->file);
    outline *o = sources_open(file)
                     ? sources_outline_at(file, tokens_from(&file->tokens, d->line, 0))
                     : NULL;
    suspect *s = o ? suspects_get(k, instances_of(k, file, o)) : NULL;
    return s && s->function->instances->len > 0 &&
           (!suspects_licence(k, s).drops || suspects_is_weighty(k, s));
}

bool suspects_is_weighty(counts *k, suspect *s)
{
    if (s->is_weighed)
        return s->is_weighty;
    s->is_weighed = true;
    for (guint n = 0; s->function && n < s->function->instances->len && !s->is_weighty; n++) {
        const survey *own = &((instance *)s->function->instances->pdata[n])->survey;
        const code_function *host = &k->c->functions[own->host];
        uint64_t entering = flows_at(own->flows, host->entry);
        if (own->inlined || strchr(host->name, '.') || entering == 0)
            continue;
        s->is_weighty = !k->img->code->returns[own->host];
        for (const code_transfer *t = sightings_transfer(own, host->entry); t && !s->is_weighty;
             t = sightings_transfer(own, t->last + 1))
            s->is_weighty = flows_at(own->flows, t->address) == entering && !t->conditional &&
                            (t->kind == TRANSFER_TRAP || is_weighty_callee(k, own, t));
    }
    return s->is_weighty;
}
