/* SPDX-License-Identifier: Apache-2.0 */
/* A way to reach a target's observer. capture.c speaks the link's protocol over any of them. */
#pragma once

#include "host/platform/capture.h"

typedef struct transport transport;

/* An implementation puts this at the start of its own state. */
struct transport {
    bool (*send)(transport *t, const uint8_t *bytes, size_t size_bytes, GError **error);
    /* Waits for bytes, or for `wake_fd` (unless it is -1) to be readable, which gives none. Sets
     * `*ended` once no more will come. */
    bool (*receive)(transport *t, uint8_t *bytes, size_t *size_bytes, int wake_fd, bool *ended,
                    GError **error);
    /* Asks the running target for a whole end to its stream. */
    void (*stop)(transport *t);
    /* After the end: how the run ended, or why the target failed. */
    bool (*finish)(transport *t, capture_outcome *outcome, GError **error);
    void (*free)(transport *t);
    /* If not NULL, this takes the place of `send` for the commands that end in START. */
    bool (*start)(transport *t, const filter *f, const GByteArray *commands, GError **error);
};

/* Opens the platform's port. The board is loaded when the capture starts. */
G_GNUC_WARN_UNUSED_RESULT transport *transport_open_board(const capture_request *request,
                                                          GError **error);

/* Starts the platform's chosen simulator, with the image loaded. */
G_GNUC_WARN_UNUSED_RESULT transport *transport_open_simulator(const capture_request *request,
                                                              GError **error);
