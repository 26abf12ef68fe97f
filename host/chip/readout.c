/* SPDX-License-Identifier: Apache-2.0 */
/* What the monitors reported after a run. */
#include "host/chip/readout.h"

#include "host/chip/probes.h"
#include "host/error.h"

#include <string.h>

#define BUCKETS_AN_OCTAVE 8

static uint32_t word_at(const chip_program *chip, size_t index)
{
    uint32_t word = 0;
    memcpy(&word, chip->report->data + sizeof word * index, sizeof word);
    return GUINT32_FROM_LE(word);
}

bool readout_check(const chip_program *chip, GError **error)
{
    g_autoptr(GByteArray) commands = g_byte_array_new();
    if (chip->report->len == chip_commands(chip, commands)) {
        size_t count = chip->report->len / sizeof(uint32_t) - 1;
        uint32_t check = UINT32_MAX;
        for (size_t i = 0; i < count; i++)
            check = (check << 1 | check >> 31) + word_at(chip, i);
        bool sound = check == word_at(chip, count);
        for (guint i = 0; i < chip->monitors->len; i++)
            sound = sound &&
                    readout_word(chip, i, WIRE_CHIP_MONITOR_MODE) == chip_monitor_at(chip, i)->mode;
        if (sound)
            return true;
    }
    g_set_error(error, HOST_ERROR, HOST_ERROR_INCOMPLETE,
                "the monitors' report is missing or damaged, or the firmware has set them anew");
    return false;
}

uint32_t readout_word(const chip_program *chip, size_t monitor, unsigned number)
{
    return word_at(chip, WIRE_CHIP_MONITOR_STRIDE * monitor + number);
}

uint64_t readout_wide(const chip_program *chip, size_t monitor, unsigned number)
{
    return (uint64_t)readout_word(chip, monitor, number + 1) << 32 |
           readout_word(chip, monitor, number);
}

uint32_t readout_bucket(const chip_program *chip, size_t monitor, unsigned bucket)
{
    return word_at(chip, (size_t)WIRE_CHIP_MONITOR_STRIDE * chip->monitors->len +
                             WIRE_CHIP_BUCKETS * monitor + bucket);
}

uint64_t readout_bucket_floor(unsigned bucket)
{
    if (bucket < BUCKETS_AN_OCTAVE)
        return bucket;
    return (uint64_t)(BUCKETS_AN_OCTAVE + bucket % BUCKETS_AN_OCTAVE)
           << (bucket / BUCKETS_AN_OCTAVE - 1);
}

const char *readout_doubt(const chip_program *chip, size_t monitor)
{
    uint32_t state = readout_word(chip, monitor, WIRE_CHIP_MONITOR_STATE);
    if (state & CHIP_BIT(STATE_ASTRAY))
        return "the chip lost track of calls, at a longjmp, deep nesting, or a task that it could "
               "not follow";
    if (state & CHIP_BIT(STATE_TORN))
        return "the firmware accessed only a part of its variable";
    if (state & CHIP_BIT(STATE_CROWDED))
        return "more of it were open at once than the chip can time";
    if (state & CHIP_BIT(STATE_SHARED))
        return "two tasks were in it at once, and the first left first";
    if (state & CHIP_BIT(STATE_SWAMPED))
        return "starts and ends came faster than the chip can tally them";
    if (state & CHIP_BIT(STATE_UNTIMED))
        return "the chip could not tell when, or in what order, its events came";
    if (readout_word(chip, monitor, WIRE_CHIP_MONITOR_TRIGGERS) == UINT32_MAX ||
        readout_word(chip, monitor, WIRE_CHIP_MONITOR_MOST) == UINT32_MAX)
        return "a count or a time outgrew the chip's 32 bits";
    return NULL;
}

bool readout_stopped(const chip_program *chip)
{
    uint32_t stopping = readout_check(chip, NULL) ? chip_stopping_set(chip) : 0;
    for (guint i = 0; i < chip->monitors->len; i++)
        if ((stopping >> i & 1) != 0 &&
            (readout_word(chip, i, WIRE_CHIP_MONITOR_STATE) & CHIP_BIT(STATE_FAILED)) != 0)
            return true;
    return false;
}

static uint64_t failure_cycle(const chip_program *chip, size_t monitor, uint32_t state)
{
    uint64_t cycle = readout_wide(chip, monitor, WIRE_CHIP_MONITOR_CYCLE);
    cycle += ((state >> WIRE_CHIP_STATE_CYCLE) - cycle) % (1U << WIRE_CHIP_STAMP_BITS);
    if (chip_monitor_at(chip, monitor)->mode & CHIP_BIT(MODE_PATIENT))
        cycle -= WIRE_CHIP_PATIENCE;
    return platform_first_cycle(chip->probes->platform) + cycle;
}

verdict readout_verdict(const chip_program *chip, size_t monitor)
{
    const chip_monitor *m = chip_monitor_at(chip, monitor);
    uint32_t state = readout_word(chip, monitor, WIRE_CHIP_MONITOR_STATE);
    bool open = (state & CHIP_BIT(STATE_WAITING)) != 0;
    verdict v = {.rule = m->rule,
                 .triggers = readout_word(chip, monitor, WIRE_CHIP_MONITOR_TRIGGERS)};
    if (m->rule != NULL && m->rule->form == RULE_PERIOD) {
        v.triggers -= open; /* The time after the last event is no period yet. */
        open = false;
    }
    if ((m->mode >> 8 & 0xFF) == 0)
        v.triggers++; /* `never` is put to the test at the start too. */

    const char *reason = readout_doubt(chip, monitor);
    if (state & CHIP_BIT(STATE_FAILED)) {
        v.kind = VERDICT_FAIL;
        v.cycle = failure_cycle(chip, monitor, state);
        reason = m->mode & CHIP_BIT(MODE_TIMED) ? "too early" : "it does not hold";
        reason = state & CHIP_BIT(STATE_LATE) ? "too late" : reason;
    } else if (reason != NULL || open) {
        v.kind = VERDICT_INCONCLUSIVE;
        reason = reason != NULL ? reason : "the run ended with an obligation open";
    } else {
        v.kind = v.triggers > 0 ? VERDICT_PASS : VERDICT_VACUOUS;
    }
    v.reason = g_strdup(reason);
    return v;
}
