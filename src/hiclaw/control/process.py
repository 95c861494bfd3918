"""The server as a process: its limits, its folder, its port, and how it stops."""

import asyncio
import errno
import fcntl
import gc
import os
import resource
import signal
import socket
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import structlog

from hiclaw import stopping
from hiclaw.domain.errors import CannotStart
from hiclaw.files import space
from hiclaw.ledger.database import Ledger
from hiclaw.operations.upkeep import census
from hiclaw.settings import Settings
from hiclaw.telemetry import logs

log = structlog.get_logger()
Job = Coroutine[Any, Any, None]
DRAIN_POLL_SECONDS = 0.1
COLLECTOR_REST_SECONDS, COLLECTOR_REST_OBJECTS = 0.2, 20_000


def prepare(settings: Settings) -> None:
    os.umask(0o077)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    # The ledger's thread gives up the interpreter at every statement, and waits this long for it.
    sys.setswitchinterval(0.0005)
    logs.configure(settings)


@contextmanager
def pacing_the_collector() -> Iterator[None]:
    """Under load it would run every few requests, only to find that they are all still open.

    A threshold that stayed high would let garbage with large bodies pile up on a quiet server.
    """
    loop, usual = asyncio.get_running_loop(), gc.get_threshold()

    def rest(phase: str, _: object) -> None:
        if phase == "stop":
            gc.set_threshold(COLLECTOR_REST_OBJECTS)
            # Any thread may have run it.
            loop.call_soon_threadsafe(
                loop.call_later, COLLECTOR_REST_SECONDS, gc.set_threshold, *usual
            )

    gc.callbacks.append(rest)
    try:
        yield
    finally:
        gc.callbacks.remove(rest)
        gc.set_threshold(*usual)


async def run_until_stopped(ledger: Ledger, *jobs: Job) -> None:
    """SIGTERM lets running steps finish. Ctrl-C, or a second signal, does not wait."""
    asked, now, loop = asyncio.Event(), asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, now.set)
    loop.add_signal_handler(signal.SIGTERM, lambda: (now if asked.is_set() else asked).set())
    tasks = [asyncio.create_task(job) for job in (*jobs, _drain(ledger, asked), now.wait())]
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    stopping.asked.set()
    for task in reversed(tasks):
        task.cancel()
        await asyncio.wait([task])
    for task in done:
        task.result()


async def _drain(ledger: Ledger, asked: asyncio.Event) -> None:
    await asked.wait()
    stopping.asked.set()
    seconds = ledger.settings.shutdown_seconds
    log.info("stopping once the running steps have finished", at_most_seconds=seconds)
    try:
        async with asyncio.timeout(seconds):
            while any(await ledger.read(census.in_hand)):
                await asyncio.sleep(DRAIN_POLL_SECONDS)
    except TimeoutError:
        log.info("the time for running steps is over; any that remain are cut off")


@contextmanager
def own_data_folder(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("a+")
    except OSError as error:
        raise CannotStart(
            f"Cannot use {folder} ({error.strerror}). Choose another with --data-dir."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise CannotStart(
                f"HiClaw is already running on {folder} (process {lock.read().strip()}). Stop it, "
                "or choose another --data-dir."
            ) from None
        try:
            lock.truncate(0)
            os.write(lock.fileno(), b"%d\n" % os.getpid())
            yield
        except Exception as error:
            if not space.is_full(error):
                raise
            raise CannotStart(f"The disk of {folder} is full. Free some space there.") from None


def listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port_gateway
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CannotStart(f"Port {port} is in use. Choose another with --port.") from None
        raise CannotStart(
            f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and --port."
        ) from None
