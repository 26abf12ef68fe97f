/* SPDX-License-Identifier: Apache-2.0 */
/* C or C++ text as tokens, without comments and directives. Macros are not expanded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *text; /* A pragma's is what follows "loopbound". */
    size_t length;
    uint32_t line, column; /* From 1; columns count bytes. */
    guint partner;         /* Of an opening bracket: the one that closes it, or the last token. */
    guint opener;          /* Of a closing bracket. */
    bool pragma;
    bool ends_do; /* For the reader to set. */
} token;

/* The last token is empty. */
typedef struct {
    token *at;
    guint last;
} tokens;

/* The tokens point into `text`. With `pragmas`, each loopbound pragma is one too. */
tokens tokens_read(const char *text, bool pragmas);

/* Whether the image has code from any of the lines from `first` up to `end`. */
typedef bool (*tokens_has_code)(const void *context, uint32_t first, uint32_t end);

/* All arms of an #if are read as one text. But where each opens or closes the same brackets, that
 * would pair them wrongly, so this keeps only the arm that was compiled. */
tokens tokens_read_compiled(const char *text, tokens_has_code has_code, const void *context);

void tokens_clear(tokens *t);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tokens, tokens_clear)

/* The first token at or after a position. */
guint tokens_from(const tokens *t, uint32_t line, uint32_t column);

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
