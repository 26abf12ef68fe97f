/* SPDX-License-Identifier: Apache-2.0 */
/* The driver that sets the trace's points. The table holds the observer's own commands. */
#include "on_chip.h"

#define BIT(name) (1U << BYSTANDER_CHIP_FEED_##name)
#define MOST_MONITORS 32U
#define MOST_POLLS 100000U

enum {
    TABLE_COUNT,
    TABLE_LAYOUT,
    TABLE_ADDRESS,
    TABLE_SELECTOR_BYTES,
    TABLE_COMMANDS
};

static int is_ready(const volatile uint32_t *chip)
{
    uint32_t state = BIT(BUSY);
    for (uint32_t i = 0; i < MOST_POLLS && (state & BIT(BUSY)) != 0; i++)
        state = chip[BYSTANDER_CHIP_FEED];
    return state == BIT(WANTED);
}

bystander_chip_status bystander_points_load(uintptr_t base)
{
    const volatile uint32_t *table = bystander_points_table;
    volatile uint32_t *chip = (volatile uint32_t *)base; /* NOLINT(performance-no-int-to-ptr) */
    uint32_t count = table[TABLE_COUNT];
    if (count == 0)
        return BYSTANDER_CHIP_NO_TABLE;
    if (table[TABLE_LAYOUT] != BYSTANDER_CHIP_MAGIC)
        return BYSTANDER_CHIP_FOREIGN;
    if (table[TABLE_ADDRESS] != (uint32_t)(uintptr_t)table)
        return BYSTANDER_CHIP_MOVED;
    if (chip[BYSTANDER_CHIP_IDENTITY] - BYSTANDER_CHIP_MAGIC > MOST_MONITORS)
        return BYSTANDER_CHIP_ABSENT;

    for (uint32_t i = 0; i <= count; i++) {
        if (!is_ready(chip))
            return BYSTANDER_CHIP_UNWANTED;
        chip[BYSTANDER_CHIP_FEED] =
            i < count ? table[TABLE_COMMANDS + i / 4] >> 8 * (i % 4) & 0xFFU : BIT(DONE);
    }
    return BYSTANDER_CHIP_STARTED;
}
