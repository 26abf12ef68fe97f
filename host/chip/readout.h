/* SPDX-License-Identifier: Apache-2.0 */
/* What the monitors reported after a run. */
#pragma once

#include "host/analysis/rules/verdict.h"
#include "host/chip/program.h"

/* Call it before the others. Fails with HOST_ERROR_INCOMPLETE if the report is cut or damaged. */
G_GNUC_WARN_UNUSED_RESULT bool readout_check(const chip_program *chip, GError **error);

/* `number` is a WIRE_CHIP_MONITOR register. The wide form joins it with the next. */
uint32_t readout_word(const chip_program *chip, size_t monitor, unsigned number);
uint64_t readout_wide(const chip_program *chip, size_t monitor, unsigned number);

uint32_t readout_bucket(const chip_program *chip, size_t monitor, unsigned bucket);

/* The least length in a bucket. */
uint64_t readout_bucket_floor(unsigned bucket);

/* Why the monitor's results are not to be trusted, or NULL. */
const char *readout_doubt(const chip_program *chip, size_t monitor);

/* Whether the report is sound, and shows the failure of a monitor that ends the capture. */
bool readout_stopped(const chip_program *chip);

/* Of a rule or a trigger. It has no count of failures, and the caller owns its reason. */
verdict readout_verdict(const chip_program *chip, size_t monitor);
