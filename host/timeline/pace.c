/* SPDX-License-Identifier: Apache-2.0 */
/* A compiler may store one half of a value, and only then divide to get the other. This runs each
 * straight piece of code on made-up registers, to find such accesses to neighbouring addresses. */
#include "host/timeline/pace.h"

#include "extract/machine.h"

/* On the slowest cores, which shift, multiply and divide a bit at a time. */
#define PLAIN_CYCLES 8U
#define SERIAL_CYCLES 48U
#define WIDEST_SCALAR_BYTES 8U
#define GLOBAL_POINTER 3U
#define SOME_STACK 0x5a5a0000U
#define STACK_REACH_BYTES 0x1000U

typedef struct {
    const timeline_setup *setup;
    machine *machine;
    GHashTable *times[2]; /* Of this run's loads and stores: `cycles` then, by address. */
    uint32_t cycles;
    uint32_t last_value; /* That was made up. */
    uint32_t global_pointer;
    bool has_locals;
    uint64_t longest_cycles;
} survey;

/* Makes up a value for each register that has none. They lie far apart. */
static void fill_registers(survey *s)
{
    for (uint32_t number = 1, value = 0; number < 32; number++)
        if (!machine_read(machine_state(s->machine), number, &value))
            machine_set(s->machine, number, true, s->last_value += 0x9e3779b0U);
}

static void start_run(survey *s)
{
    machine_forget(s->machine);
    machine_set(s->machine, MACHINE_STACK, true, SOME_STACK);
    machine_set(s->machine, GLOBAL_POINTER, s->global_pointer != 0, s->global_pointer);
    g_hash_table_remove_all(s->times[0]);
    g_hash_table_remove_all(s->times[1]);
    s->cycles = 0;
}

static bool may_be_watched(const survey *s, uint32_t address, bool stores)
{
    if (address - (SOME_STACK - STACK_REACH_BYTES) < 2 * STACK_REACH_BYTES)
        return s->has_locals;
    uint8_t byte = 0;
    bool through_pointer = !image_read_initial(s->setup->img, address, 1, &byte);
    for (guint i = 0; i < s->setup->objects->len; i++) {
        const object *o = s->setup->objects->pdata[i];
        if (o->field_count == 0 || (o->access & (stores ? OBJECT_WRITES : OBJECT_READS)) == 0)
            continue;
        if (through_pointer)
            return true;
        for (const object_piece *p = o->pieces; p < o->pieces + o->piece_count; p++)
            if (address - p->address < p->size_bytes)
                return true;
    }
    return false;
}

static void take_access(survey *s, const machine_step *step)
{
    uint32_t address = 0;
    uint32_t number = 0;
    if (!machine_operands(s->machine, step, &address, &number))
        return;
    GHashTable *times = s->times[step->stores];
    uint32_t reach_bytes = WIDEST_SCALAR_BYTES - MIN(step->access_bytes, WIDEST_SCALAR_BYTES);
    for (uint32_t at = address - reach_bytes; at != address + reach_bytes + 1; at++) {
        uint32_t then = GPOINTER_TO_UINT(g_hash_table_lookup(times, GUINT_TO_POINTER(at)));
        if (then != 0 && at != address && s->cycles - then > s->longest_cycles &&
            may_be_watched(s, address, step->stores) && may_be_watched(s, at, step->stores))
            s->longest_cycles = s->cycles - then;
    }
    g_hash_table_insert(times, GUINT_TO_POINTER(address), GUINT_TO_POINTER(s->cycles));
    if (!step->stores)
        machine_set(s->machine, number, false, 0);
}

static void take_range(survey *s, code_range range)
{
    start_run(s);
    for (const machine_step *step = machine_step_at(s->machine, range.first);
         step != NULL && step->address < range.end && step->next > step->address;
         step = machine_step_at(s->machine, step->next)) {
        fill_registers(s);
        s->cycles += machine_may_be_serial(step) ? SERIAL_CYCLES : PLAIN_CYCLES;
        if (step->access_bytes != 0)
            take_access(s, step);
        else if (code_transfer_at(s->setup->code, step->address) != NULL)
            start_run(s);
        else
            machine_run(s->machine, step);
    }
}

uint64_t pace_longest_gap_cycles(const timeline_setup *setup)
{
    if (!machine_can_follow(setup->img))
        return 0;
    g_autoptr(GHashTable) loads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL);
    survey s = {setup, machine_new(setup->img, setup->code), .times = {loads, stores}};
    if (!image_symbol(setup->img, "__global_pointer$", &s.global_pointer, NULL))
        s.global_pointer = 0;
    for (guint i = 0; i < setup->objects->len; i++)
        s.has_locals |= ((const object *)setup->objects->pdata[i])->kind == OBJECT_LOCAL;
    const code *c = setup->code;
    for (const code_function *f = c->functions; f < c->functions + c->function_count; f++)
        for (uint32_t i = 0; i < f->range_count; i++)
            take_range(&s, f->ranges[i]);
    machine_free(s.machine);
    return s.longest_cycles;
}
