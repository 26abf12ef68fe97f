/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers the objects that share a caveat. */
#include "host/cli/caveats.h"

#include "extract/selector.h"
#include "host/cli/cli.h"

#define MAX_NAMED 5

static void gather(const GPtrArray *objects, bool refusals, GPtrArray *all)
{
    for (guint i = 0; objects != NULL && i < objects->len; i++) {
        const object *o = objects->pdata[i];
        if (o->caveat != NULL && (refusals || !o->uncertain))
            g_ptr_array_add(all, objects->pdata[i]);
        gather(o->from, refusals, all);
        gather(o->to, refusals, all);
    }
}

void caveats_note(const GPtrArray *objects, bool refusals)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    gather(objects, refusals, all);
    for (guint i = 0; i < all->len; i++) {
        char *caveat = ((object *)all->pdata[i])->caveat;
        if (!g_hash_table_add(said, caveat))
            continue;
        g_autoptr(GString) names = g_string_new(NULL);
        guint count = 0;
        for (guint k = i; k < all->len; k++) {
            const object *o = all->pdata[k];
            if (g_str_equal(o->caveat, caveat) && count++ < MAX_NAMED)
                g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", o->name);
        }
        if (count > MAX_NAMED)
            g_string_append_printf(names, " and %u more", count - MAX_NAMED);
        cli_note("%s: %s", names->str, caveat);
    }
}

void caveats_note_link(const capture_link *link, const char *what)
{
    if (link->stream_bytes == 0)
        return;
    cli_note("the link's %s was %.1f%%: %" G_GUINT64_FORMAT " bytes at %u baud", what,
             100 * link->load, link->stream_bytes, link->baud);
    if (link->lost_records > 0)
        cli_note(
            "the link is too slow for this: watch fewer or rarer objects, raise the baud rate, "
            "or enlarge the observer's buffer if events come in bursts");
}
