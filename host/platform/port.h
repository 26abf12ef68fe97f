/* SPDX-License-Identifier: Apache-2.0 */
/* A serial device, or a TCP connection to a bridge that has one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Opens DEVICE, raw and for this process alone, or connects to HOST:PORT. Returns a descriptor that
 * never blocks, or -1. */
G_GNUC_WARN_UNUSED_RESULT int port_open(const char *name, uint32_t baud, GError **error);
