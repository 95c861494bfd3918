"""Checks of the machine, which are the same whether or not the server runs."""

import asyncio
import os
import resource
import shutil
import subprocess
from collections.abc import Awaitable
from pathlib import Path

from hiclaw import variables
from hiclaw.control.checkup.findings import Finding, doubtful, failed, fine
from hiclaw.domain.blueprints import DEFAULT_LIMITS
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Account
from hiclaw.domain.runtime_profiles import NATIVE
from hiclaw.files.store import BodyStore
from hiclaw.gateway.git.program import OLDEST_GIT, is_too_old
from hiclaw.runtimes.shelf import Shelf
from hiclaw.sandbox import cgroups
from hiclaw.settings import Settings

LEAST_FREE, LITTLE_FREE = 200 << 20, 2 << 30
LEAST_OPEN_FILES = 4096
_TOOLCHAIN = ("git", "python3", "node", "npm", "make", "gcc", "g++", "curl", "jq")


def checks(settings: Settings) -> dict[str, Awaitable[Finding | list[Finding]]]:
    return {
        "settings": asyncio.to_thread(_settings, settings),
        "data folder": asyncio.to_thread(_folder, settings.data_dir),
        "disk": asyncio.to_thread(_disk, settings.data_dir),
        "open files": asyncio.to_thread(_open_files),
        "git": asyncio.to_thread(_git),
    }


def _settings(settings: Settings) -> Finding | list[Finding]:
    found = [doubtful(remark) for remark in variables.without_effect(os.environ)]
    is_private = settings.host in ("127.0.0.1", "::1", "localhost")
    if not is_private and not settings.public_url.startswith("https:"):
        fix = "Put a TLS proxy in front, and name it in HICLAW_PUBLIC_URL."
        found.append(doubtful(f"It listens on {settings.host}, and logins travel in clear.", fix))
    return found or fine("Every variable has an effect.")


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def _folder(folder: Path) -> Finding:
    there = _nearest(folder)
    if not (there.is_dir() and os.access(there, os.W_OK | os.X_OK)):
        return failed(f"This user cannot write in {there}.", "Choose another with --data-dir.")
    if there != folder:
        return fine(f"{folder} will be made at the first start.")
    names = ("secret.key", "cli-token", "admin-password", "ledger.db", "*.env")
    exposed = [path for name in names for path in folder.glob(name) if path.stat().st_mode & 0o077]
    if exposed and folder.stat().st_mode & 0o011:
        return failed(f"Other users can read {exposed[0]}.", f"Run `chmod go-rwx {folder}`.")
    return fine(str(folder))


def _disk(folder: Path) -> Finding:
    free = shutil.disk_usage(_nearest(folder)).free
    detail = f"{free / (1 << 30):,.1f} GiB free."
    if free >= LITTLE_FREE:
        return fine(detail)
    fix = "Make room: `hiclaw store collect` and `hiclaw cache clear` free what is not needed."
    return (failed if free < LEAST_FREE else doubtful)(detail, fix)


def _open_files() -> Finding:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most == resource.RLIM_INFINITY:
        return fine("No limit.")
    if most >= LEAST_OPEN_FILES:
        return fine(f"Up to {most:,}.")
    fix = "Raise the hard limit: `nofile` in /etc/security/limits.conf, or LimitNOFILE in a unit."
    return doubtful(f"At most {most:,}, which many Workers at once would pass.", fix)


def _git() -> Finding:
    fix = f"Install git {OLDEST_GIT} or newer."
    if not shutil.which("git"):
        return doubtful("It is missing, and repositories and skills from git need it.", fix)
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, timeout=10).stdout
    if is_too_old(said):
        return doubtful(f"{said.strip()} is too old for repositories.", fix)
    return fine(said.strip())


def sandbox(backend: str) -> list[Finding]:
    """Of a backend that has just started one."""
    found = [fine(f"{backend} started one.")]
    if backend != "bubblewrap":
        return found
    places = "/usr/bin:/usr/local/bin"
    if missing := [name for name in _TOOLCHAIN if not shutil.which(name, path=places)]:
        fix = "Install them under /usr, as scripts/up does."
        found.append(doubtful(f"Workers will not find {', '.join(missing)}.", fix))
    entrances = cgroups.Cgroups("doctor").make(str(os.getpid()), DEFAULT_LIMITS)
    cgroups.remove([entrance.parent for entrance in entrances])
    if not entrances:
        detail = "No cgroup can be made here, so only the sandbox's own watch bounds its memory."
        found.append(doubtful(detail, "`hiclaw service install` gives the server its cgroups."))
    return found


def runtimes(settings: Settings, agents: list[Account]) -> Finding | list[Finding]:
    shelf, found = Shelf(settings.data_dir), []
    used = sorted({agent.runtime for agent in agents} - {NATIVE})
    for name in used:
        try:
            shelf.ready(name)
        except Refusal as refusal:
            waiting = [agent.name for agent in agents if agent.runtime == name]
            more = f" and {len(waiting) - 1:,} more" if waiting[1:] else ""
            found.append(failed(f"{waiting[0]}{more} cannot work: {refusal}."))
    broken = [row for row in shelf.listing()["runtimes"] if row["state"] == "broken"]
    found += [doubtful(row["about"], "Mend or delete that file.") for row in broken]
    return found or fine(f"In use: {', '.join([NATIVE, *used])}.")


def store(settings: Settings, bodies: BodyStore) -> Finding:
    if not bodies.is_local:
        from hiclaw.files.bucket import BucketStore

        assert isinstance(bodies, BucketStore)
        bodies.owner()
        return fine("The bucket answers.")
    folder = settings.data_dir / "files"
    if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
        return failed(f"This user cannot write in {folder}.", "Give it back with chown.")
    return fine("In the data folder.")
