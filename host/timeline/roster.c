/* SPDX-License-Identifier: Apache-2.0 */
/* The tasks and interrupts of a run. */
#include "host/timeline/roster.h"

static void free_entry(void *entry)
{
    g_free(((roster_entry *)entry)->name);
    g_free(entry);
}

roster *roster_new(void)
{
    roster *r = g_new0(roster, 1);
    r->entries = g_ptr_array_new_with_free_func(free_entry);
    r->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    roster_enrol(r, "(main)", ROSTER_START, 0);
    return r;
}

void roster_free(roster *r)
{
    if (r == NULL)
        return;
    g_hash_table_unref(r->by_name);
    g_ptr_array_unref(r->entries);
    g_free(r);
}

uint16_t roster_find(const roster *r, const char *name)
{
    void *index = NULL;
    return g_hash_table_lookup_extended(r->by_name, name, NULL, &index)
               ? (uint16_t)GPOINTER_TO_UINT(index)
               : ROSTER_NONE;
}

bool roster_answers_to(const roster *r, size_t index, const char *name)
{
    const roster_entry *entry = roster_at(r, index);
    if (entry->namesake != index)
        return g_str_equal(name, entry->name) ||
               g_str_equal(name, roster_at(r, entry->namesake)->name);
    if (!g_str_has_prefix(name, entry->name))
        return false;
    const char *rest = name + strlen(entry->name);
    return *rest == '\0' || (g_str_equal(rest, "#1") && roster_find(r, name) == ROSTER_NONE);
}

static uint16_t enrol(roster *r, const char *name, roster_kind kind, uint32_t address,
                      bool nameless)
{
    g_autofree char *unique = g_strdup(name);
    for (unsigned n = 2; roster_find(r, unique) != ROSTER_NONE; n++) {
        uint16_t index = roster_find(r, unique);
        const roster_entry *other = roster_at(r, index);
        if (other->kind == kind && other->address == address && other->nameless == nameless)
            return index;
        g_free(unique);
        unique = g_strdup_printf("%s#%u", name, n);
    }
    if (r->entries->len >= ROSTER_NONE)
        return ROSTER_NONE;
    uint16_t first = nameless ? ROSTER_NONE : roster_find(r, name);
    roster_entry *entry = g_new(roster_entry, 1);
    *entry = (roster_entry){.name = g_steal_pointer(&unique),
                            .kind = kind,
                            .address = address,
                            .nameless = nameless,
                            .former = ROSTER_NONE,
                            .namesake = first != ROSTER_NONE ? first : (uint16_t)r->entries->len};
    g_hash_table_insert(r->by_name, entry->name, GUINT_TO_POINTER(r->entries->len));
    g_ptr_array_add(r->entries, entry);
    return (uint16_t)(r->entries->len - 1);
}

uint16_t roster_enrol(roster *r, const char *name, roster_kind kind, uint32_t address)
{
    return enrol(r, name, kind, address, false);
}

uint16_t roster_enrol_nameless(roster *r, const char *name, roster_kind kind, uint32_t address)
{
    return enrol(r, name, kind, address, true);
}

uint16_t roster_adopt_main(roster *r, const char *name, roster_kind kind, uint32_t address)
{
    roster_entry *entry = roster_at(r, ROSTER_MAIN);
    entry->kind = kind;
    entry->address = address;
    if (roster_find(r, name) == ROSTER_NONE) {
        g_hash_table_remove(r->by_name, entry->name);
        g_free(entry->name);
        entry->name = g_strdup(name);
        g_hash_table_insert(r->by_name, entry->name, GUINT_TO_POINTER(ROSTER_MAIN));
    }
    return ROSTER_MAIN;
}
