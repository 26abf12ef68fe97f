# SPDX-License-Identifier: Apache-2.0
# Turns a trace of allocations into the rows of a C array, in requests.h.
{
    sub(/#.*/, "")
    for (i = 1; i <= NF; i++) {
        split(substr($i, 2), part, ":")
        printf "{%d, %d},\n", part[1], $i ~ /^\+/ ? part[2] : 0 >"requests.h"
    }
}
