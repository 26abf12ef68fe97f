/* SPDX-License-Identifier: Apache-2.0 */
/* The transport to a simulator, which is a child process. */
#include "host/error.h"
#include "host/platform/transport.h"
#include "host/platform/values.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_MESSAGE_BYTES 2048

typedef struct {
    transport base;
    const char *name;
    pid_t pid; /* 0 once it has been waited for. */
    int link_fd;
    int message_fd;    /* Its standard error. Closing this ends it. -1 after the end. */
    GString *messages; /* The last of what it wrote there. */
} simulator;

/* The child's ends, which the host closes once it has started. */
typedef struct {
    int image_fd, link_fd, message_fd;
} child_files;

static bool fail_errno(const char *what, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "cannot %s: %s", what, g_strerror(errno));
    return false;
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void child_files_clear(child_files *files)
{
    close_fd(&files->image_fd);
    close_fd(&files->link_fd);
    close_fd(&files->message_fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(child_files, child_files_clear)

static bool write_at(int fd, const void *bytes, size_t size_bytes, size_t offset)
{
    return size_bytes == 0 || pwrite(fd, bytes, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}

/* Simulators load ELF files, so the segments go to them as one. RAM starts out as zeros, so a
 * segment's tail of zeros is in the file (as a hole) only where it may cover an earlier segment. */
static bool write_image(int fd, const capture_request *request)
{
    Elf32_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_RISCV,
        .e_entry = request->entry,
        .e_phoff = sizeof header,
        .e_phentsize = sizeof(Elf32_Phdr),
        .e_phnum = (Elf32_Half)request->segment_count,
    };
    size_t offset = sizeof header + request->segment_count * sizeof(Elf32_Phdr);
    uint64_t loaded_end = 0;
    for (size_t i = 0; i < request->segment_count; i++) {
        const capture_segment *segment = &request->segments[i];
        size_t size_bytes = 0;
        const void *bytes = segment->bytes ? g_bytes_get_data(segment->bytes, &size_bytes) : NULL;
        size_t tail_end = segment->address < loaded_end ? loaded_end - segment->address : 0;
        Elf32_Phdr row = {
            .p_type = PT_LOAD,
            .p_offset = (Elf32_Off)offset,
            .p_paddr = segment->address,
            .p_filesz = (Elf32_Word)MAX(size_bytes, MIN(tail_end, segment->size_bytes)),
        };
        if (!write_at(fd, &row, sizeof row, sizeof header + i * sizeof row) ||
            !write_at(fd, bytes, size_bytes, offset))
            return false;
        offset += row.p_filesz;
        loaded_end = MAX(loaded_end, (uint64_t)segment->address + size_bytes);
    }
    errno = EFBIG;
    return request->segment_count <= UINT16_MAX && offset <= UINT32_MAX &&
           write_at(fd, &header, sizeof header, 0) && ftruncate(fd, (off_t)offset) == 0;
}

static bool open_pair(int *ours, int *theirs)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    *ours = pair[0];
    *theirs = pair[1];
    return true;
}

static GPtrArray *command_line(const capture_request *request, const child_files *files)
{
    const platform *p = request->platform;
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    /* Monitors slow a simulator down, so a platform may have a second one that has them. */
    g_autofree char *monitored = g_strconcat(p->simulators[p->sim], "-chip", NULL);
    g_autofree char *found = request->monitors ? g_find_program_in_path(monitored) : NULL;
    g_ptr_array_add(argv, g_strdup(found != NULL ? monitored : p->simulators[p->sim]));
    for (guint i = 0; i < p->settings->len && request->wave_fd <= 0; i++) {
        const platform_setting *setting = &g_array_index(p->settings, platform_setting, i);
        if (strcmp(setting->name, PLATFORM_FIRST_CYCLE) != 0)
            g_ptr_array_add(argv, g_strdup_printf("--set=%s=%u", setting->name, setting->value));
    }
    g_ptr_array_add(argv, g_strdup_printf("--clock=%u", p->clock_hz));
    g_ptr_array_add(argv, g_strdup_printf("--limit=%" PRIu64, request->limit_cycles));
    g_ptr_array_add(argv, g_strdup_printf("--link=%d", files->link_fd));
    g_ptr_array_add(argv, g_strdup_printf("/proc/self/fd/%d", files->image_fd));
    g_ptr_array_add(argv, NULL);
    return argv;
}

/* In a process group of its own, the child gets no signal that is meant for the host. */
static int spawn(pid_t *pid, char **argv, const child_files *files, const capture_request *request)
{
    int console_fd = request->console_fd;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (request->wave_fd > 0)
        posix_spawn_file_actions_adddup2(&actions, request->wave_fd, STDIN_FILENO);
    if (console_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, console_fd, STDOUT_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, files->message_fd, STDERR_FILENO);
    /* Copying a descriptor onto itself keeps it open in this child alone. */
    posix_spawn_file_actions_adddup2(&actions, files->link_fd, files->link_fd);
    posix_spawn_file_actions_adddup2(&actions, files->image_fd, files->image_fd);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    int status = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static void read_messages(simulator *s)
{
    char text[KEPT_MESSAGE_BYTES];
    ssize_t got = TEMP_FAILURE_RETRY(read(s->message_fd, text, sizeof text));
    if (got <= 0) {
        close_fd(&s->message_fd);
        return;
    }
    g_string_append_len(s->messages, text, got);
    if (s->messages->len > KEPT_MESSAGE_BYTES)
        g_string_erase(s->messages, 0, (gssize)(s->messages->len - KEPT_MESSAGE_BYTES));
}

static bool simulator_send(transport *t, const uint8_t *bytes, size_t size_bytes, GError **error)
{
    const simulator *s = (simulator *)t;
    while (size_bytes > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(s->link_fd, bytes, size_bytes, MSG_NOSIGNAL));
        /* If it has gone, the link's end and then simulator_finish will tell why. */
        if (sent < 0)
            return errno == EPIPE || errno == ECONNRESET ||
                   fail_errno("write to the simulator", error);
        bytes += sent;
        size_bytes -= (size_t)sent;
    }
    return true;
}

static bool simulator_receive(transport *t, uint8_t *bytes, size_t *size_bytes, int wake_fd,
                              bool *ended, GError **error)
{
    simulator *s = (simulator *)t;
    struct pollfd files[] = {
        {.fd = s->link_fd, .events = POLLIN},
        {.fd = s->message_fd, .events = POLLIN},
        {.fd = wake_fd, .events = POLLIN},
    };
    if (TEMP_FAILURE_RETRY(poll(files, G_N_ELEMENTS(files), -1)) < 0)
        return fail_errno("wait for the simulator", error);
    if (files[1].revents)
        read_messages(s);
    ssize_t got = files[0].revents ? TEMP_FAILURE_RETRY(read(s->link_fd, bytes, *size_bytes)) : 0;
    if (got < 0 && errno != ECONNRESET)
        return fail_errno("read from the simulator", error);
    *size_bytes = got > 0 ? (size_t)got : 0;
    *ended = files[0].revents && got <= 0;
    return true;
}

static void simulator_stop(transport *t)
{
    const simulator *s = (simulator *)t;
    if (s->pid)
        kill(s->pid, SIGUSR1);
}

static int reap(simulator *s)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(s->pid, &status, 0));
    s->pid = 0;
    return status;
}

static uint64_t ending_field(const char *line, const char *key)
{
    const char *field = strstr(line, key);
    return field ? g_ascii_strtoull(field + strlen(key), NULL, 0) : 0;
}

static bool parse_ending(const char *messages, capture_outcome *outcome)
{
    static const char *const endings[] = {
        [CAPTURE_EXITED] = "ending=exited ",
        [CAPTURE_TRAPPED] = "ending=trapped ",
        [CAPTURE_LIMIT] = "ending=limit ",
        [CAPTURE_CANCELLED] = "ending=cancelled ",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        const char *line = strstr(messages, endings[i]);
        if (!line)
            continue;
        *outcome = (capture_outcome){
            .ending = (capture_ending)i,
            .cycles = ending_field(line, " cycles="),
            .exit_code = (uint32_t)ending_field(line, " code="),
            .cause = (uint32_t)ending_field(line, " cause="),
            .pc = (uint32_t)ending_field(line, " pc="),
            .trap_value = (uint32_t)ending_field(line, " value="),
        };
        return true;
    }
    return false;
}

static bool simulator_finish(transport *t, capture_outcome *outcome, GError **error)
{
    simulator *s = (simulator *)t;
    while (s->message_fd >= 0)
        read_messages(s);
    int status = reap(s);
    if (parse_ending(s->messages->str, outcome))
        return true;

    const char *said = g_strstrip(s->messages->str);
    g_autofree char *how =
        WIFSIGNALED(status) ? g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                                              g_strsignal(WTERMSIG(status)))
                            : g_strdup_printf("stopped early, with status %d", WEXITSTATUS(status));
    bool refused = WIFEXITED(status) && WEXITSTATUS(status) == HOST_ERROR_BAD_INPUT;
    g_set_error(error, HOST_ERROR, refused ? HOST_ERROR_BAD_INPUT : HOST_ERROR_TARGET,
                "the %s simulator %s%s%s", s->name, refused ? "refused the run" : how,
                *said ? ": " : "", said);
    return false;
}

static void simulator_free(transport *t)
{
    simulator *s = (simulator *)t;
    if (s->pid) {
        kill(-s->pid, SIGKILL);
        reap(s);
    }
    close_fd(&s->link_fd);
    close_fd(&s->message_fd);
    g_string_free(s->messages, true);
    g_free(s);
}

static bool start(simulator *s, const capture_request *request, GError **error)
{
    g_auto(child_files) files = {memfd_create("image", MFD_CLOEXEC), -1, -1};
    if (files.image_fd < 0 || !write_image(files.image_fd, request))
        return fail_errno("hand the image to the simulator", error);
    if (!open_pair(&s->message_fd, &files.message_fd) || !open_pair(&s->link_fd, &files.link_fd))
        return fail_errno("connect to the simulator", error);

    g_autoptr(GPtrArray) argv = command_line(request, &files);
    pid_t pid = 0;
    int status = spawn(&pid, (char **)argv->pdata, &files, request);
    if (status != 0) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "cannot start the simulator %s: %s; `bystander doctor` checks the installation",
                    (const char *)argv->pdata[0], g_strerror(status));
        return false;
    }
    s->pid = pid;
    return true;
}

transport *transport_open_simulator(const capture_request *request, GError **error)
{
    const platform *p = request->platform;
    if (!p->simulators[p->sim]) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "platform %s names no simulator; %s",
                    p->name,
                    p->baud ? "say where its board is with --port"
                            : "add a line 'verilator = PROGRAM' to its file");
        return NULL;
    }
    simulator *s = g_new(simulator, 1);
    *s = (simulator){
        .base = {simulator_send, simulator_receive, simulator_stop, simulator_finish,
                 simulator_free, NULL},
        .name = VALUES_SIMS[p->sim],
        .link_fd = -1,
        .message_fd = -1,
        .messages = g_string_new(NULL),
    };
    if (!start(s, request, error)) {
        simulator_free(&s->base);
        return NULL;
    }
    return &s->base;
}
