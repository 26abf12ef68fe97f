/* SPDX-License-Identifier: Apache-2.0 */
/* C or C++ text as tokens, without comments and directives. Macros are not expanded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *text; /* A pragma's is what follows "loopbound". */
    uint32_t length;
    uint32_t line, column; /* From 1; columns count bytes. */
    guint partner;         /* Of an opening bracket: the one that closes it, or the last token. */
    guint opener;          /* Of a closing bracket. */
    bool pragma : 1;
    bool unsure : 1;   /* What was compiled from here on may branch otherwise than the text. */
    bool optional : 1; /* It lies in an arm of an #if that may not have been compiled. */
    bool ends_do : 1;  /* For the reader to set, like those below. */
    bool claimed : 1;  /* The image has code, a mark or an inlined call from here. */
    bool inlines : 1;  /* It has such a call. */
    bool marked : 1;   /* It has a mark. */
} token;

#define TOKEN_OF(word) ((token){(word), .length = (uint32_t)strlen(word)})

/* The last token is empty. */
typedef struct {
    token *at;
    guint last;
    GArray *directives; /* Of token, each a whole one. */
} tokens;

/* The tokens point into `text`. With `pragmas`, each loopbound pragma is one too. */
tokens tokens_read(const char *text, bool pragmas);

/* Gives the directives, and no other token. */
tokens tokens_read_directives(const char *text);

/* What an image tells of the arms of an #if. */
typedef struct {
    /* Whether it has code or a declaration from any of the lines from `first` up to `end`. */
    bool (*has_code)(void *context, uint32_t first, uint32_t end);
    bool (*has_failed)(void *context, const token *directive);
    void *context;
} tokens_witness;

/* Keeps only the arm of an #if that was compiled, where its code shows that and the text was
 * compiled just `once`. Otherwise the arms are read as one text, and marked if that is unsure. */
tokens tokens_read_compiled(const char *text, bool once, tokens_witness witness);

void tokens_clear(tokens *t);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tokens, tokens_clear)

/* The first token at or after a position. */
guint tokens_from(const tokens *t, uint32_t line, uint32_t column);

/* For tables whose keys are tokens, by their text. */
guint tokens_hash(const void *key);
gboolean tokens_equal(const void *a, const void *b);

/* Whether a token is one of some words, which have a space between them. */
bool tokens_among(const token *t, const char *words);

static inline bool tokens_is(const tokens *t, guint i, const char *word)
{
    return i < t->last && t->at[i].length == strlen(word) &&
           memcmp(t->at[i].text, word, t->at[i].length) == 0;
}

static inline bool tokens_is_name(const tokens *t, guint i)
{
    return i < t->last && (g_ascii_isalpha(*t->at[i].text) || *t->at[i].text == '_');
}

/* The token after this one, or after the bracket that closes it. */
static inline guint tokens_past(const tokens *t, guint i)
{
    return i < t->last ? MIN(t->at[i].partner + 1, t->last) : t->last;
}
