/* SPDX-License-Identifier: Apache-2.0 */
/* Works back from a name to the macros that hold it, so that most headers need no index. */
#include "extract/makers.h"

typedef struct {
    const char *macro, *glob;
} paste;

/* Of one text. */
typedef struct {
    GHashTable *holders; /* From a word to a GArray of maker. */
    GArray *pastes;
    GHashTable *pieces; /* The words that may be pasted; made on first use. */
} definitions;

struct makers {
    GHashTable *texts; /* From the address of a text to its definitions. */
    GStringChunk *names;
};

static void free_definitions(void *data)
{
    definitions *d = data;
    g_hash_table_unref(d->holders);
    g_array_unref(d->pastes);
    g_clear_pointer(&d->pieces, g_hash_table_unref);
    g_free(d);
}

makers *makers_new(void)
{
    makers *m = g_new(makers, 1);
    *m = (makers){g_hash_table_new_full(NULL, NULL, NULL, free_definitions),
                  g_string_chunk_new(4096)};
    return m;
}

void makers_free(makers *m)
{
    g_hash_table_unref(m->texts);
    g_string_chunk_free(m->names);
    g_free(m);
}

static char *keep(makers *m, const char *text, size_t length)
{
    return g_string_chunk_insert_len(m->names, text, (gssize)length);
}

/* `body` is the first token after the parameters. */
static bool is_parameter(const tokens *t, guint body, guint i)
{
    for (guint n = 2; n < body; n++)
        if (tokens_equal(&t->at[n], &t->at[i]))
            return true;
    return tokens_is(t, i, "__VA_ARGS__");
}

static void add_holder(makers *m, definitions *d, token word, maker macro)
{
    char *key = keep(m, word.text, word.length);
    GArray *all = g_hash_table_lookup(d->holders, key);
    if (!all)
        g_hash_table_insert(d->holders, key, all = g_array_new(false, false, sizeof(maker)));
    g_array_append_val(all, macro);
}

static void add_definition(makers *m, definitions *d, const token *definition)
{
    g_autofree char *text = includes_definition_text(definition);
    g_auto(tokens) t = tokens_read(text, false);
    if (t.last == 0)
        return;
    const char *macro = keep(m, t.at[0].text, t.at[0].length);
    guint body = text[t.at[0].length] == '(' ? tokens_past(&t, 1) : 1;
    for (guint i = body; i < t.last; i++) {
        const token *word = &t.at[i];
        if (includes_is_pasted(&t, i)) {
            g_autoptr(GString) glob = g_string_new(NULL);
            for (bool goes_on = true; goes_on; i += goes_on ? 3 : 0) {
                token piece = is_parameter(&t, body, i) ? (token){"*", .length = 1} : t.at[i];
                g_string_append_len(glob, piece.text, (gssize)piece.length);
                goes_on = includes_is_pasted(&t, i);
            }
            g_array_append_vals(d->pastes, &(paste){macro, keep(m, glob->str, glob->len)}, 1);
        } else if (*word->text == '"' && word->length > 2 && i >= 2 &&
                   tokens_among(word - 2, INCLUDES_RENAMING)) {
            add_holder(m, d, (token){word->text + 1, .length = word->length - 2},
                       (maker){macro, MAKER_SPELLS});
        } else if (tokens_is_name(&t, i) && !is_parameter(&t, body, i)) {
            add_holder(m, d, *word,
                       (maker){macro, tokens_is(&t, i + 1, "(") ? MAKER_CALLS : MAKER_NAMES});
        }
    }
}

/* NULL if nothing has needed them yet, and the text lacks `sought`. */
static definitions *definitions_of(makers *m, const include_set *set, guint n, const char *sought)
{
    const char *text = includes_text(set, n);
    definitions *d = g_hash_table_lookup(m->texts, text);
    if (d || !text || !strstr(text, sought))
        return d;
    d = g_new(definitions, 1);
    *d = (definitions){
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
        g_array_new(false, false, sizeof(paste)), NULL};
    g_hash_table_insert(m->texts, (void *)text, d);
    g_autoptr(GArray) all = includes_definitions_in(set, n);
    for (guint i = 0; i < all->len; i++)
        add_definition(m, d, &ITEMS(all, token)[i]);
    return d;
}

/* A word can be pasted only if it begins or ends an argument, or the text of a macro. Comments
 * and continued lines are not told from that. */
static void list_pieces(makers *m, definitions *d, const char *text)
{
    d->pieces = g_hash_table_new(g_str_hash, g_str_equal);
    char before = ' ';
    for (size_t length = 0; *text; text += MAX(length, 1)) {
        length = strspn(text, NAME_CHARACTERS);
        if (length > 0 && (strchr("(,/\\", before) ||
                           strchr("(),/\\\r\n", text[length + strspn(text + length, " \t")])))
            g_hash_table_add(d->pieces, keep(m, text, length));
        before = g_ascii_isspace(*text) ? before : *text;
    }
}

static bool is_piece(makers *m, const include_set *set, const char *word)
{
    bool found = word[strspn(word, G_CSET_DIGITS)] == '\0';
    for (guint n = 0; n < set->files->len && !found; n++) {
        definitions *d = definitions_of(m, set, n, word);
        if (d && !d->pieces)
            list_pieces(m, d, includes_text(set, n));
        found = d && g_hash_table_contains(d->pieces, word);
    }
    return found;
}

/* Whether a name is made of several such words or numbers. */
static bool is_compound(makers *m, const include_set *set, const char *name)
{
    size_t length = strlen(name);
    g_autofree bool *ends_piece = g_new0(bool, length + 1);
    for (size_t first = 0; first < length; first++) {
        for (size_t end = first + 1;
             (first == 0 ? end < length : end <= length && ends_piece[first]); end++) {
            g_autofree char *piece = g_strndup(name + first, end - first);
            ends_piece[end] = ends_piece[end] || is_piece(m, set, piece);
        }
    }
    return ends_piece[length];
}

static void add_maker(GArray *found, GHashTable *ways, maker macro)
{
    if (GPOINTER_TO_UINT(g_hash_table_lookup(ways, macro.name)) > macro.way)
        return;
    g_hash_table_insert(ways, (char *)macro.name, GUINT_TO_POINTER(macro.way + 1));
    g_array_append_val(found, macro);
}

static void add_pasters(makers *m, const include_set *set, const char *name, GArray *found,
                        GHashTable *ways)
{
    int compound = -1;
    for (guint n = set->first_definer; n < set->files->len; n++) {
        const definitions *d = definitions_of(m, set, n, "##");
        for (guint i = 0; d && i < d->pastes->len; i++) {
            const paste *p = &ITEMS(d->pastes, paste)[i];
            bool fits_any = p->glob[strspn(p->glob, "*_")] == '\0';
            if (!g_pattern_match_simple(p->glob, name))
                continue;
            if (fits_any && compound < 0)
                compound = is_compound(m, set, name);
            if (!fits_any || compound)
                add_maker(found, ways, (maker){p->macro, MAKER_SPELLS});
        }
    }
}

GArray *makers_of(makers *m, const include_set *set, const char *name)
{
    GArray *found = g_array_new(false, false, sizeof(maker));
    g_autoptr(GHashTable) ways = g_hash_table_new(g_str_hash, g_str_equal);
    add_maker(found, ways, (maker){name, MAKER_CALLS});
    add_pasters(m, set, name, found, ways);
    for (guint i = 0; i < found->len; i++) {
        maker inner = ITEMS(found, maker)[i];
        for (guint n = set->first_definer; n < set->files->len; n++) {
            const definitions *d = definitions_of(m, set, n, inner.name);
            const GArray *all = d ? g_hash_table_lookup(d->holders, inner.name) : NULL;
            for (guint k = 0; all && k < all->len; k++) {
                maker outer = ITEMS(all, maker)[k];
                add_maker(found, ways, (maker){outer.name, i == 0 ? outer.way : inner.way});
            }
        }
    }
    return g_array_remove_index(found, 0);
}
