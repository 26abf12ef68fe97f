/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the DWARF reader in a child process, where its faults and its appetite do no harm. */
#include "extract/debug_child.h"

#include "extract/dwarf_reader.h"
#include "extract/image_private.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROWS_FD 3
#define READER_NAME "bystander-dwarf-reader"

/* Its shadow memory is larger than any limit. GCC and Clang tell of it in different ways. */
#if defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN true
#elif defined(__has_feature)
#define UNDER_ASAN __has_feature(address_sanitizer)
#else
#define UNDER_ASAN false
#endif

struct debug_child {
    pid_t pid; /* Negative if it could not start. */
    int rows;
};

/* A job is this, the request's words, padding up to `elf_offset`, and the ELF file. */
typedef struct {
    dwarf_request request;
    size_t elf_offset;
    size_t elf_bytes;
} job_head;

static void limit(int resource, rlim_t most)
{
    setrlimit((__rlimit_resource_t)resource, &(struct rlimit){most, most});
}

static _Noreturn void run_child(char *data, size_t size_bytes, const dwarf_request *request,
                                int rows)
{
    /* Ctrl-C is for the parent, which still wants source lines for its last message. */
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGINT ? SIG_IGN : SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    unsigned cpu_seconds = 2 + (unsigned)(size_bytes >> 18);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_CPU, cpu_seconds);
    limit(RLIMIT_FSIZE, (16U << 20) + 64 * size_bytes);
    if (!UNDER_ASAN)
        limit(RLIMIT_DATA, (2ULL << 30) + 64 * size_bytes);
    alarm(30 * cpu_seconds);

    /* Keep none of the parent's pipes open, and print nothing. */
    if (dup2(rows, ROWS_FD) < 0)
        _exit(1);
    closefrom(ROWS_FD + 1);
    for (int fd = 0; fd < ROWS_FD; fd++) {
        close(fd);
        if (open("/dev/null", O_RDWR) != fd)
            _exit(1);
    }
    /* libelf rewrites the header of a section that it uncompresses, here in this process's copy. */
    size_t lead_bytes = (uintptr_t)data % (size_t)getpagesize();
    FILE *out = fdopen(ROWS_FD, "w");
    if (out && mprotect(data - lead_bytes, lead_bytes + size_bytes, PROT_READ | PROT_WRITE) == 0) {
        reader_run(data, size_bytes, request, out);
        fflush(out);
    }
    _exit(0);
}

/* Under READER_NAME, the program reads a job from standard input and never reaches main. */
__attribute__((constructor)) static void serve_job(void)
{
    if (strcmp(program_invocation_name, READER_NAME) != 0)
        return;
    GMappedFile *job = g_mapped_file_new_from_fd(STDIN_FILENO, true, NULL);
    if (!job || g_mapped_file_get_length(job) < sizeof(job_head))
        _exit(1);
    job_head *head = (job_head *)(void *)g_mapped_file_get_contents(job);
    head->request.words = (const uint32_t *)(head + 1);
    run_child((char *)head + head->elf_offset, head->elf_bytes, &head->request, STDOUT_FILENO);
}

static bool put_at(int fd, const void *bytes, size_t size_bytes, size_t offset)
{
    return size_bytes == 0 || pwrite(fd, bytes, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}

/* A plain fork would inherit the locks that other threads hold, so this starts afresh. */
static pid_t spawn_child(const char *data, size_t size_bytes, const dwarf_request *request,
                         int rows)
{
    size_t words_bytes = request->word_count * sizeof *request->words;
    job_head head = {*request, (sizeof head + words_bytes + 63) / 64 * 64, size_bytes};
    int job = memfd_create("job", MFD_CLOEXEC);
    if (job < 0)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, job, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, rows, STDOUT_FILENO);
    /* Its own process group keeps Ctrl-C off it until it can ignore that. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = -1;
    if (!put_at(job, &head, sizeof head, 0) ||
        !put_at(job, request->words, words_bytes, sizeof head) ||
        !put_at(job, data, size_bytes, head.elf_offset) ||
        posix_spawn(&child, "/proc/self/exe", &actions, &attributes, (char *[]){READER_NAME, NULL},
                    environ) != 0)
        child = -1;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(job);
    return child;
}

debug_child *debug_child_start(GBytes *elf, const dwarf_request *request)
{
    size_t size_bytes = 0;
    char *data = (char *)g_bytes_get_data(elf, &size_bytes);
    int rows = memfd_create("rows", MFD_CLOEXEC);
    if (rows < 0)
        return NULL;
    pid_t child = __libc_single_threaded ? fork() : spawn_child(data, size_bytes, request, rows);
    if (child == 0)
        run_child(data, size_bytes, request, rows);
    return g_memdup2(&(debug_child){child, rows}, sizeof(debug_child));
}

static GBytes *await(debug_child *child)
{
    while (child->pid > 0 && waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(child->rows, false, NULL);
    close(child->rows);
    g_free(child);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

static bool split(debug_tables *t)
{
    size_t size_bytes = 0;
    const char *at = g_bytes_get_data(t->bytes, &size_bytes);
    uint64_t sizes[TABLE_COUNT];
    const size_t item_bytes[TABLE_COUNT] = {sizeof *t->entries, sizeof *t->places, sizeof *t->rows,
                                            1};
    const void *starts[TABLE_COUNT];
    uint32_t counts[TABLE_COUNT];
    if (size_bytes < sizeof sizes)
        return false;
    size_bytes -= sizeof sizes;
    memcpy(sizes, at + size_bytes, sizeof sizes);
    for (int i = 0; i < TABLE_COUNT; i++) {
        if (sizes[i] > MIN(size_bytes, UINT32_MAX) || sizes[i] % item_bytes[i] != 0)
            return false;
        starts[i] = at;
        counts[i] = (uint32_t)(sizes[i] / item_bytes[i]);
        at += sizes[i];
        size_bytes -= sizes[i];
    }
    t->entries = starts[TABLE_OF_ENTRIES];
    t->entry_count = counts[TABLE_OF_ENTRIES];
    t->places = starts[TABLE_OF_PLACES];
    t->place_count = counts[TABLE_OF_PLACES];
    t->rows = starts[TABLE_OF_ROWS];
    t->row_count = counts[TABLE_OF_ROWS];
    t->text_bytes = counts[TABLE_OF_TEXTS];
    t->texts = g_memdup2(starts[TABLE_OF_TEXTS], t->text_bytes);
    return size_bytes == 0 && t->entry_count > 0 && t->text_bytes > 0 &&
           t->texts[t->text_bytes - 1] == '\0';
}

/* The child may have gone wrong in any way, so no index is trusted. */
static bool check(const debug_tables *t)
{
    for (uint32_t i = 0; i < t->entry_count; i++) {
        const dwarf_entry *e = &t->entries[i];
        if (e->parent >= MAX(i, 1) || e->end <= i || e->end > t->entries[e->parent].end ||
            MAX(MAX(e->type, e->origin), e->end - 1) >= t->entry_count ||
            MAX(MAX(e->name, e->linkage_name), e->file) >= t->text_bytes ||
            (uint64_t)e->first_place + e->place_count > t->place_count)
            return false;
    }
    for (uint32_t i = 0; i < t->row_count; i++)
        if (t->rows[i].file >= t->text_bytes)
            return false;
    return t->entries[0].tag == 0 && t->entries[0].type == 0 && t->entries[0].origin == 0;
}

debug_tables *debug_child_finish(debug_child *child)
{
    if (!child)
        return NULL;
    debug_tables *t = g_new0(debug_tables, 1);
    t->bytes = await(child);
    if (!t->bytes || !split(t) || !check(t)) {
        debug_tables_free(t);
        return NULL;
    }
    for (char *text = t->texts; text < t->texts + t->text_bytes; text += strlen(text) + 1)
        image_clean_text(text);
    return t;
}

void debug_tables_free(debug_tables *t)
{
    if (!t)
        return;
    g_clear_pointer(&t->bytes, g_bytes_unref);
    g_free(t->texts);
    g_free(t);
}
