/* SPDX-License-Identifier: Apache-2.0 */
/* A function's worst case in a report: its three figures, the exceedance curve and the worst path.
 */
#pragma once

#include "host/analysis/wcet/wcet.h"
#include "host/report/html/page.h"

G_GNUC_WARN_UNUSED_RESULT bool wcet_section_add(page *p, wcet *w, GError **error);
