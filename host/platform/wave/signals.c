/* SPDX-License-Identifier: Apache-2.0 */
/* A waveform's signals. */
#include "host/platform/wave/signals.h"

#include "host/error.h"

static void signal_free(void *data)
{
    wave_signal *signal = data;
    g_free(signal->path);
    g_free(signal->stem);
    g_ptr_array_unref(signal->pieces);
    g_free(signal);
}

static wave_signal *signal_new(const vcd_variable *variable, char *path)
{
    wave_signal *signal = g_new(wave_signal, 1);
    *signal = (wave_signal){.scope = variable->scope,
                            .stem = g_ascii_strdown(variable->name, -1),
                            .pieces = g_ptr_array_new(),
                            .lowest_bit = UINT32_MAX};
    signal->path = path;
    char *stem = signal->stem;
    size_t length = strlen(stem);
    if (g_str_has_suffix(stem, "_i") || g_str_has_suffix(stem, "_o")) {
        signal->direction = stem[length - 1];
        stem[length - 2] = '\0';
    }
    return signal;
}

/* A leading "i_" may stand for "instruction", so it is a direction only beside an "o_". */
static void strip_leading_directions(const GPtrArray *scope)
{
    bool marked = false;
    for (guint i = 0; i < scope->len; i++) {
        const char *stem = ((const wave_signal *)scope->pdata[i])->stem;
        marked |= g_str_has_prefix(stem, "o_");
    }
    for (guint i = 0; i < scope->len; i++) {
        wave_signal *signal = scope->pdata[i];
        char *stem = signal->stem;
        if (signal->direction == 0 &&
            (g_str_has_prefix(stem, "o_") || g_str_has_prefix(stem, marked ? "i_" : "i_wb"))) {
            signal->direction = stem[0];
            memmove(stem, stem + 2, strlen(stem) - 1);
        }
    }
}

signals *signals_new(const vcd *v)
{
    signals *s = g_new(signals, 1);
    s->all = g_ptr_array_new_with_free_func(signal_free);
    s->slices = g_ptr_array_new_with_free_func(signal_free);
    s->by_scope =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    const vcd_variable *variables = vcd_variables(v, &count);
    for (size_t i = 0; i < count; i++) {
        const vcd_variable *at = &variables[i];
        g_autofree char *path = g_strconcat(at->scope, *at->scope ? "." : "", at->name, NULL);
        wave_signal *signal = g_hash_table_lookup(by_path, path);
        if (signal == NULL) {
            signal = signal_new(at, g_steal_pointer(&path));
            g_ptr_array_add(s->all, signal);
            g_hash_table_insert(by_path, signal->path, signal);
            if (!g_hash_table_contains(s->by_scope, at->scope))
                g_hash_table_insert(s->by_scope, (void *)at->scope, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(s->by_scope, at->scope), signal);
        }
        g_ptr_array_add(signal->pieces, (void *)at);
        signal->lowest_bit = MIN(signal->lowest_bit, at->lowest_bit);
        signal->end_bit = MAX(signal->end_bit, at->lowest_bit + at->bits);
    }
    g_autoptr(GList) scopes = g_hash_table_get_values(s->by_scope);
    for (const GList *scope = scopes; scope != NULL; scope = scope->next)
        strip_leading_directions(scope->data);
    return s;
}

void signals_free(signals *s)
{
    if (s == NULL)
        return;
    g_hash_table_unref(s->by_scope);
    g_ptr_array_unref(s->slices);
    g_ptr_array_unref(s->all);
    g_free(s);
}

bool signals_same(const wave_signal *a, const wave_signal *b)
{
    if (a == NULL || b == NULL)
        return a == b;
    return ((const vcd_variable *)a->pieces->pdata[0])->code ==
           ((const vcd_variable *)b->pieces->pdata[0])->code;
}

bool signals_path_ends(const char *path, const char *ending)
{
    ending += strspn(ending, "/");
    size_t length = strlen(ending);
    while (length > 0 && (ending[length - 1] == '/' || ending[length - 1] == '.'))
        length--;
    if (strlen(path) < length)
        return false;
    const char *tail = path + strlen(path) - length;
    for (size_t i = 0; i < length; i++)
        if (g_ascii_tolower(tail[i]) != (ending[i] == '/' ? '.' : g_ascii_tolower(ending[i])))
            return false;
    return tail == path || tail[-1] == '.';
}

char *signals_prefix(const wave_signal *signal, const char *names)
{
    size_t stem_bytes = strlen(signal->stem);
    for (size_t length = 0; *names != '\0'; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        if (length <= stem_bytes && memcmp(signal->stem + stem_bytes - length, names, length) == 0)
            return g_strndup(signal->stem, stem_bytes - length);
    }
    return NULL;
}

const wave_signal *signals_find(const signals *s, const char *scope, const char *prefix,
                                const char *names, char direction)
{
    const GPtrArray *here = g_hash_table_lookup(s->by_scope, scope);
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; here != NULL && *name != NULL; name++) {
        g_autofree char *stem = g_strconcat(prefix, *name, NULL);
        for (guint i = 0; i < here->len; i++) {
            const wave_signal *signal = here->pdata[i];
            if (strcmp(signal->stem, stem) == 0 && (!direction || signal->direction == direction))
                return signal;
        }
    }
    return NULL;
}

/* Returns NULL, with no error, if there is none. */
static const wave_signal *whole_at(const signals *s, const char *path, GError **error)
{
    const wave_signal *found = NULL;
    for (guint i = 0; i < s->all->len; i++)
        if (strcmp(((const wave_signal *)s->all->pdata[i])->path, path) == 0)
            return s->all->pdata[i];
    for (guint i = 0; i < s->all->len; i++) {
        const wave_signal *signal = s->all->pdata[i];
        if (!signals_path_ends(signal->path, path))
            continue;
        if (found != NULL && !signals_same(found, signal)) {
            g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                        "%s could be %s or %s: give more of its path", path, found->path,
                        signal->path);
            return NULL;
        }
        found = signal;
    }
    return found;
}

static const wave_signal *slice_of(const signals *s, const wave_signal *whole, const char *bits,
                                   GError **error)
{
    char *rest = NULL;
    guint64 left = g_ascii_strtoull(bits + 1, &rest, 10);
    guint64 right = *rest == ':' ? g_ascii_strtoull(rest + 1, NULL, 10) : left;
    guint64 low = MIN(left, right);
    guint64 high = MAX(left, right);
    bool exists = low >= whole->lowest_bit && high < whole->end_bit;
    const vcd_variable *first = whole->pieces->pdata[0];
    if (exists && first->ascends) {
        guint64 mirror = (guint64)whole->lowest_bit + whole->end_bit - 1;
        low = mirror - high;
        high = mirror - MIN(left, right);
    }
    if (!exists || high - whole->lowest_bit >= 32) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s has bits %u to %u, and %s is not among its 32 least significant",
                    whole->path, whole->lowest_bit, whole->end_bit - 1, bits);
        return NULL;
    }
    wave_signal *slice = g_new(wave_signal, 1);
    *slice = (wave_signal){g_strconcat(whole->path, bits, NULL),
                           whole->scope,
                           g_strdup(whole->stem),
                           whole->direction,
                           g_ptr_array_ref(whole->pieces),
                           (uint32_t)low,
                           (uint32_t)high + 1};
    g_ptr_array_add(s->slices, slice);
    return slice;
}

const wave_signal *signals_at(const signals *s, const char *path, GError **error)
{
    g_autoptr(GError) fault = NULL;
    const wave_signal *found = whole_at(s, path, &fault);
    if (found == NULL && fault == NULL && g_regex_match_simple("\\[\\d+(:\\d+)?]$", path, 0, 0)) {
        const char *bits = strrchr(path, '[');
        g_autofree char *name = g_strchomp(g_strndup(path, (size_t)(bits - path)));
        found = whole_at(s, name, &fault);
        if (found != NULL)
            return slice_of(s, found, bits, error);
    }
    if (fault != NULL)
        g_propagate_error(error, g_steal_pointer(&fault));
    else if (found == NULL)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "there is no signal %s", path);
    return found;
}
