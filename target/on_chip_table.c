/* SPDX-License-Identifier: Apache-2.0 */
/* Room for the table that `bystander embed` writes. */
#include "on_chip.h"

BYSTANDER_CHIP_TABLE = {0};
