/* SPDX-License-Identifier: Apache-2.0 */
/* Runs one boot, and stores its traces, samples and results in its sweep's folder. */
#pragma once

#include "host/results/folder.h"
#include "host/suite/firmware.h"
#include "host/suite/schedule.h"

#include <gio/gio.h>

/* The file with a line of JSON for each of the boot's steps. It is the last to appear, so a boot
 * is done just when it exists. The caller frees the path. */
char *execute_results_path(const folder *f, const boot *b);

/* A configuration whose firmware fails is a result like any other, and the target reboots at the
 * next. Fails only when a tool or the disk does, or with G_IO_ERROR_CANCELLED. */
G_GNUC_WARN_UNUSED_RESULT bool execute_boot(const boot *b, const firmware *fw, const platform *p,
                                            const folder *f, GCancellable *cancel, GError **error);
