/* SPDX-License-Identifier: Apache-2.0 */
/* The target's memory, in pages that are made when first used. */
#include "host/timeline/shadow.h"

#define PAGE_BYTES SHADOW_PAGE_BYTES
#define PAGE_WORDS (PAGE_BYTES / SHADOW_WORD_BYTES)

shadow *shadow_new(const image *img)
{
    shadow *s = g_new0(shadow, 1);
    s->img = img;
    s->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return s;
}

void shadow_free(shadow *s)
{
    if (s == NULL)
        return;
    g_hash_table_unref(s->pages);
    g_free(s);
}

static shadow_word *new_page(const image *img, uint32_t first)
{
    shadow_word *page = g_new0(shadow_word, PAGE_WORDS);
    uint8_t bytes[PAGE_BYTES] = {0};
    bool whole = img != NULL && image_read_initial(img, first, PAGE_BYTES, bytes);
    for (uint32_t i = 0; i < PAGE_BYTES && img != NULL; i++) {
        shadow_word *word = &page[i / SHADOW_WORD_BYTES];
        word->known[i % SHADOW_WORD_BYTES] =
            whole || image_read_initial(img, first + i, 1, &bytes[i]);
        word->bytes[i % SHADOW_WORD_BYTES] = bytes[i];
    }
    return page;
}

void shadow_recall(shadow *s, uint32_t address)
{
    uint32_t number = address / PAGE_BYTES;
    shadow_word *page = g_hash_table_lookup(s->pages, GUINT_TO_POINTER(number));
    if (page == NULL) {
        page = new_page(s->img, number * PAGE_BYTES);
        g_hash_table_insert(s->pages, GUINT_TO_POINTER(number), page);
    }
    s->recent[number % SHADOW_RECENT_PAGES].last = address | (PAGE_BYTES - 1);
    s->recent[number % SHADOW_RECENT_PAGES].words = page;
}

void shadow_forget(shadow *s)
{
    g_hash_table_remove_all(s->pages);
    memset(s->recent, 0, sizeof s->recent);
    s->img = NULL;
}
