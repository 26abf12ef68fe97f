/* SPDX-License-Identifier: Apache-2.0 */
/* An observer's whole source, as one file. */
#pragma once

#include "host/rtl/design.h"

/* VHDL-2008 is the source as written. GHDL synthesises the other languages from that; a
 * tool that is missing or fails gives HOST_ERROR_TARGET. The caller owns the text. */
G_GNUC_WARN_UNUSED_RESULT char *source_make(const design *d, GError **error);
