/* SPDX-License-Identifier: Apache-2.0 */
/* The parameters that a sweep varies. */
#include "host/report/html/space.h"

#include <math.h>

static void free_value(void *value)
{
    json_decref(value);
}

static void free_dimension(void *place)
{
    dimension *d = place;
    g_free(d->name);
    g_ptr_array_unref(d->values);
    g_free(d);
}

space *space_new(void)
{
    space *s = g_new0(space, 1);
    s->dimensions = g_ptr_array_new_with_free_func(free_dimension);
    return s;
}

void space_free(space *s)
{
    if (!s)
        return;
    g_ptr_array_unref(s->dimensions);
    json_decref(s->first_parameters);
    g_free(s);
}

static dimension *space_find(const space *s, const char *name)
{
    for (guint i = 0; i < s->dimensions->len; i++)
        if (g_str_equal(((dimension *)s->dimensions->pdata[i])->name, name))
            return s->dimensions->pdata[i];
    return NULL;
}

static guint index_of(const dimension *d, const json_t *value)
{
    guint i = 0;
    while (i < d->values->len && !json_equal(d->values->pdata[i], value))
        i++;
    return i;
}

void space_learn(space *s, const json_t *configuration, json_t *entry)
{
    json_t *parameters = json_object_get(configuration, "parameters"), *value = NULL;
    if (entry != s->entry) {
        json_decref(s->first_parameters);
        s->first_parameters = json_incref(parameters);
        s->entry = entry;
    }
    const char *name = NULL;
    json_object_foreach(parameters, name, value)
    {
        dimension *d = space_find(s, name);
        if (!d) {
            d = g_new(dimension, 1);
            *d = (dimension){.name = g_strdup(name),
                             .values = g_ptr_array_new_with_free_func(free_value),
                             .numeric = true,
                             .low = INFINITY,
                             .high = -INFINITY,
                             .is_seed = true,
                             .varies = g_str_equal(name, SPACE_VARIANT) ||
                                       g_str_equal(name, "size") || g_str_equal(name, "platform")};
            g_ptr_array_add(s->dimensions, d);
        }
        d->varies = d->varies || !json_equal(value, json_object_get(s->first_parameters, name));
        d->is_seed = d->is_seed && json_equal(value, json_object_get(parameters, "seed"));
        d->numeric = d->numeric && json_is_number(value);
        d->low = fmin(d->low, json_number_value(value));
        d->high = fmax(d->high, json_number_value(value));
        if (d->overflowed || index_of(d, value) < d->values->len)
            continue;
        d->overflowed = d->values->len == SPACE_MOST_VALUES;
        if (!d->overflowed)
            g_ptr_array_add(d->values, json_incref(value));
    }
}

static int lower(const void *a, const void *b)
{
    double x = json_number_value(*(json_t *const *)a), y = json_number_value(*(json_t *const *)b);
    return (x > y) - (x < y);
}

static int richer(const void *a, const void *b)
{
    const dimension *x = *(dimension *const *)a, *y = *(dimension *const *)b;
    return x->numeric != y->numeric ? y->numeric - x->numeric
                                    : (int)y->values->len - (int)x->values->len;
}

void space_finish(space *s)
{
    bool only_seeds = true;
    for (guint i = 0; i < s->dimensions->len; i++) {
        dimension *d = s->dimensions->pdata[i];
        d->varies = d->varies && d->values->len > 1;
        only_seeds = only_seeds && (d->is_seed || !d->varies);
    }
    for (guint i = s->dimensions->len; i-- > 0;) {
        dimension *d = s->dimensions->pdata[i];
        if (!d->varies || (d->is_seed && !(only_seeds && g_str_equal(d->name, "seed"))))
            g_ptr_array_remove_index(s->dimensions, i);
        else if (d->numeric)
            g_ptr_array_sort(d->values, lower);
    }
    g_ptr_array_sort(s->dimensions, richer);
    static const char *const compared[] = {SPACE_VARIANT, "code", "sources", "flags"};
    for (size_t i = 0; i < G_N_ELEMENTS(compared) && !s->variant; i++)
        s->variant = space_find(s, compared[i]);
}

int space_bin(const dimension *d, const json_t *parameters, unsigned bins)
{
    const json_t *value = json_object_get(parameters, d->name);
    if (!value)
        return -1;
    double bin = d->overflowed && d->numeric
                     ? (json_number_value(value) - d->low) / (d->high - d->low) * bins
                     : (double)index_of(d, value) * bins / d->values->len;
    return (int)fmin(fmax(bin, 0), bins - 1);
}

char *space_value_text(const json_t *value)
{
    return json_is_string(value) ? g_strdup(json_string_value(value))
           : json_is_integer(value)
               ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
               : g_strdup_printf("%.15g", json_number_value(value));
}

char *space_bin_text(const dimension *d, unsigned bin, unsigned bins)
{
    double step = (d->high - d->low) / bins;
    if (d->overflowed && d->numeric)
        return g_strdup_printf("%.6g..%.6g", d->low + bin * step, d->low + (bin + 1) * step);
    unsigned count = d->values->len;
    unsigned first = (bin * count + bins - 1) / bins,
             last = ((bin + 1) * count + bins - 1) / bins - 1;
    g_autofree char *from = space_value_text(d->values->pdata[first]),
                    *to = space_value_text(d->values->pdata[last]);
    bool open = d->overflowed && bin == bins - 1;
    return first == last && !open ? g_steal_pointer(&from)
                                  : g_strdup_printf("%s..%s", from, open ? "" : to);
}

bool space_is_geometric(const dimension *d)
{
    if (!d->numeric || d->overflowed || d->low <= 0 || d->values->len < 3 || d->high < 8 * d->low)
        return false;
    double middle = json_number_value(d->values->pdata[(d->values->len - 1) / 2]);
    return middle - d->low < (d->high - d->low) / 4;
}
