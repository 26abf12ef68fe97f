/* SPDX-License-Identifier: Apache-2.0 */
/* The driver for the observer's bus slave. */
#include "on_chip.h"

#define BIT(name) (1U << BYSTANDER_CHIP_##name)
#define CLEAR_CYCLES BYSTANDER_CHIP_BUCKETS
#define MOST_MONITORS 32U
#define MOST_BUSY_CYCLES 0x20000U /* A full queue, with every monitor in each entry. */

enum {
    TABLE_COUNT,
    TABLE_LAYOUT,
    TABLE_ADDRESS,
    TABLE_MONITORS,
    TABLE_WRITES
};

static volatile uint32_t *words_at(uintptr_t address)
{
    return (volatile uint32_t *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Variables may have changed since reset. While priming, a read shows its probe the value. */
static void load(volatile uint32_t *chip, const volatile uint32_t *write, uint32_t count)
{
    uintptr_t variable = 0;
    for (uint32_t i = 0; i < count; i++, write += 2) {
        uint32_t index = write[0];
        uint32_t value = write[1];
        chip[index] = value;
        if (index == BYSTANDER_CHIP_ALARMING)
            chip[BYSTANDER_CHIP_INTERRUPTING] = value;
        if (index == BYSTANDER_CHIP_TASK)
            (void)*words_at(value & ~BIT(TASK_ADOPTS));
        if (index < BYSTANDER_CHIP_DATA || index >= BYSTANDER_CHIP_MONITOR)
            continue;
        if (index % 4 == BYSTANDER_CHIP_DATA_WORD)
            variable = (uintptr_t)value * 4;
        else if (index % 4 == BYSTANDER_CHIP_DATA_FLAGS && (value & BIT(DATA_COMPARES)) != 0)
            (void)*words_at(variable);
    }
}

bystander_chip_status bystander_chip_start(uintptr_t base)
{
    const volatile uint32_t *table = bystander_chip_table;
    volatile uint32_t *chip = words_at(base);
    if (table[TABLE_COUNT] == 0)
        return BYSTANDER_CHIP_NO_TABLE;
    if (table[TABLE_LAYOUT] != BYSTANDER_CHIP_MAGIC)
        return BYSTANDER_CHIP_FOREIGN;
    if (table[TABLE_ADDRESS] != (uint32_t)(uintptr_t)table)
        return BYSTANDER_CHIP_MOVED;
    uint32_t monitors = chip[BYSTANDER_CHIP_IDENTITY] - BYSTANDER_CHIP_MAGIC;
    if (monitors > MOST_MONITORS)
        return BYSTANDER_CHIP_ABSENT;
    if (monitors < table[TABLE_MONITORS])
        return BYSTANDER_CHIP_TOO_SMALL;

    chip[BYSTANDER_CHIP_CONTROL] = BIT(CONTROL_CLEAR);
    for (uint32_t i = 0; i <= CLEAR_CYCLES && chip[BYSTANDER_CHIP_CONTROL] != 0; i++)
        continue;
    chip[BYSTANDER_CHIP_CONTROL] = BIT(CONTROL_PRIME);
    load(chip, table + TABLE_WRITES, table[TABLE_COUNT]);
    return BYSTANDER_CHIP_STARTED;
}

uint32_t bystander_chip_acknowledge(uintptr_t base)
{
    uint32_t pending = words_at(base)[BYSTANDER_CHIP_PENDING];
    words_at(base)[BYSTANDER_CHIP_PENDING] = pending;
    return pending;
}

uint32_t bystander_chip_doubted(uintptr_t base)
{
    return words_at(base)[BYSTANDER_CHIP_DOUBTED];
}

void bystander_chip_stop(uintptr_t base)
{
    volatile uint32_t *control = &words_at(base)[BYSTANDER_CHIP_CONTROL];
    *control = 0;
    for (uint32_t i = 0; i < MOST_BUSY_CYCLES && (*control & BIT(CONTROL_BUSY)) != 0; i++)
        continue;
}

bystander_chip_statistics bystander_chip_read(uintptr_t base, uint32_t monitor)
{
    const volatile uint32_t *m =
        &words_at(base)[BYSTANDER_CHIP_MONITOR + BYSTANDER_CHIP_MONITOR_STRIDE * monitor];
    uint64_t high = m[BYSTANDER_CHIP_MONITOR_SUM + 1];
    return (bystander_chip_statistics){
        m[BYSTANDER_CHIP_MONITOR_COUNT], m[BYSTANDER_CHIP_MONITOR_LEAST],
        m[BYSTANDER_CHIP_MONITOR_MOST], high << 32 | m[BYSTANDER_CHIP_MONITOR_SUM]};
}

uint32_t bystander_chip_bucket(uintptr_t base, uint32_t monitor, uint32_t bucket)
{
    return words_at(base)[BYSTANDER_CHIP_HISTOGRAM + BYSTANDER_CHIP_BUCKETS * monitor + bucket];
}
