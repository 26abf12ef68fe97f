/* SPDX-License-Identifier: Apache-2.0 */
/* Arrivals at source lines, inlined copies and raw code addresses. */
#pragma once

#include "host/timeline/stage.h"

extern const stage lines_stage;
