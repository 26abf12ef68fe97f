/* SPDX-License-Identifier: Apache-2.0 */
/* Where one image's kernel keeps its tasks. */
#include "host/timeline/kernel.h"

#include "host/timeline/description.h"
#include "host/timeline/values.h"

#define POINTER_BYTES 4U
#define MAX_MEMBER_BYTES 256U

#define FIELD(name) {#name, offsetof(kernel, name)}
#define MEMBER(name) FIELD(name.offset_bytes), FIELD(name.size_bytes)
#define TEST(name) FIELD(name.mask), FIELD(name.first), FIELD(name.last)

typedef struct {
    const char *key;
    size_t offset;
} field;

static const field TEXTS[] = {FIELD(name), FIELD(idle), FIELD(no_jobs), FIELD(no_priority),
                              FIELD(no_mutex)};
static const field NUMBERS[] = {
    FIELD(current),        FIELD(adopts_main),   MEMBER(task_name),     MEMBER(priority),
    MEMBER(state),         MEMBER(created),      FIELD(name_form),      FIELD(priority_signed),
    FIELD(priority_shift), FIELD(low_is_urgent), FIELD(created_target), TEST(ready),
    TEST(unsettled),       TEST(mutex),
};

kernel *kernel_new(void)
{
    kernel *k = g_new0(kernel, 1);
    k->places = g_array_new(FALSE, FALSE, sizeof(kernel_place));
    return k;
}

kernel *kernel_copy(const kernel *k)
{
    g_autoptr(json_t) value = kernel_to_json(k);
    return kernel_from_json(value);
}

void kernel_free(kernel *k)
{
    if (k == NULL)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++)
        g_free(G_STRUCT_MEMBER(char *, k, TEXTS[i].offset));
    g_array_unref(k->places);
    g_free(k);
}

bool kernel_drop(kernel *k, kernel_place_kind kind, const char *reason)
{
    guint count = k->places->len;
    for (guint i = count; i > 0; i--)
        if (g_array_index(k->places, kernel_place, i - 1).kind == kind)
            g_array_remove_index(k->places, i - 1);
    if (k->places->len == count)
        return false;
    g_free(k->no_jobs);
    g_free(k->no_priority);
    k->no_jobs = g_strdup(reason);
    k->no_priority = g_strdup(reason);
    return true;
}

json_t *kernel_to_json(const kernel *k)
{
    json_t *places = json_array();
    for (guint i = 0; i < k->places->len; i++) {
        const kernel_place *p = &g_array_index(k->places, kernel_place, i);
        json_array_append_new(places, description_of_triple(p->kind, p->first, p->last));
    }
    json_t *value = json_pack("{so}", "places", places);
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++) {
        const char *text = G_STRUCT_MEMBER(char *, k, TEXTS[i].offset);
        if (text != NULL)
            json_object_set_new(value, TEXTS[i].key, description_of_text(text));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        json_object_set_new(value, NUMBERS[i].key,
                            json_integer(G_STRUCT_MEMBER(uint32_t, k, NUMBERS[i].offset)));
    return value;
}

kernel *kernel_from_json(json_t *value)
{
    g_autoptr(kernel) k = kernel_new();
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++)
        G_STRUCT_MEMBER(char *, k, TEXTS[i].offset) =
            g_strdup(json_string_value(json_object_get(value, TEXTS[i].key)));
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        G_STRUCT_MEMBER(uint32_t, k, NUMBERS[i].offset) =
            (uint32_t)json_integer_value(json_object_get(value, NUMBERS[i].key));
    json_t *places = json_object_get(value, "places");
    for (size_t i = 0; i < json_array_size(places); i++) {
        kernel_place p;
        if (!description_to_triple(json_array_get(places, i), &p.kind, &p.first, &p.last))
            return NULL;
        g_array_append_val(k->places, p);
    }
    bool sound = k->name != NULL && k->idle != NULL && k->no_jobs != NULL &&
                 k->no_priority != NULL && k->task_name.size_bytes <= MAX_MEMBER_BYTES &&
                 k->priority.size_bytes <= sizeof(uint64_t) && k->priority_shift < 32 &&
                 k->state.size_bytes <= POINTER_BYTES && k->created.size_bytes <= POINTER_BYTES;
    return sound ? g_steal_pointer(&k) : NULL;
}

static bool need_task(const kernel *k, needs *n, uint32_t address, GError **error)
{
    const kernel_member *members[] = {&k->task_name, &k->priority, &k->state, &k->created};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        uint32_t first = address + members[i]->offset_bytes;
        if (members[i]->size_bytes > 0 &&
            !needs_data(n, k->name, first, first + members[i]->size_bytes - 1, FILTER_WRITE, error))
            return false;
    }
    return true;
}

static bool plan(const timeline_setup *setup, needs *n, GError **error)
{
    if (setup->claim_address != 0 &&
        !needs_data(n, "the interrupt controller", setup->claim_address, setup->claim_address,
                    FILTER_READ, error))
        return false;
    if (setup->wants_interrupts)
        needs_traps(n, "--tasks");
    const kernel *k = setup->kernel;
    if (k == NULL)
        return true;
    needs_traps(n, k->name);
    bool met =
        needs_data(n, k->name, k->current, k->current + POINTER_BYTES - 1, FILTER_WRITE, error) &&
        values_plan_waits(setup, k->name, n, error);
    for (guint i = 0; i < k->places->len && met; i++) {
        const kernel_place *p = &g_array_index(k->places, kernel_place, i);
        if (p->kind == KERNEL_TASK)
            met = need_task(k, n, p->first, error);
        else if (p->kind == KERNEL_POOL)
            met = needs_data(n, k->name, p->first, p->last, FILTER_WRITE, error);
        else
            needs_code(n, k->name, p->first,
                       p->kind == KERNEL_MUTEX_EXIT ? FILTER_FROM : FILTER_TO);
    }
    return met;
}

const stage kernel_stage = {.plan = plan};
