/* SPDX-License-Identifier: Apache-2.0 */
/* The statistics that the chip kept, as tables. */
#pragma once

#include "host/chip/program.h"
#include "host/report/table.h"

/* A row for each tally, or with `histogram` for each bucket that is not empty. A tally that the
 * chip gave up on has no row, and fails the call with HOST_ERROR_INCOMPLETE. */
G_GNUC_WARN_UNUSED_RESULT bool chip_table_write(const chip_program *chip, bool histogram, FILE *out,
                                                table_format format, GError **error);
