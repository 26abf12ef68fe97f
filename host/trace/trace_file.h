/* SPDX-License-Identifier: Apache-2.0 */
/* The trace file: a description, the image, the link's bytes as they came, and how the run ended.
 */
#pragma once

#include "host/trace/filter.h"

#include <jansson.h>

#define TRACE_FORMAT_VERSION 1

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct trace_file trace_file;

/* Starts a trace that appears at `path` with its header whole. A NULL path makes a nameless
 * temporary file. An existing file is an error, unless `replace` is set. `image` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT trace_file *trace_file_create(const char *path, bool replace,
                                                        json_t *description, GBytes *image,
                                                        GError **error);
G_GNUC_WARN_UNUSED_RESULT bool trace_file_append(trace_file *t, const uint8_t *bytes,
                                                 size_t size_bytes, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool trace_file_finish(trace_file *t, json_t *ending, GError **error);

/* Waits until a trace that is being written is on the disk. */
G_GNUC_WARN_UNUSED_RESULT bool trace_file_sync(const trace_file *t, GError **error);

/* Fails as trace_file_create would, if something is in the way at `path`. */
G_GNUC_WARN_UNUSED_RESULT bool trace_file_check_place(const char *path, bool replace,
                                                      GError **error);

/* Fails if the header is not whole and sound, is another run's, or is of a later format. */
G_GNUC_WARN_UNUSED_RESULT trace_file *trace_file_open(const char *path, GError **error);

void trace_file_free(trace_file *t);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_file, trace_file_free)

const char *trace_file_name(const trace_file *t);
json_t *trace_file_description(const trace_file *t);
GBytes *trace_file_image(const trace_file *t);  /* NULL if it is stored elsewhere. */
json_t *trace_file_ending(const trace_file *t); /* NULL if the trace is unfinished or cut. */
uint64_t trace_file_stream_bytes(const trace_file *t);

/* Reads a part of the link's bytes, which must lie within trace_file_stream_bytes. */
G_GNUC_WARN_UNUSED_RESULT bool trace_file_read(const trace_file *t, uint64_t offset, uint8_t *bytes,
                                               size_t size_bytes, GError **error);
