"""Holds a sandbox's processes to its limits, and says why one was killed. Part of the guest.

It needs no cgroup, so it works for any user under any backend. Where the kernel can enforce limits
too, those lie a little higher and catch what outruns it. It sleeps while nothing runs.
"""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import os
import resource
import threading
import time

TYPE_CHECKING = False  # importing typing would cost every sandbox time and memory
if TYPE_CHECKING:
    from collections.abc import Iterator

    Files = dict[tuple[int, int], os.stat_result]

LOOK_SECONDS = 0.1
# Processes that only wait are looked at less often, but before they could fill their memory.
DOZE_SECONDS, FASTEST_GROWTH = 1, 4 << 30
_OF_THIS_THREAD = 0x20000000  # Linux's __WNOTHREAD
# Set where the sandbox is a user namespace of its own, in which RLIMIT_NPROC counts it alone.
OWN_USER = "HICLAW_OWN_USER"
_PAGE = resource.getpagesize()
_MORE = "A person can raise `resources.limits.{}` in this Worker's spec."


class Process:
    def __init__(self, pid: int, stat: str) -> None:
        name, _, rest = stat.partition("(")[2].rpartition(")")
        fields = rest.split()
        self.pid, self.name, self.group = pid, name, int(fields[2])
        self.ticks = sum(map(int, fields[11:15]))
        self.threads, self.resident = int(fields[17]), int(fields[21]) * _PAGE


def read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def figure(path: str, *names: str) -> int:
    return figure_in(read(path), *names)


def figure_in(text: str, *names: str) -> int:
    """The sum of these lines, in a text of names and numbers."""
    return sum(int(line.split()[1]) for line in text.splitlines() if line.startswith(names))


def size_text(size: int) -> str:
    return f"{size / (1 << 30):.3g} GiB" if size >= 1000 << 20 else f"{size / (1 << 20):.3g} MiB"


def processes() -> list[Process]:
    """All but the guest and the sandbox's init."""
    pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, os.getpid()}
    return [Process(pid, stat) for pid in pids if (stat := read(f"/proc/{pid}/stat"))]


def kill(target: int) -> None:
    """A process, or with a negative number its group."""
    try:
        if abs(target) > 1 and target != -os.getpgrp():
            os.kill(target, signal.SIGKILL)
    except OSError:
        pass


def heaviest_group(weights: dict[Process, int]) -> Process:
    totals: dict[int, int] = {}
    for process, weight in weights.items():
        totals[process.group] = totals.get(process.group, 0) + weight
    return max(weights, key=lambda process: (totals[process.group], weights[process]))


def reap_orphans() -> None:
    """The guest is the init. Orphans fall to its main thread, which starts no command itself."""
    try:
        while os.waitpid(-1, os.WNOHANG | _OF_THIS_THREAD)[0]:
            pass
    except ChildProcessError:
        pass


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def nameless_files(process: Process, in_memory: bool) -> Files:
    """Those that it holds open."""
    found = {}
    for entry in entries(f"/proc/{process.pid}/fd"):
        try:
            info = entry.stat()
            if not info.st_nlink and os.readlink(entry.path).startswith("/memfd:") == in_memory:
                found[info.st_dev, info.st_ino] = info
        except OSError:
            continue
    return found


def memory_of(process: Process) -> tuple[int, int]:
    """Its own, and the shared. Dearer than its size, but without pages twice or mapped programs."""
    for file, own, shared in (
        ("smaps_rollup", ("Pss_Anon:", "SwapPss:"), "Pss_Shmem:"),
        ("status", ("RssAnon:", "VmSwap:"), "RssShmem:"),  # even if it may not be traced
    ):
        text = read(f"/proc/{process.pid}/{file}")
        if size := figure_in(text, *own):
            return 1024 * size, 1024 * figure_in(text, shared)
    return 0, 0


def files_under(roots: list[str]) -> Iterator[os.stat_result]:
    """Also in folders that are too deep to name, or that their owner may not read."""
    stack, handles, shut = list(roots), [], []
    try:
        while stack:
            folder = stack.pop()
            try:
                if (mode := os.lstat(folder).st_mode) & 0o500 != 0o500:
                    os.chmod(folder, mode | 0o500)
                    shut.append((folder, mode))
                if len(folder) > 900:  # characters, of up to four bytes
                    handles.append(os.open(folder, os.O_DIRECTORY))
                    folder = f"/proc/self/fd/{handles[-1]}"
            except OSError:
                continue
            for entry in entries(folder):
                try:
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        stack.append(entry.path)
                except OSError:
                    continue
    finally:
        for folder, mode in reversed(shut):
            try:
                os.chmod(folder, mode)
            except OSError:
                continue
        for handle in handles:
            os.close(handle)


class Warden:
    def __init__(self) -> None:
        self.memory = self.disk = self.most_processes = self.output = 0
        self._notes: list[str] = []
        self._busy = threading.Event()
        self._folders: list[str] = []
        self._written: dict[int, int] = {}
        self._since = self._least_file = self._taken = self._disk_used = self._tolerated = 0
        self._ticks: dict[int, int] = {}
        self._least_shared = 0

    def begin(
        self, folders: list[str], memory: int, disk: int, processes: int, output: int, hard: int
    ) -> None:
        self._folders, volume = folders, os.statvfs(folders[0])
        # File times lag the clock by up to a tick.
        self._since = time.time_ns() - 20_000_000
        # On a small machine, the server needs its share too.
        self.memory = min(memory, figure("/proc/meminfo", "MemTotal:") * 768 or memory)
        self._least_shared = figure("/proc/meminfo", "Shmem:")
        self.disk = min(disk, max(volume.f_bavail * volume.f_frsize // 2, 1 << 20))
        # Even an empty file counts, by enough that half of the inodes are left too.
        self._least_file = max(4096, 2 * self.disk // volume.f_favail if volume.f_favail else 0)
        self._taken = self._space()[1]
        self.most_processes, self.output = processes, output
        ceilings = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: 2 * self.disk}
        release = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
        if os.environ.pop(OWN_USER, "") and release >= (5, 14):
            ceilings[resource.RLIMIT_NPROC] = hard
        for kind, most in ceilings.items():
            if not 0 <= resource.getrlimit(kind)[1] < most:
                resource.setrlimit(kind, (most, most))
        try:  # if the whole machine runs short, a sandbox goes before the server
            with open("/proc/self/oom_score_adj", "w") as file:
                file.write("1000")
        except OSError:
            pass

    def started(self) -> None:
        self._busy.set()

    def note(self, text: str) -> None:
        if text not in self._notes and len(self._notes) < 4:
            self._notes.append(text)

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        return notes

    def kernel_kills(self) -> int:
        return figure("/proc/vmstat", "oom_kill")

    def explain(self, status: int, kernel_kills_before: int) -> None:
        """For a command that the kernel's own limits ended."""
        if self._notes:
            return
        cause = -status if status < 0 else status - 128
        if cause == signal.SIGXFSZ:
            self._note_disk("A process was killed: the", self.disk)
        elif cause == signal.SIGKILL and self.kernel_kills() > kernel_kills_before:
            self._note_memory("A process")

    def watch(self) -> None:
        doze: float | None = None
        while True:
            self._busy.wait(doze)
            time.sleep(LOOK_SECONDS)
            self._busy.clear()
            try:
                doze = self._look()
            except (OSError, ValueError, IndexError, MemoryError):
                doze = 0

    def _look(self) -> float | None:
        """Returns how long it can wait for the next look, unless a command starts."""
        found = processes()
        self._bound_processes(found)
        room = self._bound_memory(found)
        self._bound_disk(found)
        before, self._ticks = self._ticks, {process.pid: process.ticks for process in found}
        if not found:
            return None
        return min(DOZE_SECONDS, room / FASTEST_GROWTH) if before == self._ticks else 0

    def _bound_processes(self, found: list[Process]) -> None:
        weights = {process: process.threads for process in found}
        while sum(weights.values()) > self.most_processes:
            culprit = heaviest_group(weights)
            self.note(
                f"Killed: the sandbox went over its limit of {self.most_processes} processes and "
                f"threads. {_MORE.format('pids')}"
            )
            kill(-culprit.group)
            weights = {other: n for other, n in weights.items() if other.group != culprit.group}

    def _bound_memory(self, found: list[Process]) -> int:
        """Returns how much is surely left."""
        # A file in memory is no part of any process's size, but the machine's total shows it.
        shared = figure("/proc/meminfo", "Shmem:")
        self._least_shared = min(self._least_shared, shared)
        room = self.memory - sum(process.resident for process in found)
        if (left := room - 1024 * (shared - self._least_shared)) >= 0:
            return left
        holders = {
            key: (process, 512 * info.st_blocks)
            for process in found
            for key, info in nameless_files(process, in_memory=True).items()
        }
        held = dict.fromkeys(found, 0)
        for process, size in holders.values():
            held[process] += size
        if (room := room - sum(held.values())) >= 0:
            return room
        own, mapped = {}, {}
        for process in found:
            own[process], mapped[process] = memory_of(process)
        # These two overlap, so only the larger counts.
        files = max(held, mapped, key=lambda sizes: sum(sizes.values()))
        used = {process: own[process] + files[process] for process in found}
        while sum(used.values()) > self.memory:
            culprit = max(used, key=used.__getitem__)
            self._note_memory(culprit.name)
            kill(culprit.pid)
            del used[culprit]
        return self.memory - sum(used.values())

    def _space(self) -> tuple[int, int]:
        """What is free on the whole disk, and a figure that rises by at least what is written."""
        volume = os.statvfs(self._folders[0])
        free = volume.f_bavail * volume.f_frsize
        return free, (volume.f_files - volume.f_ffree) * self._least_file - free

    def _bound_disk(self, found: list[Process]) -> None:
        """Files are counted only once the whole disk has lost as much as this sandbox has left."""
        before, (free, self._taken) = self._taken, self._space()
        self._disk_used += max(self._taken - before, 0)
        # Several runaways at once must still leave the ledger some room.
        most = min(self.disk, max(4 * free, 1 << 20))
        if self._disk_used <= max(most, self._tolerated):
            return
        used = self._measure(found)
        earlier, self._written = (
            self._written,
            {process.pid: figure(f"/proc/{process.pid}/io", "wchar:") for process in found},
        )
        if used > max(most, self._tolerated):
            recent = {p: self._written[p.pid] - earlier.get(p.pid, 0) for p in found}
            culprit = heaviest_group(recent) if found else None
            self._note_disk(f"{culprit.name} was killed: the" if culprit else "The", most)
            if culprit:
                kill(-culprit.group)
                used = self._measure([])
            # There is still room for the command that cleans up.
            self._tolerated = used + most // 64
        if used <= most:
            self._tolerated = 0
        self._disk_used = min(used, max(most, self._tolerated) - most // 64)

    def _measure(self, found: list[Process]) -> int:
        """What was written since the start, and so none of the layers."""
        deleted = [info for p in found for info in nameless_files(p, in_memory=False).values()]
        sizes = {
            info.st_dev << 64 | info.st_ino: max(512 * info.st_blocks, self._least_file)
            for infos in (deleted, files_under(self._folders))
            for info in infos
            if info.st_ctime_ns >= self._since
        }
        return sum(sizes.values())

    def _note_memory(self, name: str) -> None:
        self.note(
            f"{name} was killed: the sandbox went over its {size_text(self.memory)} of memory. "
            + _MORE.format("memory")
        )

    def _note_disk(self, opening: str, most: int) -> None:
        more = _MORE.format("ephemeral-storage") if most == self.disk else "The disk is near full."
        self.note(
            f"{opening} sandbox went over its {size_text(most)} of disk. Delete "
            f"files before you write more. {more}"
        )
