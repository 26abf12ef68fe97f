/* SPDX-License-Identifier: Apache-2.0 */
/* A function's code counts only the calls that the image makes. A compiler must keep a call unless
 * it knows the callee: it may inline one whose body it sees, and leave nothing of that; drop one
 * whose stores nobody reads; and merge or move one that has no effects. So wherever it may know the
 * callee, each call in the source must be found in the code. A caller that is lost takes its own
 * calls with it, so the same holds for that one, unless it is too weighty to vanish. */
#include "extract/counts_private.h"
#include "extract/mentions.h"

/* The file of some functions, and the one that was compiled to make them. */
typedef struct {
    source_file *file, *unit;
} origin;

typedef struct {
    char *name;
    source_function *function; /* NULL if it lies in a header that left no code. */
    GPtrArray *callers;        /* Of suspect, once it is examined. */
    bool is_weighed, is_weighty;
    fault fault; /* For the calls of this one alone. */
    source_file *unread;
} suspect;

/* The calls in one file whose callee the text does not name. */
typedef struct {
    bool is_open, has_option; /* As in hidden_blind_calls, in code that may be optimised. */
    bool loses_pointer;       /* Once `callers` is made: one through a pointer is no longer such. */
    GPtrArray *callers;    /* Of suspect: those that call through a pointer. Made on first use. */
    GPtrArray *in_headers; /* The names of such functions in all that it includes. */
} blind_calls;

struct losses {
    GArray *origins; /* Made on first use. */
    bool is_whole;   /* The linker optimised the program as a whole. */
    mentions *mentions;
    GHashTable *headers;  /* From a source_file to its include_set. */
    GHashTable *blind;    /* From one to its blind_calls. */
    GHashTable *defined;  /* From one to the names of its functions. */
    GHashTable *suspects; /* By outline. */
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

static void free_blind(void *data)
{
    blind_calls *b = data;
    g_clear_pointer(&b->callers, g_ptr_array_unref);
    g_clear_pointer(&b->in_headers, g_ptr_array_unref);
    g_free(b);
}

losses *losses_new(void)
{
    losses *l = g_new(losses, 1);
    *l = (losses){.mentions = mentions_new(),
                  .headers = g_hash_table_new_full(NULL, NULL, NULL, free_headers),
                  .blind = g_hash_table_new_full(NULL, NULL, NULL, free_blind),
                  .defined =
                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
                  .suspects = g_hash_table_new_full(NULL, NULL, NULL, free_suspect),
                  .nameless = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_suspect)};
    return l;
}

void losses_free(losses *l)
{
    g_clear_pointer(&l->origins, g_array_unref);
    g_hash_table_unref(l->nameless);
    g_hash_table_unref(l->suspects);
    g_hash_table_unref(l->blind);
    g_hash_table_unref(l->defined);
    g_hash_table_unref(l->headers);
    mentions_free(l->mentions);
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
    losses *l = k->losses;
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
        }
    }
    for (guint i = 0; i < k->img->symbols->len && !l->is_whole; i++)
        l->is_whole = g_strcmp0(ITEMS(k->img->symbols, symbol)[i].file, "ld-temp.o") == 0;
    return l->origins;
}

static const include_set *headers_of(counts *k, source_file *file)
{
    include_set *set = g_hash_table_lookup(k->losses->headers, file);
    if (set)
        return set;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, file->path);
    set = g_new(include_set, 1);
    *set = includes_follow(file->includes, paths);
    g_hash_table_insert(k->losses->headers, file, set);
    return set;
}

/* Of source_file: those that were compiled together with this one, or with NULL all. */
static GPtrArray *files_beside(counts *k, source_file *own)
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

static bool is_header(counts *k, const source_file *file)
{
    const GArray *all = origins_of(k);
    for (const origin *o = ITEMS(all, origin); o < ITEMS(all, origin) + all->len; o++)
        if (o->file == file && o->unit != file)
            return true;
    return false;
}

static bool is_static(const source_function *f)
{
    for (guint i = f->outline->first; i < f->outline->open; i++)
        if (tokens_is(f->outline->text, i, "static"))
            return !f->described || !f->described->external;
    return f->described && !f->described->external;
}

static suspect *suspect_of(counts *k, source_function *f)
{
    suspect *s = g_hash_table_lookup(k->losses->suspects, f->outline);
    if (s)
        return s;
    s = g_new0(suspect, 1);
    s->function = f;
    s->name = f->described
                  ? g_strdup(instances_name(k, f->described))
                  : mentions_name_in(f->outline->text, f->outline->first, f->outline->open);
    s->name[strcspn(s->name, "<")] = '\0';
    g_hash_table_insert(k->losses->suspects, f->outline, s);
    return s;
}

static suspect *suspect_named(counts *k, const char *name)
{
    suspect *s = g_hash_table_lookup(k->losses->nameless, name);
    if (!s) {
        s = g_new0(suspect, 1);
        s->name = g_strdup(name);
        g_hash_table_insert(k->losses->nameless, s->name, s);
    }
    return s;
}

/* What a compiler may do to the calls of a suspect. */
typedef struct {
    bool drops;      /* It may leave nothing of one. */
    bool thins;      /* It may do so in one copy of a statement, and not in another. */
    bool moves;      /* It may also merge them, or take one out of a loop. */
    bool everywhere; /* In other files than those compiled with its own. */
    bool always;     /* Without optimisation too. */
} licence;

static bool is_promised_pure(counts *k, const suspect *s)
{
    g_autoptr(GPtrArray) files = files_beside(k, NULL);
    for (guint i = 0; i < files->len; i++) {
        const include_set *set = headers_of(k, files->pdata[i]);
        if (mentions_may_promise(k->losses->mentions, set) &&
            mentions_of(k->losses->mentions, set, s->name, NULL) & MENTION_PURE)
            return true;
    }
    return false;
}

static licence licence_of(counts *k, const suspect *s)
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
    const include_set *set = headers_of(k, f->file);
    unsigned told = may_inline || mentions_may_promise(k->losses->mentions, set)
                        ? mentions_of(k->losses->mentions, set, s->name, NULL)
                        : 0;
    bool is_public = !is_static(f);
    bool is_pure = least == EFFECTS_NONE || f->instances->len == 0;
    licence l = {.always = told & MENTION_PURE || (is_pure && is_public && is_promised_pure(k, s))};
    l.everywhere = is_public && (l.always || effects_are_known(s->name));
    l.moves = l.always || least == EFFECTS_NONE;
    l.thins = l.moves || l.everywhere || (may_inline && !(told & MENTION_NOINLINE)) ||
              (least == EFFECTS_BY_POINTER && !effects_take_numbers(k->img, f->described));
    l.drops = l.thins || least != EFFECTS_LASTING;
    l.everywhere |= l.drops && (is_header(k, f->file) || (is_public && k->losses->is_whole));
    l.always |= is_forced || (is_public && effects_are_known(s->name));
    return l;
}

static bool is_weighty(counts *k, suspect *s);

/* Whether a real call of a function would leave something, in whatever caller it stood. */
static bool is_weighty_callee(counts *k, const survey *caller, const code_transfer *t)
{
    uint32_t callee = code_function_at(k->c, t->target);
    if (callee == CODE_NONE || callee == caller->host)
        return false;
    const debug_function *own = debug_function_at(k->img, k->c->functions[caller->host].entry);
    const debug_function *d = debug_function_at(k->img, t->target);
    origins_of(k);
    if (!d || !own || (g_strcmp0(d->unit, own->unit) != 0 && !k->losses->is_whole))
        return !effects_are_known(k->c->functions[callee].name) &&
               effects_of(caller, callee) == EFFECTS_LASTING;
    source_file *file = sources_file(k->files, d->file);
    outline *o = sources_open(file)
                     ? sources_outline_at(file, tokens_from(&file->tokens, d->line, 0))
                     : NULL;
    suspect *s = o ? suspect_of(k, instances_of(k, file, o)) : NULL;
    return s && s->function->instances->len > 0 && (!licence_of(k, s).drops || is_weighty(k, s));
}

/* Whether each run of a function leaves an instruction, wherever it is inlined: it never returns,
 * or it always traps or makes such a call. */
static bool is_weighty(counts *k, suspect *s)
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

/* A constructor, a destructor or an operator is called with no name. */
static bool is_called_unnamed(const counts *k, const suspect *s)
{
    const source_function *f = s->function;
    if (strchr("~", *s->name) || (g_str_has_prefix(s->name, "operator") &&
                                  !g_ascii_isalnum(s->name[8]) && s->name[8] != '_'))
        return f && f->instances->len > 0;
    const debug_tables *t = k->img->debug->entries;
    const dwarf_entry *owner =
        f && f->described ? &t->entries[debug_declaration(t, f->described->entry)->parent] : NULL;
    const char *record = debug_is_record(owner) ? debug_text(t, owner->name) : NULL;
    return record && strcspn(record, "<") == strlen(s->name) && g_str_has_prefix(record, s->name);
}

static bool defines(counts *k, source_file *file, const char *name)
{
    GHashTable *names = g_hash_table_lookup(k->losses->defined, file);
    if (!names) {
        names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(k->losses->defined, file, names);
        for (guint n = 0; sources_open(file) && n < file->outlines->len; n++) {
            const outline *o = &ITEMS(file->outlines, outline)[n];
            g_hash_table_add(names, mentions_name_in(o->text, o->first, o->open));
        }
    }
    return g_hash_table_contains(names, name);
}

static bool has_own(const counts *k, const source_file *file, const char *name)
{
    uint32_t count = 0;
    const debug_function *all = debug_named(debug_functions(k->img), name, &count);
    for (uint32_t i = 0; i < count; i++)
        if (g_hash_table_contains(file->paths, all[i].file) && !all[i].external)
            return true;
    return false;
}

/* The calls of one suspect. */
typedef struct {
    counts *k;
    suspect *suspect;
    licence licence;
    GPtrArray *files;   /* Of source_file: where they are sought. */
    GPtrArray *surveys; /* Of the instances of its callers. */
    GPtrArray *unsure;  /* Those of them whose host must show that no call is missing. */
    bool is_open;
} search;

/* GCC does not describe a function that it has folded into another, though it keeps the symbol. */
static bool has_other_code(const counts *k, const suspect *s)
{
    const GArray *all = k->img->code->names;
    for (const function_name *n = ITEMS(all, function_name);
         n < ITEMS(all, function_name) + all->len; n++) {
        if (g_strcmp0(n->source, s->name) != 0)
            continue;
        const debug_function *d = debug_function_at(k->img, k->c->functions[n->function].entry);
        if (!d || !g_str_equal(instances_name(k, d), s->name))
            return true;
    }
    return false;
}

/* Whether a call lies in a loop that the outline lacks, of which any number of turns may be left.
 */
static bool has_hidden_loop(const outline *o, const uint32_t *named)
{
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++) {
        const outline_node *node = &o->nodes[n];
        guint first = node->first + (node->first < node->end &&
                                     tokens_among(&o->text->at[node->first], "do for while"));
        if (named[n] > 0 && hidden_blind(o->macros, o->text, first, node->end).has_loop)
            return true;
    }
    return false;
}

static bool add_caller(search *s, source_function *caller)
{
    const outline *o = caller->outline;
    if (caller->fault == FAULT_OTHER_SOURCE ||
        (caller->instances->len == 0 && has_other_code(s->k, suspect_of(s->k, caller))))
        return false;
    g_ptr_array_add(s->suspect->callers, suspect_of(s->k, caller));
    const source_function *callee = s->suspect->function;
    g_autofree uint32_t *named = g_new0(uint32_t, o->count);
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++)
        named[n] = outline_calls(o, o->nodes[n].first, o->nodes[n].end, s->suspect->name);
    for (guint n = 0; n < caller->instances->len; n++) {
        instance *i = caller->instances->pdata[n];
        if (!i->survey.optimised && !s->licence.always)
            continue;
        bool moves = s->licence.moves && i->survey.optimised;
        if (!callee || (moves && !callers_are_sound(s->k, caller)) ||
            (s->licence.thins && i->survey.optimised && has_hidden_loop(o, named) &&
             !is_weighty(s->k, s->suspect)))
            return false;
        g_ptr_array_add(s->surveys, &i->survey);
        /* A call may be left in one copy of its statement, and be gone from another. */
        g_autoptr(GArray) made = callsites_real(s->k, callee, &i->survey);
        bool may_thin = s->licence.thins && i->survey.optimised && made->len > 0 &&
                        !is_weighty(s->k, s->suspect);
        if (moves || may_thin || !callsites_remain(s->k, callee, caller, i, named))
            g_ptr_array_add(s->unsure, &i->survey);
    }
    return true;
}

static bool may_be_optimised(const source_function *f)
{
    for (guint n = 0; n < f->instances->len; n++)
        if (((const instance *)f->instances->pdata[n])->survey.optimised)
            return true;
    return f->instances->len == 0;
}

static blind_calls *blind_calls_of(counts *k, source_file *file)
{
    blind_calls *b = g_hash_table_lookup(k->losses->blind, file);
    if (b)
        return b;
    g_hash_table_insert(k->losses->blind, file, b = g_new0(blind_calls, 1));
    for (guint n = 0; n < file->outlines->len && !hidden_is_recorded(file->macros); n++) {
        outline *o = &ITEMS(file->outlines, outline)[n];
        hidden_blind_calls own = hidden_blind(file->macros, o->text, o->open, o->close);
        if ((own.is_open > b->is_open || own.has_option > b->has_option) &&
            may_be_optimised(instances_of(k, file, o))) {
            b->is_open |= own.is_open;
            b->has_option |= own.has_option;
        }
    }
    return b;
}

/* A compiler may see where a pointer leads, and then treat the call as any other. */
static bool keeps_pointer_calls(counts *k, source_function *caller)
{
    const outline *o = caller->outline;
    if (caller->fault == FAULT_OTHER_SOURCE)
        return false;
    g_autofree uint32_t *named = g_new0(uint32_t, o->count);
    for (uint32_t n = NODE_ENTRY + 1; n < o->count; n++)
        named[n] = hidden_blind(o->macros, o->text, o->nodes[n].first, o->nodes[n].end).by_pointer;
    for (guint n = 0; n < caller->instances->len; n++) {
        const instance *i = caller->instances->pdata[n];
        if (i->survey.optimised &&
            !(callsites_remain(k, NULL, caller, i, named) &&
              callsites_keep_pace(k, &i->survey, named) && !has_hidden_loop(o, named)))
            return false;
    }
    return true;
}

/* Adds those of some named functions that have no outline in the files that are searched. */
static void add_strangers(search *s, const GPtrArray *users)
{
    for (guint i = 0; i < users->len; i++) {
        bool is_here = false;
        for (guint n = 0; n < s->files->len && !is_here; n++)
            is_here = defines(s->k, s->files->pdata[n], users->pdata[i]);
        if (!is_here)
            g_ptr_array_add(s->suspect->callers, suspect_named(s->k, users->pdata[i]));
    }
}

static bool search_pointers(search *s, source_file *file)
{
    blind_calls *b = blind_calls_of(s->k, file);
    if (!b->callers) {
        b->callers = g_ptr_array_new();
        b->in_headers = g_ptr_array_new_with_free_func(g_free);
        for (guint n = 0; n < file->outlines->len && !b->loses_pointer; n++) {
            outline *o = &ITEMS(file->outlines, outline)[n];
            if (!mentions_calls_pointer(file->macros, o))
                continue;
            b->loses_pointer = !keeps_pointer_calls(s->k, instances_of(s->k, file, o));
            g_ptr_array_add(b->callers, suspect_of(s->k, instances_of(s->k, file, o)));
        }
        mentions_of_pointers(s->k->losses->mentions, headers_of(s->k, file), file->macros,
                             b->in_headers);
    }
    g_ptr_array_extend(s->suspect->callers, b->callers, NULL, NULL);
    add_strangers(s, b->in_headers);
    return !b->loses_pointer;
}

/* A compiler's own libraries were built with no knowledge of the program. Any other file that is
 * missing may be a part of it. */
static bool is_library(const source_file *file)
{
    static const char *const folders[] = {"newlib",      "libgloss", "picolibc",     "libgcc",
                                          "compiler-rt", "libc",     "libstdc++-v3", "libm"};
    bool found = strchr(file->path, '<') != NULL;
    g_auto(GStrv) parts = g_strsplit(file->path, "/", -1);
    for (char **part = parts; *part && part[1]; part++)
        for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
            found |= g_str_has_prefix(*part, folders[i]) &&
                     strchr("-_", (*part)[strlen(folders[i])]) != NULL;
    return found && !file->changed;
}

/* Returns MENTION_ flags; MENTION_HIDDEN also if a call is lost for sure. */
static unsigned search_file(search *s, source_file *file)
{
    const char *name = s->suspect->name;
    const source_function *f = s->suspect->function;
    if (!sources_open(file)) {
        s->suspect->unread = is_library(file) ? NULL : file;
        return s->suspect->unread ? MENTION_HIDDEN : 0;
    }
    if (f && file != f->file && has_own(s->k, file, name))
        return 0;
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    unsigned told = mentions_of(s->k->losses->mentions, headers_of(s->k, file), name, users);
    add_strangers(s, users);
    const blind_calls *b = blind_calls_of(s->k, file);
    bool is_void =
        f && f->described && !debug_complete(s->k->img->debug->entries, f->described->entry).type;
    s->is_open |= b->is_open || (b->has_option && !is_void);
    told |= hidden_is_recorded(file->macros) ? 0U : MENTION_TAKEN; /* As by -DHANDLER=name. */
    const GPtrArray *callers = sources_callers(file, name);
    for (guint i = 0; callers && i < callers->len; i++) {
        outline *o = callers->pdata[i];
        if (hidden_calls(file->macros, o->text, o->open, o->close, name) > 0 &&
            !add_caller(s, instances_of(s->k, file, o)))
            return MENTION_HIDDEN;
    }
    return told;
}

static bool keeps_calls(search *s)
{
    const source_function *f = s->suspect->function;
    const GPtrArray *files = s->files;
    unsigned told = is_called_unnamed(s->k, s->suspect) ? MENTION_HIDDEN : 0;
    for (guint n = 0; f && n < f->instances->len; n++) {
        const survey *own = &((instance *)f->instances->pdata[n])->survey;
        const code_function *host = &s->k->c->functions[own->host];
        told |= !own->inlined && host->address_taken ? MENTION_TAKEN : 0;
        told |= !own->inlined && strchr(host->name, '=') ? MENTION_ALIASED : 0;
    }
    for (guint i = 0; i < files->len && !(told & MENTION_HIDDEN) && *s->suspect->name; i++)
        told |= search_file(s, files->pdata[i]);
    if (told & MENTION_HIDDEN)
        return false;
    bool may_vanish =
        (told & (MENTION_TAKEN | MENTION_ALIASED) || s->is_open) && !is_weighty(s->k, s->suspect);
    s->is_open &= may_vanish;
    if (may_vanish && (told & MENTION_ALIASED || s->is_open))
        return false;
    for (guint i = 0; i < files->len && may_vanish; i++)
        if (((source_file *)files->pdata[i])->text && !search_pointers(s, files->pdata[i]))
            return false;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (guint n = 0; n < s->unsure->len; n++) {
        const survey *one = s->unsure->pdata[n];
        if (g_hash_table_add(hosts, GUINT_TO_POINTER(one->host)) &&
            !callsites_balance(s->k, f, s->suspect->name, s->surveys, one))
            return false;
    }
    return true;
}

static void examine(counts *k, suspect *one)
{
    g_autoptr(GPtrArray) surveys = g_ptr_array_new();
    g_autoptr(GPtrArray) unsure = g_ptr_array_new();
    licence l = licence_of(k, one);
    one->callers = g_ptr_array_new();
    if (!l.drops)
        return;
    g_autoptr(GPtrArray) files = files_beside(k, l.everywhere ? NULL : one->function->file);
    search s = {k, one, l, files, surveys, unsure, false};
    if (!keeps_calls(&s))
        one->fault = one->unread ? FAULT_NO_SOURCE
                     : s.is_open ? FAULT_OPEN
                     : l.moves   ? FAULT_PURE
                                 : FAULT_LOST;
}

fault losses_judge(counts *k, source_function *f)
{
    if (!debug_functions(k->img)) { /* Then nothing tells what was inlined. */
        for (guint n = 0; n < f->instances->len; n++)
            if (((instance *)f->instances->pdata[n])->survey.optimised)
                return FAULT_COMPILER;
        return FAULT_NONE;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, suspect_of(k, f));
    for (guint i = 0; i < waiting->len; i++) {
        suspect *s = waiting->pdata[i];
        if (i > 0 && is_weighty(k, s))
            continue;
        if (!s->callers)
            examine(k, s);
        f->unread = s->unread;
        if (s->fault != FAULT_NONE)
            return i > 0 && s->fault == FAULT_PURE ? FAULT_LOST : s->fault;
        for (guint n = 0; n < s->callers->len; n++)
            if (g_hash_table_add(seen, s->callers->pdata[n]))
                g_ptr_array_add(waiting, s->callers->pdata[n]);
    }
    return FAULT_NONE;
}
