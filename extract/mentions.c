/* SPDX-License-Identifier: Apache-2.0 */
/* Indexes a text by its names when one is first sought that it holds. */
#include "extract/mentions.h"

#include "extract/makers.h"

#define DEEPEST_MACRO 4
#define LONGEST_DECLARATION 512U /* In tokens. */

typedef struct {
    tokens tokens;
    GArray *outlines;
    GHashTable *last; /* From a name or a string to its last token, plus 1. */
    guint *before;    /* For each name: the same for the one before it, or 0. */
    bool *is_value;   /* For each token outside the bodies: whether it lies in an expression. */
    bool renames;     /* A pragma may give any function another name. */
} listing;

struct mentions {
    GHashTable *listings; /* By the address of their text. */
    GHashTable *promises; /* The same: whether a text has a word for purity. */
    makers *makers;
};

static void free_listing(void *data)
{
    listing *l = data;
    g_hash_table_unref(l->last);
    g_array_unref(l->outlines);
    tokens_clear(&l->tokens);
    g_free(l->before);
    g_free(l->is_value);
    g_free(l);
}

mentions *mentions_new(void)
{
    mentions *m = g_new(mentions, 1);
    m->listings = g_hash_table_new_full(NULL, NULL, NULL, free_listing);
    m->promises = g_hash_table_new(NULL, NULL);
    m->makers = makers_new();
    return m;
}

void mentions_free(mentions *m)
{
    g_hash_table_unref(m->listings);
    g_hash_table_unref(m->promises);
    makers_free(m->makers);
    g_free(m);
}

/* Those are initialisers, arguments, and the bodies of functions in the old style. */
static void find_values(listing *l)
{
    const tokens *t = &l->tokens;
    bool assigns = false;
    for (guint i = 0, until = 0; i < t->last; i++) {
        char sign = *t->at[i].text;
        l->is_value[i] = assigns || i < until;
        assigns = sign == '=' || (assigns && sign != ';' && sign != '}');
        if (sign == '(' || (sign == '{' && (l->is_value[i] || tokens_is(t, i - 1, ";"))))
            until = MAX(until, t->at[i].partner);
    }
}

static const listing *listing_of(mentions *m, const char *text, const char *name)
{
    listing *l = g_hash_table_lookup(m->listings, text);
    if (l || !text || !strstr(text, name))
        return l;
    l = g_new(listing, 1);
    l->tokens = tokens_read(text, false);
    l->outlines = outline_list(&l->tokens);
    l->last = g_hash_table_new(tokens_hash, tokens_equal);
    l->before = g_new(guint, l->tokens.last + 1);
    l->is_value = g_new(bool, l->tokens.last + 1);
    for (guint i = 0; i < l->tokens.last; i++) {
        if (!tokens_is_name(&l->tokens, i) && *l->tokens.at[i].text != '"')
            continue;
        l->before[i] = GPOINTER_TO_UINT(g_hash_table_lookup(l->last, &l->tokens.at[i]));
        g_hash_table_insert(l->last, &l->tokens.at[i], GUINT_TO_POINTER(i + 1));
    }
    l->renames = strstr(text, "redefine_extname") != NULL;
    find_values(l);
    g_hash_table_insert(m->listings, (void *)text, l);
    return l;
}

/* Of one declaration. Each macro is read once at each depth. */
typedef struct {
    const include_set *set;
    GHashTable *known[DEEPEST_MACRO]; /* From a definition's text to its flags. */
} expansion;

static unsigned attributes_in(expansion *x, const tokens *t, guint first, guint end, int depth);

static unsigned attributes_of_definition(expansion *x, const token *definition, int depth)
{
    void *known = NULL;
    if (!x->known[depth])
        x->known[depth] = g_hash_table_new(NULL, NULL);
    if (g_hash_table_lookup_extended(x->known[depth], definition->text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_autofree char *text = g_strndup(definition->text, definition->length);
    g_auto(tokens) t = tokens_read(text, false);
    unsigned flags = attributes_in(x, &t, 1, t.last, depth + 1);
    g_hash_table_insert(x->known[depth], (void *)definition->text, GUINT_TO_POINTER(flags));
    return flags;
}

/* Any definition may promise purity, but all must forbid inlining. */
static unsigned attributes_of_macro(expansion *x, const token *name, int depth)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(token));
    includes_definitions(x->set, name, found);
    unsigned any = 0;
    unsigned all = found->len > 0 ? MENTION_NOINLINE : 0;
    for (guint i = 0; i < found->len; i++) {
        unsigned flags = attributes_of_definition(x, &ITEMS(found, token)[i], depth);
        any |= flags & ~(unsigned)MENTION_NOINLINE;
        all &= flags;
    }
    return any | all;
}

static unsigned attributes_in(expansion *x, const tokens *t, guint first, guint end, int depth)
{
    unsigned flags = 0;
    for (guint i = first; i < end; i++) {
        const token *word = &t->at[i];
        if (!tokens_is_name(t, i))
            continue;
        /* As a qualifier, `const` is not alone in a list. */
        bool is_listed = i > first && i + 1 < end && strchr("(,:", *word[-1].text) &&
                         strchr("),]", *word[1].text);
        if (tokens_among(word, "__pure __pure2 __attribute_pure__ __attribute_const__") ||
            (is_listed && tokens_among(word, "pure __pure__ const __const __const__")))
            flags |= MENTION_PURE;
        else if (is_listed && tokens_among(word, "noinline __noinline__"))
            flags |= MENTION_NOINLINE;
        else if (tokens_among(word, INCLUDES_RENAMING))
            flags |= tokens_is(t, i + 1, "(") ? MENTION_ALIASED : 0U;
        else if (depth < DEEPEST_MACRO)
            flags |= attributes_of_macro(x, word, depth);
    }
    return flags;
}

/* Of the declaration that holds a token. */
static unsigned attributes_around(const include_set *set, const tokens *t, guint i)
{
    guint first = i;
    guint end = i;
    while (first > 0 && i - first < LONGEST_DECLARATION && !strchr(";{}", *t->at[first - 1].text))
        first--;
    while (end < t->last && end - i < LONGEST_DECLARATION && !strchr(";{}", *t->at[end].text))
        end++;
    expansion x = {.set = set};
    unsigned flags = attributes_in(&x, t, first, end, 0);
    for (int depth = 0; depth < DEEPEST_MACRO; depth++)
        g_clear_pointer(&x.known[depth], g_hash_table_unref);
    return flags;
}

char *mentions_name_in(const tokens *t, guint first, guint open)
{
    guint name = open;
    for (guint i = first; i < open; i = tokens_past(t, i)) {
        if (name < open && tokens_is(t, i, ":") && tokens_is(t, i - 1, ")"))
            break; /* A constructor's members follow. */
        if (tokens_is(t, i, "operator"))
            return g_strdup("operator");
        if (tokens_is_name(t, i) && tokens_is(t, i + 1, "(") &&
            !tokens_among(&t->at[i], "__attribute__ __attribute noexcept throw decltype asm"))
            name = i;
    }
    return g_strndup(t->at[name].text, name < open ? t->at[name].length : 0);
}

/* Whether a token lies in a function's body. */
static bool note_user(const listing *l, guint i, GPtrArray *users)
{
    const outline *all = ITEMS(l->outlines, outline);
    uint32_t n = COUNT_BELOW(all, l->outlines->len, close, i);
    bool in_body = n < l->outlines->len && all[n].open < i;
    if (in_body && users)
        g_ptr_array_add(users, mentions_name_in(&l->tokens, all[n].first, all[n].open));
    return in_body;
}

static unsigned judge(const include_set *set, const listing *l, guint i, GPtrArray *users)
{
    const tokens *t = &l->tokens;
    bool in_body = note_user(l, i, users);
    if ((i >= 2 && tokens_among(&t->at[i - 2], "cleanup __cleanup__")) ||
        (in_body && tokens_is(t, i + 1, "<")))
        return MENTION_HIDDEN;
    if (tokens_is(t, i + 1, "("))
        return in_body ? 0 : l->is_value[i] ? MENTION_HIDDEN : attributes_around(set, t, i);
    /* A macro may make a string of its argument. */
    bool is_argument = !in_body && i >= 2 && tokens_is_name(t, i - 2) && tokens_is(t, i - 1, "(");
    return MENTION_TAKEN | (is_argument ? attributes_around(set, t, i) & MENTION_ALIASED : 0);
}

static unsigned judge_string(const include_set *set, const listing *l, guint i, GPtrArray *users)
{
    (void)users;
    return attributes_around(set, &l->tokens, i) & MENTION_ALIASED;
}

/* A macro outside the bodies may define a function. */
static unsigned judge_macro(const include_set *set, const listing *l, guint i, GPtrArray *users)
{
    (void)set;
    return note_user(l, i, users) ? MENTION_TAKEN : MENTION_HIDDEN;
}

typedef unsigned (*judgement)(const include_set *set, const listing *l, guint i, GPtrArray *users);

static unsigned judge_all(mentions *m, const include_set *set, const char *word,
                          judgement judge_one, GPtrArray *users)
{
    const token sought = TOKEN_OF(word);
    unsigned flags = 0;
    for (guint n = 0; n < set->files->len; n++) {
        const listing *l = listing_of(m, includes_text(set, n), word);
        for (guint i = l ? GPOINTER_TO_UINT(g_hash_table_lookup(l->last, &sought)) : 0; i > 0;
             i = l->before[i - 1])
            flags |= judge_one(set, l, i - 1, users);
    }
    return flags;
}

unsigned mentions_of(mentions *m, const include_set *set, const char *name, GPtrArray *users)
{
    unsigned flags = judge_all(m, set, name, judge, users);
    if (!users)
        return flags;
    g_autofree char *string = g_strdup_printf("\"%s\"", name);
    flags |= judge_all(m, set, string, judge_string, NULL);
    for (guint n = 0; n < set->first_record; n++) {
        const listing *l = listing_of(m, includes_text(set, n), name);
        flags |= l && l->renames ? MENTION_ALIASED : 0U;
    }
    g_autoptr(GArray) macros = makers_of(m->makers, set, name);
    for (guint i = 0; i < macros->len; i++) {
        const maker *macro = &ITEMS(macros, maker)[i];
        unsigned used = judge_all(m, set, macro->name, judge_macro, users);
        flags |= used && macro->way == MAKER_SPELLS ? MENTION_HIDDEN
                 : macro->way == MAKER_CALLS        ? used & MENTION_HIDDEN
                                                    : used;
    }
    return flags;
}

bool mentions_calls_pointer(hidden *macros, const outline *o)
{
    const tokens *t = o->text;
    if (hidden_blind(macros, t, o->open, o->close).by_pointer > 0)
        return true;
    /* The image may have nothing of its variables, which may bear the names of functions. */
    g_autoptr(GHashTable) declared = g_hash_table_new(tokens_hash, tokens_equal);
    for (guint i = o->first; i < o->close; i++) {
        if (tokens_is_name(t, i) && strchr("),;=", *t->at[i + 1].text) &&
            !tokens_among(&t->at[i], "void int char long short unsigned return"))
            g_hash_table_add(declared, &t->at[i]);
        else if (tokens_is(t, i + 1, "(") && g_hash_table_contains(declared, &t->at[i]))
            return true;
    }
    return false;
}

void mentions_of_pointers(mentions *m, const include_set *set, hidden *macros, GPtrArray *users)
{
    for (guint n = 0; n < set->first_record; n++) {
        const listing *l = listing_of(m, includes_text(set, n), "{");
        for (guint i = 0; l && i < l->outlines->len; i++) {
            const outline *o = &ITEMS(l->outlines, outline)[i];
            if (mentions_calls_pointer(macros, o))
                note_user(l, o->close, users);
        }
    }
}

bool mentions_may_promise(mentions *m, const include_set *set)
{
    void *found = NULL;
    for (guint n = 0; n < set->files->len && !found; n++) {
        const char *text = includes_text(set, n);
        if (!text || g_hash_table_lookup_extended(m->promises, text, NULL, &found))
            continue;
        found = GINT_TO_POINTER(strstr(text, "pure") || strstr(text, "const"));
        g_hash_table_insert(m->promises, (void *)text, found);
    }
    return found != NULL;
}
