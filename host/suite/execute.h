/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one boot, and stores its traces, samples and results in its sweep's folder. */
#pragma once

#include "host/platform/capture.h"
#include "host/results/folder.h"
#include "host/suite/firmware.h"
#include "host/suite/hooks.h"
#include "host/suite/schedule.h"

/* The file with a line of JSON for each of the boot's steps is the last to appear, so a boot is
 * done just when that is there, and it and the files that it names are undamaged. It reads them
 * all. */
bool execute_is_done(const folder *f, const boot *b);

/* A configuration whose firmware fails is a result like any other, and the target reboots at the
 * next. Fails only when a tool or the disk does, or when `h->cancel` fires. On a board, where boots
 * come one at a time, `busiest` keeps the run that loaded the link most, and the loss of all. */
G_GNUC_WARN_UNUSED_RESULT bool execute_boot(const boot *b, const firmware *fw, const folder *f,
                                            const hooks *h, bool stop_on_fail,
                                            capture_link *busiest, GError **error);
