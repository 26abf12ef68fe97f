/* SPDX-License-Identifier: Apache-2.0 */
/* A simulator's exit statuses, for err() and errx(). */
#pragma once

#include <err.h>

enum {
    FAIL_BAD_INPUT = 2,
    FAIL_TARGET = 3,
};
