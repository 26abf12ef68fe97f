/* SPDX-License-Identifier: Apache-2.0 */
/* The trace file's container. docs/traces.md specifies it. */
#include "host/trace/trace_file.h"

#include "host/error.h"
#include "host/format.h"
#include "host/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define MAGIC "Bystander trace "
#define FIRST_LINE_MAX_BYTES 32
#define END_MARK "END\n"
#define END_MARK_BYTES (sizeof END_MARK - 1)
#define LENGTH_BYTES sizeof(uint32_t)
#define CHECK_BYTES sizeof(uint32_t)
#define IMAGE_MAX_BYTES ((size_t)1 << 30)
#define JSON_MAX_BYTES ((size_t)64 << 20)
/* Members of the ending, which tie it to the rest of its file. */
#define HEADER_SUMS "header_sums"
#define STREAM_BYTES "stream_bytes"

struct trace_file {
    int fd;
    new_file *written; /* It owns `fd`. NULL if the trace was opened. */
    char *name;
    json_t *description;
    GBytes *image;
    json_t *ending;
    uint32_t header_sums; /* The exclusive or of its blocks' check sums. */
    uint64_t stream_start;
    uint64_t stream_bytes;
};

static void put_word(GByteArray *out, size_t value)
{
    uint32_t word = GUINT32_TO_LE((uint32_t)value);
    g_byte_array_append(out, (const uint8_t *)&word, sizeof word);
}

/* A block is its length, a Zstandard frame, and that frame's CRC. Zstandard's own check sum would
 * leave some bits of the frame unguarded. */
static bool put_block(GByteArray *out, const char *what, const void *content, size_t size_bytes,
                      size_t max_bytes, GError **error)
{
    if (size_bytes > max_bytes) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is over a trace's limit of %zu MiB", what, max_bytes >> 20);
        return false;
    }
    size_t room_bytes = ZSTD_compressBound(size_bytes);
    g_autofree uint8_t *packed = g_malloc(room_bytes);
    size_t packed_bytes = ZSTD_compress(packed, room_bytes, content, size_bytes, 1);
    g_assert(!ZSTD_isError(packed_bytes));
    put_word(out, packed_bytes + CHECK_BYTES);
    g_byte_array_append(out, packed, (guint)packed_bytes);
    put_word(out, libdeflate_crc32(0, packed, packed_bytes));
    return true;
}

/* The check sum of the block that was put last. */
static uint32_t last_sum(const GByteArray *out)
{
    uint32_t word = 0;
    memcpy(&word, out->data + out->len - CHECK_BYTES, CHECK_BYTES);
    return GUINT32_FROM_LE(word);
}

static bool put_json(GByteArray *out, const json_t *value, GError **error)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    return put_block(out, "the description of what is watched", text, strlen(text), JSON_MAX_BYTES,
                     error);
}

/* Adds what was written to `*count_bytes`, on failure too. */
static bool write_all(trace_file *t, const uint8_t *bytes, size_t size_bytes, uint64_t *count_bytes,
                      GError **error)
{
    while (size_bytes > 0) {
        ssize_t done = TEMP_FAILURE_RETRY(write(t->fd, bytes, size_bytes));
        if (done < 0)
            return host_fail_errno(t->name, "write it", error);
        bytes += done;
        size_bytes -= (size_t)done;
        *count_bytes += (size_t)done;
    }
    return true;
}

bool trace_file_check_place(const char *path, bool replace, GError **error)
{
    struct stat status;
    if (path == NULL || stat(path, &status) != 0 || (replace && S_ISREG(status.st_mode)))
        return true;
    g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                S_ISREG(status.st_mode)
                    ? "%s exists: choose another name, or replace it with --force"
                    : "%s is not a plain file: choose another name",
                path);
    return false;
}

trace_file *trace_file_create(const char *path, bool replace, json_t *description, GBytes *image,
                              GError **error)
{
    if (!trace_file_check_place(path, replace, error))
        return NULL;
    new_file *written = new_file_open(path, error);
    if (written == NULL)
        return NULL;
    g_autoptr(trace_file) t = g_new0(trace_file, 1);
    t->written = written;
    t->fd = new_file_fd(written);
    t->name = g_strdup(new_file_name(written));
    t->description = json_incref(description);
    t->image = image != NULL ? g_bytes_ref(image) : NULL;

    static const char first_line[] = MAGIC G_STRINGIFY(TRACE_FORMAT_VERSION) "\n";
    g_autoptr(GByteArray) header = g_byte_array_new();
    g_byte_array_append(header, (const uint8_t *)first_line, sizeof first_line - 1);
    size_t image_bytes = 0;
    const void *content = image != NULL ? g_bytes_get_data(image, &image_bytes) : "";
    if (!put_json(header, description, error))
        return NULL;
    t->header_sums = last_sum(header);
    if (!put_block(header, "the image", content, image_bytes, IMAGE_MAX_BYTES, error) ||
        !write_all(t, header->data, header->len, &t->stream_start, error) ||
        (path != NULL && !new_file_publish(written, replace, error)))
        return NULL;
    t->header_sums ^= last_sum(header);
    return g_steal_pointer(&t);
}

bool trace_file_append(trace_file *t, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    return write_all(t, bytes, size_bytes, &t->stream_bytes, error);
}

bool trace_file_finish(trace_file *t, json_t *ending, GError **error)
{
    g_autoptr(GByteArray) trailer = g_byte_array_new();
    g_autoptr(json_t) tied = json_copy(ending);
    json_object_set_new(tied, HEADER_SUMS, json_integer(t->header_sums));
    json_object_set_new(tied, STREAM_BYTES, json_integer((json_int_t)t->stream_bytes));
    if (!put_json(trailer, tied, error))
        return false;
    put_word(trailer, trailer->len);
    g_byte_array_append(trailer, (const uint8_t *)END_MARK, END_MARK_BYTES);
    uint64_t written_bytes = 0;
    if (!write_all(t, trailer->data, trailer->len, &written_bytes, error))
        return false;
    t->ending = json_incref(ending);
    return true;
}

bool trace_file_sync(const trace_file *t, GError **error)
{
    return new_file_sync(t->written, error);
}

static bool read_at(const trace_file *t, uint64_t offset, void *bytes, size_t size_bytes)
{
    errno = ENODATA;
    return TEMP_FAILURE_RETRY(pread(t->fd, bytes, size_bytes, (off_t)offset)) ==
           (ssize_t)size_bytes;
}

/* Reads the block at `*offset`, which must end by `end`, steps past it, and folds its check sum
 * into `*sums`. NULL if it is unsound. */
static GBytes *take_block(const trace_file *t, uint64_t *offset, uint64_t end, size_t max_bytes,
                          uint32_t *sums)
{
    uint32_t length = 0;
    if (!read_at(t, *offset, &length, LENGTH_BYTES))
        return NULL;
    length = GUINT32_FROM_LE(length);
    uint64_t start = *offset + LENGTH_BYTES;
    if (length < CHECK_BYTES || length > ZSTD_compressBound(max_bytes) || start + length > end)
        return NULL;
    size_t packed_bytes = length - CHECK_BYTES;
    uint32_t check = 0;
    g_autofree uint8_t *packed = g_try_malloc(length);
    if (packed == NULL || !read_at(t, start, packed, packed_bytes) ||
        !read_at(t, start + packed_bytes, &check, CHECK_BYTES) ||
        GUINT32_FROM_LE(check) != libdeflate_crc32(0, packed, packed_bytes))
        return NULL;

    unsigned long long size_bytes = ZSTD_getFrameContentSize(packed, packed_bytes);
    g_autofree uint8_t *content = size_bytes <= max_bytes ? g_try_malloc(size_bytes + 1) : NULL;
    if (content == NULL || ZSTD_decompress(content, size_bytes, packed, packed_bytes) != size_bytes)
        return NULL;
    *offset = start + length;
    *sums ^= GUINT32_FROM_LE(check);
    return g_bytes_new_take(g_steal_pointer(&content), size_bytes);
}

static json_t *take_json(const trace_file *t, uint64_t *offset, uint64_t end, uint32_t *sums)
{
    g_autoptr(GBytes) block = take_block(t, offset, end, JSON_MAX_BYTES, sums);
    if (block == NULL)
        return NULL;
    return json_loadb(g_bytes_get_data(block, NULL), g_bytes_get_size(block), 0, NULL);
}

static bool take_first_line(trace_file *t, uint64_t file_bytes, GError **error)
{
    char line[FIRST_LINE_MAX_BYTES + 1] = {0};
    char *end = NULL;
    if (read_at(t, 0, line, MIN(file_bytes, FIRST_LINE_MAX_BYTES)) && g_str_has_prefix(line, MAGIC))
        end = strchr(line, '\n');
    guint64 version = 0;
    if (end != NULL)
        *end = '\0';
    if (end == NULL ||
        !g_ascii_string_to_unsigned(line + strlen(MAGIC), 10, 1, G_MAXUINT32, &version, NULL)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is not a trace: make one with `bystander observe FW.elf -w NAME -o FILE`",
                    t->name);
        return false;
    }
    t->stream_start = (uint64_t)(end + 1 - line);
    return format_check(t->name, "trace", version, TRACE_FORMAT_VERSION, error);
}

/* Without a sound trailer, the stream runs to the end of the file. */
static void take_trailer(trace_file *t, uint64_t file_bytes)
{
    struct {
        uint32_t length;
        char mark[END_MARK_BYTES];
    } tail;
    t->stream_bytes = file_bytes - t->stream_start;
    if (t->stream_bytes < sizeof tail ||
        !read_at(t, file_bytes - sizeof tail, &tail, sizeof tail) ||
        memcmp(tail.mark, END_MARK, END_MARK_BYTES) != 0)
        return;
    uint64_t trailer_bytes = (uint64_t)GUINT32_FROM_LE(tail.length) + sizeof tail;
    if (trailer_bytes > t->stream_bytes)
        return;
    uint64_t offset = file_bytes - trailer_bytes;
    t->ending = take_json(t, &offset, file_bytes - sizeof tail, &(uint32_t){0});
    if (t->ending != NULL)
        t->stream_bytes -= trailer_bytes;
}

/* Each part is sound, but they may come from two runs. An ending that was written after another
 * stream says nothing of this one, and is dropped. */
static bool tie_ending(trace_file *t, GError **error)
{
    json_int_t sums = 0;
    json_int_t stream_bytes = 0;
    if (json_unpack(t->ending, "{sI sI}", HEADER_SUMS, &sums, STREAM_BYTES, &stream_bytes) != 0 ||
        (uint64_t)stream_bytes != t->stream_bytes) {
        g_clear_pointer(&t->ending, json_decref);
        return true;
    }
    json_object_del(t->ending, HEADER_SUMS);
    json_object_del(t->ending, STREAM_BYTES);
    if (sums != t->header_sums)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the header is not the one that its records were taken with: take the "
                    "trace again",
                    t->name);
    return sums == t->header_sums;
}

trace_file *trace_file_open(const char *path, GError **error)
{
    g_autoptr(trace_file) t = g_new0(trace_file, 1);
    t->name = g_strdup(path);
    t->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (t->fd < 0 || fstat(t->fd, &status) != 0) {
        host_fail_errno(path, "read it", error);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is not a plain file: name a trace file", path);
        return NULL;
    }
    uint64_t file_bytes = (uint64_t)status.st_size;
    if (!take_first_line(t, file_bytes, error))
        return NULL;
    t->description = take_json(t, &t->stream_start, file_bytes, &t->header_sums);
    t->image = t->description != NULL
                   ? take_block(t, &t->stream_start, file_bytes, IMAGE_MAX_BYTES, &t->header_sums)
                   : NULL;
    if (t->image == NULL) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s: the header is cut or damaged after byte %" G_GUINT64_FORMAT
                    ", so its records cannot be named: take the trace again",
                    path, t->stream_start);
        return NULL;
    }
    if (g_bytes_get_size(t->image) == 0)
        g_clear_pointer(&t->image, g_bytes_unref);
    take_trailer(t, file_bytes);
    return tie_ending(t, error) ? g_steal_pointer(&t) : NULL;
}

void trace_file_free(trace_file *t)
{
    if (t == NULL)
        return;
    if (t->written == NULL && t->fd >= 0)
        close(t->fd);
    new_file_free(t->written);
    g_free(t->name);
    json_decref(t->description);
    json_decref(t->ending);
    g_bytes_unref(t->image);
    g_free(t);
}

const char *trace_file_name(const trace_file *t)
{
    return t->name;
}

json_t *trace_file_description(const trace_file *t)
{
    return t->description;
}

GBytes *trace_file_image(const trace_file *t)
{
    return t->image;
}

json_t *trace_file_ending(const trace_file *t)
{
    return t->ending;
}

uint64_t trace_file_stream_bytes(const trace_file *t)
{
    return t->stream_bytes;
}

bool trace_file_read(const trace_file *t, uint64_t offset, uint8_t *bytes, size_t size_bytes,
                     GError **error)
{
    return read_at(t, t->stream_start + offset, bytes, size_bytes) ||
           host_fail_errno(t->name, "read it", error);
}
