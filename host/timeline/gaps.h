/* SPDX-License-Identifier: Apache-2.0 */
/* What a trace seems to lack may only have fallen into one of its gaps. */
#pragma once

#include "host/timeline/timeline.h"

/* Whether records were lost or damaged. The start that a trigger leaves out does not count. */
static inline bool gaps_exist(const timeline_summary *summary)
{
    return summary->gaps > (summary->skipped_records > 0);
}
