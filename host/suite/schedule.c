/* SPDX-License-Identifier: Apache-2.0 */
/* Divides a sweep's configurations into builds and boots, by arithmetic alone. */
#include "host/suite/schedule.h"

enum {
    LEAST_AXIS_VALUES = 4
};

static uint64_t stride_of(const sweep *w, const parameter *p)
{
    uint64_t stride = 1;
    for (size_t i = w->parameters->len; w->parameters->pdata[--i] != p;)
        stride *= ((const parameter *)w->parameters->pdata[i])->count;
    return stride;
}

uint64_t schedule_index(const sweep *w, const parameter *p, uint64_t configuration)
{
    return p->count == 1 ? 0 : configuration / stride_of(w, p) % p->count;
}

const parameter *schedule_source(const sweep *w, const parameter *p)
{
    return p->follows_seed ? suite_sweep_find(w, "seed") : p;
}

json_t *schedule_axis(const sweep *w)
{
    for (size_t i = w->parameters->len; i-- > 0;) {
        const parameter *p = w->parameters->pdata[i];
        if (p->count >= LEAST_AXIS_VALUES && p->type != TYPE_STRING && p->role != ROLE_SEEDS)
            return json_pack("{ss sI sI}", "name", p->name, "count", (json_int_t)p->count, "stride",
                             (json_int_t)stride_of(w, p));
    }
    return NULL;
}

static const parameter *find_stepped(const sweep *w)
{
    for (size_t i = w->parameters->len; i-- > 0;) {
        const parameter *p = w->parameters->pdata[i];
        if (p->phase == PHASE_EXE && p->count > 1)
            return p;
    }
    return NULL;
}

static uint64_t passes_of(const parameter *stepped)
{
    return (stepped->count + SCHEDULE_MAX_STEPS - 1) / SCHEDULE_MAX_STEPS;
}

uint64_t schedule_boot_count(const sweep *w)
{
    const parameter *stepped = find_stepped(w);
    return stepped ? w->count / stepped->count * passes_of(stepped) : w->count;
}

static boot boot_of(const sweep *w, uint64_t configuration)
{
    boot b = {w, find_stepped(w), configuration, 1, 1};
    if (b.stepped) {
        uint64_t index = schedule_index(w, b.stepped, configuration);
        uint64_t step = index % SCHEDULE_MAX_STEPS;
        b.stride = stride_of(w, b.stepped);
        b.first -= step * b.stride;
        b.steps = MIN(SCHEDULE_MAX_STEPS, b.stepped->count - (index - step));
    }
    return b;
}

boot schedule_boot(const sweep *w, uint64_t number)
{
    const parameter *stepped = find_stepped(w);
    if (!stepped)
        return boot_of(w, number);
    uint64_t stride = stride_of(w, stepped), passes = passes_of(stepped);
    uint64_t inner = number % stride, pass = number / stride % passes;
    uint64_t outer = number / stride / passes;
    return boot_of(w, (outer * stepped->count + pass * SCHEDULE_MAX_STEPS) * stride + inner);
}

uint64_t schedule_build_count(const sweep *w)
{
    uint64_t count = 1;
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        count *= p->phase == PHASE_COMP ? p->count : 1;
    }
    return count;
}

uint64_t schedule_build(const sweep *w, uint64_t number)
{
    uint64_t configuration = 0;
    for (size_t i = w->parameters->len; i-- > 0;) {
        const parameter *p = w->parameters->pdata[i];
        if (p->phase == PHASE_COMP) {
            configuration += number % p->count * stride_of(w, p);
            number /= p->count;
        }
    }
    return configuration;
}

json_t *schedule_describe(const sweep *w, uint64_t configuration)
{
    json_t *values = json_object();
    for (size_t i = 0; i < w->parameters->len; i++) {
        const parameter *p = w->parameters->pdata[i];
        const parameter *source = schedule_source(w, p);
        if (p->role < ROLE_WATCH)
            json_object_set_new_nocheck(
                values, p->name, parameter_value(source, schedule_index(w, source, configuration)));
    }
    uint64_t number = w->first + configuration;
    return json_pack("{sI ss ss so}", "configuration", (json_int_t)number, "suite", w->suite_name,
                     "sweep", w->name, "parameters", values);
}

static bool varies(const suite *s, const parameter *p)
{
    json_auto_t *value = parameter_value(p, 0);
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const parameter *other = suite_sweep_find(s->sweeps->pdata[i], p->name);
        json_auto_t *other_value = other ? parameter_value(other, 0) : NULL;
        /* The names of the sweep and the variant already tell their code apart. */
        bool same = p->role >= ROLE_CODE || json_equal(value, other_value);
        if (!same || (other && (other->count > 1 || other->follows_seed)))
            return true;
    }
    return false;
}

json_t *schedule_columns(const suite *s)
{
    json_t *columns = json_object();
    for (size_t i = 0; i < s->sweeps->len; i++) {
        const sweep *w = s->sweeps->pdata[i];
        for (size_t j = 0; j < w->parameters->len; j++) {
            const parameter *p = w->parameters->pdata[j];
            if (p->line != 0 && p->role < ROLE_WATCH && !json_object_get(columns, p->name))
                json_object_set_new(columns, p->name, json_boolean(varies(s, p)));
        }
    }
    return columns;
}
