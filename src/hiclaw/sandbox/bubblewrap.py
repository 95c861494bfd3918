"""Sandboxes from bubblewrap: no network, no capabilities, and only the host's programs."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from hiclaw.domain.blueprints import Blueprint, Layer
from hiclaw.domain.egress import CHROMIUMS_OWN_HOSTS
from hiclaw.domain.errors import CannotStart
from hiclaw.sandbox import cgroups
from hiclaw.sandbox.backend import ENVIRONMENT, PYTHON_ARGUMENTS, SCRATCH, Started, owner_of
from hiclaw.sandbox.warden import OWN_USER

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_PROGRAM_PATHS = [
    Path(root, name) for root in ("/usr", "/usr/local", "/") for name in _PROGRAM_FOLDERS
]
# With their hidden checks. A system-wide install puts them among the host's programs.
_JOBS = Path(__file__).resolve().parents[1] / "builtin" / "jobs"
_CONFIGURATION = ("alternatives", "ld.so.cache", "ssl/certs", "ssl/openssl.cnf", "fonts")
_APT = (
    *("/var/lib/dpkg/status", "/etc/apt/trusted.gpg.d", "/etc/apt/sources.list"),
    *("/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list.d/ubuntu.sources"),
)
_OWN_CONFIGURATION = {
    "passwd": "root:x:0:0:agent:/root:/bin/bash\n",
    "group": "root:x:0:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "gitconfig": "[init]\n\tdefaultBranch = main\n",
    # Debian's launcher fails without this folder, and Chromium's own sandbox cannot nest in ours.
    "chromium.d/sandbox": (
        'CHROMIUM_FLAGS="--no-sandbox --disable-dev-shm-usage'
        f' ${{http_proxy:+--proxy-server=$http_proxy}} --proxy-bypass-list={CHROMIUMS_OWN_HOSTS}"\n'
    ),
}


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, data_dir: Path) -> None:
        self._program = shutil.which("bwrap") or ""
        python = shutil.which("python3", path="/usr/bin:/usr/local/bin")
        if not self._program or not python:
            missing = "python3" if self._program else "bubblewrap"
            raise CannotStart(
                f"Workers never run without a sandbox, which needs {missing}. Install it "
                f"(`sudo apt install {missing}`), or start with scripts/up."
            )
        self._folder = data_dir / "sandboxes"
        _remove(self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._options = [*self._isolation(), *self._programs(python, data_dir)]
        self._command = [python, *PYTHON_ARGUMENTS]
        self._overlays: bool | None = None
        self._cgroups = cgroups.Cgroups(owner_of(data_dir))

    async def start(self, blueprint: Blueprint) -> Started:
        if self._overlays is None and any(layer.writable for layer in blueprint.layers):
            self._overlays = await asyncio.to_thread(self._can_overlay)
        mounted = tuple(
            layer
            for layer in blueprint.layers
            if layer.source and (self._overlays or not layer.writable)
        )
        # A socket, unlike a pipe, cannot be reopened by the guest's children through /proc.
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as unless_started:
            reader, writer = await asyncio.open_connection(sock=ours)
            unless_started.callback(writer.close)
            scratch = Path(tempfile.mkdtemp(dir=self._folder))
            unless_started.callback(_remove, scratch)
            own = _mounts(scratch, blueprint.layers, mounted)
            own = _apt_configuration() + own if blueprint.needs.apt else own
            entrances = self._cgroups.make(scratch.name, blueprint.limits)
            unless_started.callback(cgroups.remove, [file.parent for file in entrances])
            # The sandbox can read bubblewrap's own environment, so that is empty too.
            process = subprocess.Popen(
                [*_joining(entrances), self._program, *self._options, *own, *self._command],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                env={},
                start_new_session=True,
            )
            unless_started.pop_all()

        async def destroy() -> str:
            # The whole group: a child that is still being set up would wait for ever.
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            return await asyncio.to_thread(_clean_up, process, scratch, entrances)

        return Started(reader, writer, destroy, mounted)

    async def close(self) -> None:
        """Its sandboxes are all that it holds."""

    def advice(self, problem: str) -> str:
        return (
            f"bubblewrap cannot make a sandbox here ({problem}). Allow user namespaces: on Ubuntu, "
            "add an AppArmor profile for bwrap; elsewhere, raise the sysctl "
            "user.max_user_namespaces. See docs/sandboxes.md."
        )

    def _can_overlay(self) -> bool:
        """It takes bubblewrap 0.11, Linux 5.11 and a data folder on a suitable file system."""
        scratch = Path(tempfile.mkdtemp(dir=self._folder))
        layers = (Layer(tempfile.mkdtemp(dir=scratch), "/layer", writable=True),)
        trial = [*self._options, *_mounts(scratch, layers, layers), "mkdir", "/layer/new"]
        failed = subprocess.run([self._program, *trial], capture_output=True, env={}).returncode
        _remove(scratch)
        return not failed

    def _isolation(self) -> list[str]:
        usage = subprocess.run([self._program, "--help"], capture_output=True, text=True).stdout
        options = "--unshare-all --unshare-user --die-with-parent --new-session --cap-drop ALL"
        # The kernel lets no command stop or kill its init, and so end the limits.
        options += " --as-pid-1"
        options += " --uid 0 --gid 0 --hostname sandbox --proc /proc --dev /dev --chdir /"
        options += f" --setenv PATH {SYSTEM_PATH}:/opt/hiclaw/bin --setenv {OWN_USER} 1"
        options += "".join(f" --setenv {name} {value}" for name, value in ENVIRONMENT.items())
        return options.split() + ["--disable-userns"] * ("--disable-userns" in usage)

    def _programs(self, python: str, data_dir: Path) -> list[str]:
        options = ["--symlink", python, "/opt/hiclaw/bin/python"]
        for path in _PROGRAM_PATHS:
            if path.is_symlink():
                options += ["--symlink", os.readlink(path), str(path)]  # noqa: PTH115
            elif path.is_dir():
                options += ["--ro-bind", str(path), str(path)]
                for hidden in (data_dir, _JOBS):
                    if hidden.is_relative_to(path):
                        options += ["--tmpfs", str(hidden)]
        for name in _CONFIGURATION:
            options += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
        for name, content in _OWN_CONFIGURATION.items():
            (source := self._folder / name.replace("/", "-")).write_text(content)
            options += ["--ro-bind", str(source), f"/etc/{name}"]
        return options


def shows(path: Path) -> bool:
    """Whether sandboxes can read it."""
    return any(map(path.is_relative_to, _PROGRAM_PATHS)) and not path.is_relative_to(_JOBS)


def _joining(entrances: list[Path]) -> list[str]:
    """The start of a command that runs the rest in these cgroups."""
    writes = "".join(f"echo 0 2>&- >{shlex.quote(str(file))}; " for file in entrances)
    return ["/bin/sh", "-c", f'{writes}unset PWD SHLVL; exec "$@"', "sh"] if writes else []


def _apt_configuration() -> list[str]:
    """What is installed, and the distribution's own sources unless they hold a login."""
    shown = [Path(name) for name in _APT if Path(name).exists()]
    safe = [
        path
        for path in shown
        if path.suffix not in (".list", ".sources") or not re.search(rb"://\S*@", path.read_bytes())
    ]
    return [part for path in safe for part in ("--ro-bind", str(path), str(path))]


def _mounts(scratch: Path, layers: tuple[Layer, ...], mounted: tuple[Layer, ...]) -> list[str]:
    """All that can be written lies in `scratch`, and so on disk and not in memory."""

    def folder() -> str:
        return tempfile.mkdtemp(dir=scratch)

    options = [part for target in SCRATCH for part in ("--bind", folder(), target)]
    for layer in layers:
        if layer not in mounted:
            options += ["--bind", folder(), layer.target]
        elif layer.writable:
            options += ["--overlay-src", layer.source, "--overlay", folder(), folder()]
            options.append(layer.target)
        else:
            options += ["--ro-bind", layer.source, layer.target]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]


def _clean_up(process: subprocess.Popen[bytes], scratch: Path, entrances: list[Path]) -> str:
    # The pipe closes when the guest has ended, and the kernel ends the rest of a sandbox with it.
    _, complaint = process.communicate()
    cgroups.remove([file.parent for file in entrances])
    _remove(scratch)
    return complaint[-500:].decode(errors="replace").strip()


def _remove(folder: Path) -> None:
    """With coreutils, which cope with any depth and never follow a sandbox's links."""
    for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
        subprocess.run([*command, folder], capture_output=True, env={"PATH": SYSTEM_PATH})
