"""The program inside every sandbox. It uses the standard library alone."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import _socket
import os
import select
import sys
import threading
import time

from hiclaw.sandbox.frames import (
    CLOSE,
    CREDIT,
    DATA,
    HEADER,
    HELLO,
    MAX_FRAME,
    OPEN,
    RENEW,
    VERSION,
    Channel,
    Closed,
    send_frame,
)
from hiclaw.sandbox.guest_files import fetch, place, scan, write
from hiclaw.sandbox.warden import Warden, kill, reap_orphans, size_text

TYPE_CHECKING = False  # importing typing would cost every sandbox time and memory
if TYPE_CHECKING:
    from typing import Any

LEASE_SECONDS = 90
MAX_SPILL_BYTES = 64 << 20

listeners: dict[int, Any] = {}
warden = Warden()


def start_thread(work: Any, *arguments: object) -> threading.Thread:
    while True:
        try:
            (thread := threading.Thread(target=work, args=arguments, daemon=True)).start()
            return thread
        except RuntimeError:  # a runaway has taken them all, and the warden is about to end it
            time.sleep(0.05)


def start_shell(command: str, cwd: str, env: Any, streams: tuple[int, int, int]) -> int:
    os.makedirs(cwd, exist_ok=True)
    pid = os.posix_spawnp(
        "env",
        ["env", "-C", cwd, "bash", "-c", command],
        {**os.environ, **env},
        file_actions=[(os.POSIX_SPAWN_DUP2, source, n) for n, source in enumerate(streams)],
        setsid=True,
        setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
    )
    warden.started()
    return pid


def add_to_spill(path: str, output: bytes, begun: bool) -> bool:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK | (os.O_APPEND if begun else os.O_TRUNC)
        with open(os.open(path, flags, 0o644), "wb") as file:
            file.write(output)
    except OSError:
        return False
    return True


def run(
    channel: Channel, command: str, cwd: str, env: Any, timeout: float, keep: int, spill: str = ""
) -> None:
    """Run a command to its end. What it leaves in the background lives as long as the sandbox.

    Output too long to send whole is also written to the file `spill`.
    """
    kernel_kills = warden.kernel_kills()
    (output, sink), nothing = os.pipe(), os.open(os.devnull, os.O_RDONLY)
    try:
        pid = start_shell(command, cwd, env, (nothing, sink, sink))
    finally:
        os.close(sink)
        os.close(nothing)
    ended, deadline = os.pidfd_open(pid), time.monotonic() + timeout
    watched, head, tail, total, timed_out = [ended, output], b"", b"", 0, False
    spilled = False
    drains = 32  # after the command ends, a background writer must not keep this loop going
    while drains:
        ready = select.select(watched, [], [], 1)[0]
        if ended not in ready and (channel.closed or time.monotonic() > deadline):
            timed_out = True
            kill(-pid)
        elif 0 < warden.output < total:
            warden.note(f"Killed: it printed more than {size_text(warden.output)}.")
            kill(-pid)
        if output in ready:
            chunk = os.read(output, MAX_FRAME)
            if not chunk:
                watched.remove(output)
            if spill and total + len(chunk) > 2 * keep and total < MAX_SPILL_BYTES:
                spilled = add_to_spill(spill, chunk if spilled else head + tail + chunk, spilled)
                spill = spill if spilled else ""
            total, room = total + len(chunk), max(keep - len(head), 0)
            head, tail = head + chunk[:room], (tail + chunk[room:])[-keep:]
        if ended in ready:
            drains = drains - 1 if output in ready else 0
    os.close(ended)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if not timed_out:
        warden.explain(status, kernel_kills)
    gap = total - len(head) - len(tail)
    kept = head + (f"\n[... {gap} bytes left out ...]\n".encode() if gap else b"") + tail
    text = kept.decode(errors="replace")
    ran = {"output": text, "status": status, "timedOut": timed_out, "spilled": spilled}
    channel.send({**ran, "notes": warden.take_notes()})
    while os.read(output, MAX_FRAME):
        pass
    os.close(output)


def limit(channel: Channel, **limits: Any) -> None:
    warden.begin(**limits)
    channel.send({"path": os.environ["PATH"]})
    warden.watch()


def notes(channel: Channel) -> None:
    channel.send({"notes": warden.take_notes()})


def listen(channel: Channel, port: int) -> None:
    listeners[port] = listener = _socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen(512)
    channel.send({})


def accept(channel: Channel, port: int) -> None:
    """The server asks for each connection, and so decides how many there are."""
    relay(channel, _socket.socket(fileno=listeners[port]._accept()[0]))


def connect(channel: Channel, port: int) -> None:
    # A program that listens on "localhost" may have taken either address.
    for family, host in ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1")):
        try:
            connection = _socket.socket(family)
            connection.connect((host, port))
        except OSError:
            continue
        relay(channel, connection)
        return
    raise ValueError(f"nothing listens on port {port}")


def spawn(channel: Channel, command: str, cwd: str, env: Any, log: str) -> None:
    """Start a program whose input and output are the channel. It ends with the channel."""
    ours, theirs = _socket.socketpair()
    errors = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    try:
        pid = start_shell(command, cwd, env, (theirs.fileno(), theirs.fileno(), errors))
    finally:
        theirs.close()
        os.close(errors)
    try:
        relay(channel, ours)
    finally:
        kill(-pid)
        os.waitpid(pid, 0)


def relay(channel: Channel, connection: Any) -> None:
    def outward() -> None:
        try:
            try:
                while piece := connection.recv(MAX_FRAME):
                    channel.send_piece(piece)
            except OSError:
                pass
            channel.send_piece(b"")
        except Closed:
            pass

    channel.send({})
    sender = start_thread(outward)
    try:
        while True:  # until the server closes the channel
            piece = channel.receive_piece()
            try:
                connection.sendall(piece) if piece else connection.shutdown(_socket.SHUT_WR)
            except OSError:
                pass
    finally:
        try:
            connection.shutdown(_socket.SHUT_RDWR)
        except OSError:
            pass
        sender.join()
        connection.close()


REQUESTS: dict[str, Any] = {
    serve.__name__: serve
    for serve in (limit, notes, run, place, scan, fetch, write, listen, accept, connect, spawn)
}


def serve(channel: Channel) -> None:
    try:
        try:
            request = channel.receive()
            REQUESTS[request.pop("do")](channel, **request)
        except (OSError, ValueError, RecursionError) as error:
            channel.send({"error": getattr(error, "strerror", None) or str(error)})
            send_frame(CLOSE, channel.number)
    except Closed:
        pass


def watch_deaths() -> int:
    """A pipe that is readable once a child has ended, whichever thread took the signal."""
    deaths, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(sink, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return deaths


def read_exactly(size: int, deadline: float, deaths: int) -> bytes:
    data = b""
    while len(data) < size:
        ready = select.select([0, deaths], [], [], max(deadline - time.monotonic(), 0))[0]
        if deaths in ready:
            os.read(deaths, MAX_FRAME)
            reap_orphans()
            if ready == [deaths] and time.monotonic() < deadline:
                continue
        chunk = os.read(0, size - len(data)) if 0 in ready else b""
        if not chunk:
            # The server is gone or the lease has lapsed. The sandbox ends with this process.
            os._exit(0)
        data += chunk
    return data


def main() -> None:
    threading.stack_size(512 * 1024)
    sys.setrecursionlimit(600)
    os.environ["PATH"] = os.environ.get("PATH", os.defpath) + ":/root/.local/bin"
    deaths = watch_deaths()
    channels: dict[int, Channel] = {}
    deadline = time.monotonic() + LEASE_SECONDS
    send_frame(HELLO, 0, VERSION)
    while True:
        kind, number, size = HEADER.unpack(read_exactly(HEADER.size, deadline, deaths))
        payload = read_exactly(size, deadline, deaths) if kind == DATA else b""
        if kind == RENEW:
            deadline = time.monotonic() + LEASE_SECONDS
        elif kind == OPEN:
            channels[number] = Channel(number)
            start_thread(serve, channels[number])
        elif channel := channels.get(number):
            with channel.changed:
                channel.received += payload
                channel.credit += size if kind == CREDIT else 0
                if kind == CLOSE:
                    channels.pop(number).closed = True
                channel.changed.notify_all()
