/* SPDX-License-Identifier: Apache-2.0 */
/* The statistics that the chip kept, as tables. */
#include "host/report/chip_table.h"

#include "host/chip/probes.h"
#include "host/chip/readout.h"
#include "host/error.h"
#include "host/units.h"

static const table_column SUMMARY[] = {
    {.name = "name", .flags = TABLE_LEFT},
    {.name = "calls"},
    {.name = "unfinished", .flags = TABLE_UNLESS_ZERO},
    {.name = "min"},
    {.name = "mean"},
    {.name = "max"},
    {.name = "sum"},
    {.name = "max time", .flags = TABLE_ALIGNED_ONLY | TABLE_OPTIONAL},
};

static const table_column HISTOGRAM[] = {
    {.name = "name", .flags = TABLE_LEFT}, {.name = "from"}, {.name = "to"}, {.name = "count"}};

static void put_summary(table *t, const chip_program *chip, size_t i)
{
    uint32_t calls = readout_word(chip, i, WIRE_CHIP_MONITOR_TRIGGERS);
    uint32_t count = readout_word(chip, i, WIRE_CHIP_MONITOR_COUNT);
    uint64_t sum = readout_wide(chip, i, WIRE_CHIP_MONITOR_SUM);
    table_text(t, chip_monitor_at(chip, i)->name);
    table_unsigned(t, calls);
    table_unsigned(t, calls - count);
    if (count > 0) {
        table_unsigned(t, readout_word(chip, i, WIRE_CHIP_MONITOR_LEAST));
        table_mean(t, sum, count);
        table_unsigned(t, readout_word(chip, i, WIRE_CHIP_MONITOR_MOST));
    }
    for (int cell = 0; count == 0 && cell < 3; cell++)
        table_empty(t);
    table_unsigned(t, sum);
    g_autofree char *time = units_format_time(readout_word(chip, i, WIRE_CHIP_MONITOR_MOST),
                                              chip->probes->platform->clock_hz);
    table_text(t, count > 0 ? time : NULL);
    table_end_row(t);
}

static void put_buckets(table *t, const chip_program *chip, size_t i)
{
    for (unsigned bucket = 0; bucket < WIRE_CHIP_BUCKETS; bucket++) {
        if (readout_bucket(chip, i, bucket) == 0)
            continue;
        table_text(t, chip_monitor_at(chip, i)->name);
        table_unsigned(t, readout_bucket_floor(bucket));
        table_unsigned(t, readout_bucket_floor(bucket + 1) - 1);
        table_unsigned(t, readout_bucket(chip, i, bucket));
        table_end_row(t);
    }
}

bool chip_table_write(const chip_program *chip, bool histogram, FILE *out, table_format format,
                      GError **error)
{
    g_autoptr(table) t = histogram ? table_new(out, format, HISTOGRAM, G_N_ELEMENTS(HISTOGRAM))
                                   : table_new(out, format, SUMMARY, G_N_ELEMENTS(SUMMARY));
    g_autoptr(GString) refused = g_string_new(NULL);
    for (guint i = 0; i < chip->monitors->len; i++) {
        const chip_monitor *m = chip_monitor_at(chip, i);
        if (m->role != CHIP_ROLE_TALLY)
            continue;
        if (readout_doubt(chip, i) != NULL)
            g_string_append_printf(refused, "%s is refused: %s; ", m->name, readout_doubt(chip, i));
        else if (histogram)
            put_buckets(t, chip, i);
        else
            put_summary(t, chip, i);
    }
    if (!table_finish(t, error))
        return false;
    if (refused->len > 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE, "%sobserve without --on-chip",
                    refused->str);
    return refused->len == 0;
}
