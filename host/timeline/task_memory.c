/* SPDX-License-Identifier: Apache-2.0 */
/* What the kernel's task structures hold. */
#include "host/timeline/task_memory.h"

#define MAX_NAME_BYTES 64U

bool task_memory_read(task_memory *m, uint32_t task, kernel_member member, uint64_t *value)
{
    uint64_t bits = 0;
    for (uint32_t i = 0; i < member.size_bytes; i++) {
        uint32_t address =
            task + member.offset_bytes + (m->big_endian ? i : member.size_bytes - 1 - i);
        const shadow_word *word = shadow_at(m->shadow, address);
        if (!word->known[address % SHADOW_WORD_BYTES])
            return false;
        bits = bits << 8 | word->bytes[address % SHADOW_WORD_BYTES];
    }
    *value = bits;
    return member.size_bytes > 0;
}

bool task_memory_covers(const task_memory *m, uint32_t task)
{
    for (guint i = 0; i < m->kernel->places->len; i++) {
        const kernel_place *p = &g_array_index(m->kernel->places, kernel_place, i);
        if (p->kind <= KERNEL_POOL && task >= p->first && task <= p->last)
            return true;
    }
    return false;
}

/* A name that is pointed to counts only if the image holds it, or its writing was seen. */
static void append_own_name(task_memory *m, uint32_t task, GString *name)
{
    kernel_member member = m->kernel->task_name;
    uint64_t value = 0;
    if (m->kernel->name_form != KERNEL_NAME_ARRAY &&
        (member.size_bytes != sizeof(uint32_t) || !task_memory_read(m, task, member, &value)))
        return;
    if (m->kernel->name_form == KERNEL_NAME_PACKED) {
        for (int shift = 24; shift >= 0; shift -= 8)
            if (g_ascii_isgraph((char)(value >> shift)))
                g_string_append_c(name, (char)(value >> shift));
        return;
    }
    bool pointer = m->kernel->name_form == KERNEL_NAME_POINTER;
    uint32_t first = pointer ? (uint32_t)value : task + member.offset_bytes;
    for (uint32_t i = 0; first != 0 && i < (pointer ? MAX_NAME_BYTES : member.size_bytes); i++) {
        uint8_t constant = 0;
        if (!task_memory_read(m, first, (kernel_member){i, 1}, &value))
            value = pointer && image_read_initial(m->img, first + i, 1, &constant) ? constant : 0;
        if (value == 0)
            break;
        g_string_append_c(name, (char)value);
    }
}

char *task_memory_name(task_memory *m, uint32_t task, bool *nameless)
{
    GString *name = g_string_new(NULL);
    if (task_memory_covers(m, task))
        append_own_name(m, task, name);
    *nameless = name->len == 0;
    if (!*nameless)
        return g_string_free(name, FALSE);
    uint32_t offset_bytes = 0;
    const char *symbol = image_symbol_at(m->img, task, &offset_bytes);
    if (symbol == NULL)
        g_string_printf(name, "0x%08x", task);
    else if (offset_bytes == 0)
        g_string_assign(name, symbol);
    else
        g_string_printf(name, "%s+%u", symbol, offset_bytes);
    return g_string_free(name, FALSE);
}

bool task_memory_is_idle(const task_memory *m, const char *name)
{
    g_auto(GStrv) patterns = g_strsplit(m->kernel->idle, ",", -1);
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    for (char **pattern = patterns; *pattern != NULL; pattern++)
        if (g_pattern_match_simple(g_strstrip(*pattern), valid))
            return true;
    return false;
}

bool task_memory_read_priority(task_memory *m, uint32_t task, int32_t *priority)
{
    const kernel *k = m->kernel;
    uint64_t bits = 0;
    if (!task_memory_read(m, task, k->priority, &bits))
        return false;
    uint64_t sign = k->priority_signed ? 1ULL << (8 * k->priority.size_bytes - 1) : 0;
    int64_t value = (int64_t)((bits ^ sign) - sign) / ((int64_t)1 << k->priority_shift);
    *priority = (int32_t)CLAMP(value, -INT32_MAX, INT32_MAX);
    return true;
}
