/* SPDX-License-Identifier: Apache-2.0 */
/* The report of a result folder. */
#pragma once

#include "host/report/html/sweep_section.h"

/* Fills the page. Appends a line to `faults` if configurations lost events. */
G_GNUC_WARN_UNUSED_RESULT bool folder_report(page *p, const results *r,
                                             const sweep_section_options *options, GString *faults,
                                             GError **error);
