"""The sandbox of one turn, started when a tool first needs it."""

import posixpath
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files as package_files

from hiclaw.domain import skills
from hiclaw.domain.access import Actor
from hiclaw.domain.blueprints import Blueprint
from hiclaw.domain.mounts import Mount, Placed
from hiclaw.domain.records import Account, Conversation, Lease
from hiclaw.gateway.doors import Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.git import checkouts
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.gateway.mcp.hub import McpHub
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.sandboxing import blueprints
from hiclaw.operations.storage import file_mounts, files
from hiclaw.sandbox.sandboxes import Ran, Sandbox, Sandboxes
from hiclaw.sandbox.working_copy import WorkingCopy

COMMAND_PATH = "/root/.local/bin/hiclaw"


@dataclass(frozen=True, slots=True)
class Surroundings:
    """The parts of the server that an agent's tools use."""

    ledger: Ledger
    sandboxes: Sandboxes
    doors: Doors
    mcp: McpHub
    repositories: Repositories


class Workspace:
    def __init__(self, surroundings: Surroundings, lease: Lease) -> None:
        self._surroundings, self._lease = surroundings, lease
        self._ledger, self._sandboxes = surroundings.ledger, surroundings.sandboxes
        self._copy: WorkingCopy | None = None
        self._env: dict[str, str] = {}
        self.outdated = True
        self.command_timeout = self._ledger.settings.command_timeout

    @property
    def is_open(self) -> bool:
        return self._copy is not None

    @property
    def copy(self) -> WorkingCopy:
        assert self._copy, "`prepare` comes first"
        return self._copy

    @property
    def sandbox(self) -> Sandbox:
        return self.copy.sandbox

    def on_files_changed(self, signal: Signal) -> None:
        if self._copy and signal.detail != self._lease.token and self._copy.holds(signal.key):
            self.outdated = True

    async def blueprint(self, actor: Actor) -> Blueprint:
        return await self._ledger.read(blueprints.for_turns, actor.name)

    async def prepare(self, actor: Actor) -> None:
        if self._copy and self.sandbox.stream.lost:
            self.close()
        checkout = None
        if self._copy is None:
            checkout = await checkouts.for_turn(self._surroundings.repositories, actor)
            blueprint = await self.blueprint(actor)
            blueprint = checkout.added_to(blueprint) if checkout else blueprint
            self._copy = WorkingCopy(await self._sandboxes.start(blueprint), self._ledger.bodies)
            self.outdated = True
            caller = Caller(actor, self._lease)
            self._env = await self._surroundings.doors.open(self.sandbox, caller, gateway=True)
            self._env |= await self._surroundings.mcp.prepare(self.sandbox, caller)
            self._env |= _identity(actor.account)
            await _install_command(self.sandbox)
        if self.outdated:
            self.outdated = False
            await self._copy.update(*await self._ledger.read(_contents, self._lease.scope))
        if checkout:
            self._env |= await checkout.enter(self._copy)

    async def run(self, command: str, timeout: float, spill: str = "") -> Ran:
        return await self.sandbox.run(command, self.copy.folder, self._env, timeout, spill)

    def resolve(self, path: str) -> str:
        return posixpath.join(self.copy.folder, path.replace("~/", "/root/", path.startswith("~/")))

    def close(self) -> None:
        if self._copy:
            self._sandboxes.end(self._copy.sandbox)
            self._copy = None


def _contents(tx: Tx, conversation_id: str) -> tuple[list[Mount], dict[str, Placed]]:
    mounts = file_mounts.mounts_for(tx, tx.one(Conversation, id=conversation_id))
    return mounts, {
        key: replace(file, executable=True) if skills.is_script(key) else file
        for key, file in files.snapshot(tx, mounts).items()
    }


async def _install_command(sandbox: Sandbox) -> None:
    async def body() -> AsyncIterator[bytes]:
        yield _command()

    await sandbox.put(COMMAND_PATH, len(_command()), body(), 0o755)


@cache
def _command() -> bytes:
    return package_files("hiclaw.sandbox").joinpath("command.py").read_bytes()


def _identity(agent: Account) -> dict[str, str]:
    author = {"NAME": agent.name, "EMAIL": f"{agent.handle}@hiclaw.invalid"}
    git = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in author.items()}
    return {**git, **agent.env, "HICLAW_WORKER_NAME": agent.name}
