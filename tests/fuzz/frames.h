/* SPDX-License-Identifier: Apache-2.0 */
/* Makes streams whose frames pass their check. */
#pragma once

#include "host/timeline/recording.h"
#include "host/trace/record.h"

/* The records of a trace, as an array of record. The caller owns it. */
GArray *frames_decode(const recording *r);

/* Writes records in their longest forms, which depend on no filter. The caller owns the result. */
GByteArray *frames_encode(const GArray *records);

/* Puts the right check sum on each frame that lacks only that. */
void frames_mend(GByteArray *stream, const filter *f);
