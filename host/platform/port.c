/* SPDX-License-Identifier: Apache-2.0 */
/* A serial device, or a TCP connection to a bridge that has one. */
#include "host/platform/port.h"

#include "host/error.h"

/* Only the kernel's own termios takes any baud rate. */
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CONNECT_SECONDS 10

static int connect_to(const char *name, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GSocketConnectable) address = g_network_address_parse(name, 0, &fault);
    if (!address) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT, "--port: %s", fault->message);
        return -1;
    }
    g_autoptr(GSocketClient) client = g_socket_client_new();
    g_socket_client_set_enable_proxy(client, false);
    g_socket_client_set_timeout(client, CONNECT_SECONDS);
    g_autoptr(GSocketConnection) connection =
        g_socket_client_connect(client, address, NULL, &fault);
    GSocket *socket = connection ? g_socket_connection_get_socket(connection) : NULL;
    int fd = socket && g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1, &fault)
                 ? fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0)
                 : -1;
    if (fd < 0)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "%s: %s", name,
                    fault ? fault->message : g_strerror(errno));
    return fd;
}

static bool make_raw(int fd, uint32_t baud)
{
    struct termios2 mode = {
        .c_cflag = BOTHER | CS8 | CREAD | CLOCAL,
        .c_cc = {[VMIN] = 1},
        .c_ispeed = baud,
        .c_ospeed = baud,
    };
    return ioctl(fd, TCSETS2, &mode) == 0 && ioctl(fd, TCFLSH, TCIOFLUSH) == 0;
}

static int open_device(const char *name, uint32_t baud, GError **error)
{
    int fd = open(name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && make_raw(fd, baud))
        return fd;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (cause == EWOULDBLOCK || cause == EBUSY)
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET,
                    "%s is in use by another program; wait for it, or close it", name);
    else if (cause == ENOTTY || cause == EISDIR)
        g_set_error(error, HOST_ERROR, HOST_ERROR_BAD_INPUT,
                    "%s is no serial device; give --port one such as /dev/ttyUSB0, or HOST:PORT",
                    name);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_TARGET, "cannot open %s: %s; %s", name,
                    g_strerror(cause),
                    cause == EACCES ? "join the group that owns it, usually dialout"
                                    : "check the cable, and the device's name");
    return -1;
}

int port_open(const char *name, uint32_t baud, GError **error)
{
    return g_regex_match_simple("^[^/]+:[^/]+$", name, 0, 0) ? connect_to(name, error)
                                                             : open_device(name, baud, error);
}
