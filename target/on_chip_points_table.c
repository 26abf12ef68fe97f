/* SPDX-License-Identifier: Apache-2.0 */
/* Room for the table that `bystander points -o` writes. */
#include "on_chip.h"

BYSTANDER_POINTS_TABLE = {0};
