# SPDX-License-Identifier: Apache-2.0
"""A simulated board behind a pseudo-terminal or a TCP port, on a cable that can misbehave."""

import os
import select
import socket
import subprocess
import threading
import tty

from . import BUILD

PINS = BUILD / "lib/bystander/sim/board-pins"


class Cable:
    """`up` and `down` map each chunk for, and from, the board to what arrives. None unplugs."""

    def __init__(self, tcp=False, bit_cycles=10, pins=PINS):
        self.up = self.down = bytes
        self.board = subprocess.Popen(
            [pins, str(bit_cycles)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.host = self.server = self.device = None
        if tcp:
            self.server = socket.create_server(("127.0.0.1", 0))
            self.port = f"127.0.0.1:{self.server.getsockname()[1]}"
        else:
            self.host, self.device = os.openpty()
            tty.setraw(self.device)
            os.set_blocking(self.host, False)
            self.port = os.ttyname(self.device)
        self.thread = threading.Thread(target=self._carry)
        self.thread.start()

    def _unplug(self):
        if self.host is not None:
            os.close(self.host)
        self.host = None

    def _pass(self, source):
        chunk = os.read(source, 4096)
        upward = source == self.host
        chunk = (self.up if upward else self.down)(chunk) if chunk else None
        if chunk is None:
            self._unplug()
        elif upward:
            self.board.stdin.write(chunk)
        elif self.host is not None:
            os.write(self.host, chunk)

    def _carry(self):
        while self.board.poll() is None:
            ends = [end for end in (self.board.stdout.fileno(), self.host, self.server) if end]
            ready = select.select(ends, [], [])[0][-1]
            if ready is self.server:
                self._unplug()
                connection = self.server.accept()[0]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.host = connection.detach()
                continue
            try:
                self._pass(ready)
            except BlockingIOError:
                pass  # Nobody reads the device, and a real adapter drops bytes too.
            except OSError:
                self._unplug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.board.kill()
        self.thread.join()
        self._unplug()
        self.board.communicate()
        if self.server:
            self.server.close()
        else:
            os.close(self.device)


class Fault:
    """Replaces the byte that lies `offset` past the first `mark` with what `harm` makes of it."""

    def __init__(self, mark, offset, harm):
        self.mark, self.offset, self.harm = mark, offset, harm
        self.seen = b""
        self.done = False

    def __call__(self, chunk):
        start = len(self.seen)
        self.seen += chunk
        found = self.seen.find(self.mark)
        place = found + self.offset - start
        if self.done or found < 0 or not 0 <= place < len(chunk):
            return chunk
        self.done = True
        result = self.harm(chunk[place])
        return None if result is None else chunk[:place] + bytes(result) + chunk[place + 1 :]
