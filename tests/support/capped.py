"""A real server under a real cap on its memory, and input that costs the sender little."""

import io
import json
import resource
import socket
import zipfile
from contextlib import contextmanager, suppress

from tests.support.repos import SUBMIT
from tests.support.server import Model, Server, in_turn

CAP = 1 << 30
MIB = 1 << 20


@contextmanager
def capped_server(folder, env=None):
    """Past the cap an allocation fails, which shows as a traceback in the log or as its death."""
    model = Model()
    with Server(folder, model, env) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP, resource.RLIM_INFINITY))
        server.hire("ada", in_turn(SUBMIT))
        server.kept = server.api.new_task("ada", inputs={"kept.txt": "kept"})
        server.api.wait_task(server.kept, "done", timeout=120)
        yield server
    model.close()


@contextmanager
def unharmed(server):
    """Afterwards the server has logged no error, has what it had, and still does work."""
    logged = server.log.stat().st_size
    yield
    assert server.process.poll() is None, server.log.read_text()[-3000:]
    log = server.log.read_bytes()[logged:].decode(errors="replace")
    assert "Traceback" not in log and "MemoryError" not in log, log[-3000:]
    assert server.api.file(f"shared/tasks/{server.kept}/base/kept.txt") == "kept"
    server.api.wait_task(server.api.new_task("ada"), "done", timeout=120)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), 120)


def head(server, method, path, **headers):
    headers = {"Host": "localhost", "Authorization": f"Bearer {server.api.token}"} | headers
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()


def answer_to(server, pieces):
    """Sends until it is answered. Gives the status, the message and how much had been sent."""
    sent, got = 0, b""
    with connect(server) as line:
        with suppress(ConnectionError):
            for piece in pieces:
                line.sendall(piece)
                sent += len(piece)
                if _has_answer(line):
                    break
        while not got.endswith(b"}") and (more := line.recv(MIB)):
            got += more
    body = json.loads(got.partition(b"\r\n\r\n")[2])
    return int(got[9:12]), body.get("error", body)["message"], sent


def _has_answer(line):
    line.settimeout(0)
    try:
        return bool(line.recv(1, socket.MSG_PEEK))
    except BlockingIOError:
        return False
    finally:
        line.settimeout(120)


def spaces(size, chunked):
    for start in range(0, size, MIB):
        piece = b" " * min(MIB, size - start)
        yield b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece
    yield b"0\r\n\r\n" if chunked else b""


def zip_of_zeros(size, padding=b""):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=6) as archive:
        archive.writestr("padding", padding)
        with archive.open("SKILL.md", "w") as entry:
            for start in range(0, size, MIB):
                entry.write(bytes(min(MIB, size - start)))
    return packed.getvalue()


def doubling(levels, first="[x, x]", each="[*a{0}, *a{0}]"):
    """YAML whose aliases double it at every level."""
    lines = (f"a{level + 1}: &a{level + 1} {each.format(level)}" for level in range(levels))
    return "\n".join([f"a0: &a0 {first}", *lines, ""])
