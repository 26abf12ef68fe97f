/* SPDX-License-Identifier: Apache-2.0 */
/* A compiled program, as register writes and as the link's commands. */
#include "host/chip/probes.h"
#include "host/timeline/profile.h"
#include "host/trace/observer.h"

static void clear_monitor(void *monitor)
{
    g_free(((chip_monitor *)monitor)->name);
}

chip_program *chip_program_new(image *img, const platform *p, const char *kernel_choice,
                               GError **error)
{
    const code *c = image_check_code(img, error) ? code_of(img, error) : NULL;
    kernel *found = NULL;
    if (c == NULL || !profile_resolve(img, kernel_choice, &found, error))
        return NULL;
    chip_program *chip = g_new0(chip_program, 1);
    chip->img = img;
    chip->probes = g_new(chip_probes, 1);
    *chip->probes = (chip_probes){img,
                                  p,
                                  c,
                                  found,
                                  g_strcmp0(kernel_choice, PROFILE_NONE) == 0,
                                  g_array_new(FALSE, FALSE, sizeof(chip_code_probe)),
                                  g_array_new(FALSE, FALSE, sizeof(chip_data_probe)),
                                  g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    chip->monitors = g_array_new(FALSE, FALSE, sizeof(chip_monitor));
    g_array_set_clear_func(chip->monitors, clear_monitor);
    chip->report = g_byte_array_new();
    return chip;
}

void chip_program_free(chip_program *chip)
{
    if (chip == NULL)
        return;
    g_array_unref(chip->probes->code_probes);
    g_array_unref(chip->probes->data_probes);
    g_ptr_array_unref(chip->probes->lines);
    kernel_free(chip->probes->kernel);
    g_free(chip->probes);
    g_array_unref(chip->monitors);
    g_byte_array_unref(chip->report);
    g_free(chip);
}

bool chip_check_size(const chip_program *chip, uint32_t monitors, GError **error)
{
    if (monitors == 0)
        return chip_refuse(error, "this observer has no monitors: build it with MONITORS above 0");
    for (guint i = 0; i < chip->monitors->len; i++)
        if (chip_monitor_at(chip, i)->monitors_needed > monitors)
            return chip_refuse(error,
                               "%s does not fit on the chip: with what precedes it, it needs "
                               "MONITORS = %u, and the observer has %u",
                               chip_monitor_at(chip, i)->name,
                               chip_monitor_at(chip, i)->monitors_needed, monitors);
    return true;
}

uint32_t chip_set_of(const chip_program *chip, chip_role role)
{
    uint32_t set = 0;
    for (guint i = 0; i < chip->monitors->len; i++)
        set |= chip_monitor_at(chip, i)->role == role ? 1U << i : 0;
    return set;
}

uint32_t chip_stopping_set(const chip_program *chip)
{
    return chip_set_of(chip, CHIP_ROLE_STOP) |
           (chip->stop_on_fail ? chip_set_of(chip, CHIP_ROLE_RULE) : 0);
}

static void put(GArray *writes, uint32_t index, uint32_t value)
{
    chip_write w = {index, value};
    g_array_append_val(writes, w);
}

GArray *chip_writes(const chip_program *chip)
{
    const chip_probes *p = chip->probes;
    GArray *writes = g_array_new(FALSE, FALSE, sizeof(chip_write));
    for (guint i = 0; i < p->code_probes->len; i++) {
        const chip_code_probe *probe = &g_array_index(p->code_probes, chip_code_probe, i);
        put(writes, probe->index,
            probe->address / 2 / WIRE_CHIP_CODE_SLOTS << WIRE_CHIP_CODE_TAG | probe->flags);
        for (uint32_t side = 0; side < G_N_ELEMENTS(probe->raises); side++)
            if (probe->raises[side] != 0)
                put(writes, probe->index + WIRE_CHIP_CODE_SLOTS * (1 + side), probe->raises[side]);
    }
    if (p->kernel != NULL && p->code_probes->len > 0)
        put(writes, WIRE_CHIP_TASK,
            p->kernel->current | (p->kernel->adopts_main ? CHIP_BIT(TASK_ADOPTS) : 0));
    for (guint i = 0; i < 4 * p->data_probes->len; i++)
        put(writes, WIRE_CHIP_DATA + i,
            g_array_index(p->data_probes, chip_data_probe, i / 4).registers[i % 4]);
    for (guint i = 0; i < chip->monitors->len; i++) {
        const chip_monitor *m = chip_monitor_at(chip, i);
        uint32_t base = WIRE_CHIP_MONITOR + WIRE_CHIP_MONITOR_STRIDE * i;
        put(writes, base + WIRE_CHIP_MONITOR_MODE, m->mode);
        put(writes, base + WIRE_CHIP_MONITOR_LOW, m->low_age);
        put(writes, base + WIRE_CHIP_MONITOR_HIGH, m->high_age);
    }
    put(writes, WIRE_CHIP_ALARMING, chip_set_of(chip, CHIP_ROLE_RULE));
    put(writes, WIRE_CHIP_STARTING, chip_set_of(chip, CHIP_ROLE_START));
    put(writes, WIRE_CHIP_STOPPING, chip_stopping_set(chip));
    put(writes, WIRE_CHIP_CONTROL,
        CHIP_BIT(CONTROL_RUN) |
            (p->platform->tap == FILTER_TAP_RETIRE ? CHIP_BIT(CONTROL_RETIRE) : 0));
    return writes;
}

static void send(GByteArray *commands, chip_write w)
{
    observer_set(commands, WIRE_REGISTER_CHIP_INDEX, w.index);
    observer_set(commands, WIRE_REGISTER_CHIP_DATA, w.value);
}

size_t chip_commands(const chip_program *chip, GByteArray *commands)
{
    g_autoptr(GArray) writes = chip_writes(chip);
    send(commands, (chip_write){WIRE_CHIP_CONTROL, CHIP_BIT(CONTROL_CLEAR)});
    for (guint i = 0; i < writes->len; i++)
        send(commands, g_array_index(writes, chip_write, i));
    observer_set(commands, WIRE_REGISTER_SIEVE,
                 (chip_set_of(chip, CHIP_ROLE_START) != 0 ? 1U << WIRE_SIEVE_WAIT : 0) |
                     (chip->mute ? 1U << WIRE_SIEVE_MUTE : 0) |
                     chip->last_records << WIRE_SIEVE_KEEP);
    uint32_t registers = WIRE_CHIP_MONITOR_STRIDE * chip->monitors->len;
    uint32_t buckets = WIRE_CHIP_BUCKETS * g_bit_storage(chip_set_of(chip, CHIP_ROLE_TALLY));
    buckets = chip_set_of(chip, CHIP_ROLE_TALLY) != 0 ? buckets : 0;
    observer_set(commands, WIRE_REGISTER_CHIP_REPORT, buckets << 16 | registers);
    return sizeof(uint32_t) * ((size_t)registers + buckets + 1);
}
