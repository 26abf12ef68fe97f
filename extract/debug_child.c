/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the DWARF reader in a child process, where its faults and its appetite do no harm. */
#include "extract/debug_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    IMAGE_FD = 3,
    ROWS_FD = 4
};

static void limit(int resource, rlim_t most)
{
    setrlimit((__rlimit_resource_t)resource, &(struct rlimit){most, most});
}

static _Noreturn void run_child(const void *data, size_t size_bytes, dwarf_part part, int rows)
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
#ifndef __SANITIZE_ADDRESS__
    limit(RLIMIT_DATA, (2ULL << 30) + 64 * size_bytes);
#endif
    alarm(30 * cpu_seconds);

    /* Keep none of the parent's pipes open, and print nothing. */
    if (dup2(rows, ROWS_FD) < 0)
        _exit(1);
    closefrom(ROWS_FD + 1);
    for (int fd = 0; fd <= IMAGE_FD; fd++) {
        close(fd);
        if ((fd == IMAGE_FD ? memfd_create("image", 0) : open("/dev/null", O_RDWR)) != fd)
            _exit(1);
    }
    FILE *out = fdopen(ROWS_FD, "w");
    if (out && pwrite(IMAGE_FD, data, size_bytes, 0) == (ssize_t)size_bytes) {
        dwarf_rows_write(IMAGE_FD, part, out);
        fflush(out);
    }
    _exit(0);
}

GBytes *debug_child_read(GBytes *elf, dwarf_part part)
{
    size_t size_bytes = 0;
    const void *data = g_bytes_get_data(elf, &size_bytes);
    int rows = memfd_create("rows", MFD_CLOEXEC);
    if (rows < 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        run_child(data, size_bytes, part, rows);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(rows, false, NULL);
    close(rows);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}
