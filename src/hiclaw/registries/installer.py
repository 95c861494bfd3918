"""Fetching and vetting a skill outside any transaction, then installing it in one."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hiclaw.domain import access, keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, TooFast
from hiclaw.domain.records import HandedIn, Json, Lease
from hiclaw.domain.skills import SKILL_FILE, parse_skill
from hiclaw.domain.vetting import vet
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skill_installs
from hiclaw.operations.library.skill_installs import Candidate
from hiclaw.operations.work import leases
from hiclaw.registries import skill_search, skill_sources
from hiclaw.registries.skill_sources import Fetched
from hiclaw.registries.web import Listed, Login

MAX_AT_ONCE = 8
UPLOADED = "uploaded folder"
_under_way = 0


@contextmanager
def _slot() -> Iterator[None]:
    global _under_way
    if _under_way >= MAX_AT_ONCE:
        raise TooFast(f"{MAX_AT_ONCE} skill searches and installs are under way. Try again soon.")
    _under_way += 1
    try:
        yield
    finally:
        _under_way -= 1


@dataclass(frozen=True, slots=True)
class Installer:
    """On one caller's behalf. A need for approval is raised, and a block is Forbidden."""

    ledger: Ledger
    actor: Actor
    lease: Lease | None = None
    accepted: str = ""  # the hash of medium-risk content that the admin confirms

    async def search(self, words: str) -> list[Listed]:
        with _slot():
            return await skill_search.search(self.ledger.settings, words)

    async def install(
        self,
        scope: str,
        source: str,
        skill: str = "",
        version: str = "",
        login: Login | None = None,
        must_be: str = "",
    ) -> Json:
        if not access.is_admin(self.actor):
            self._require_listed(source, version)
        await self.ledger.read(skill_installs.managed_scope, self.actor, scope)
        with _slot():
            fetched = await skill_sources.fetch(self.ledger, source, skill, version, login)
            return await self._finish(scope, fetched, must_be)

    def _require_listed(self, source: str, version: str) -> None:
        """The server has the network that sandboxes lack, and lends it for the registry alone."""
        if skill_sources.is_address(source):
            raise Forbidden("Only the admin can install from an address. Search the registry.")
        if version and not skill_search.is_nacos(self.ledger.settings):
            raise Forbidden("Only the admin can choose a repository's branch, tag or commit.")

    async def upload(self, scope: str, archive: bytes, skill: str = "") -> Json:
        with _slot():
            files = await skill_sources.from_archive(archive, skill)
            return await self._finish(scope, Fetched(files, {"source": UPLOADED}))

    async def update(
        self, scope: str, name: str, version: str | None = None, login: Login | None = None
    ) -> Json:
        """Without a version, follow the branch, tag or label that it was installed with."""
        origin = await self.ledger.read(skill_installs.origin_of, self.actor, scope, name)
        if "promoted" in origin:
            return await self.promote(origin["promoted"], name, scope)
        if origin["source"] == UPLOADED:
            raise Invalid(f"{name} came from a folder. Install the folder again to update it.")
        if origin.get("declared"):
            raise Conflict(f"{name} follows the Worker's remoteSkills. Change its version there.")
        version = origin["version"] if version is None else version
        return await self.install(scope, origin["source"], origin["skill"], version, login, name)

    async def promote(self, agent: str, name: str, scope: str) -> Json:
        stored = await self.ledger.read(skill_installs.own_files, self.actor, agent, name)
        skill_sources.require_modest([file["size"] for file in stored])
        read = self.ledger.bodies.read
        with _slot():
            files = await asyncio.to_thread(
                lambda: {file["path"]: (read(file["hash"]), file["executable"]) for file in stored}
            )
            origin = {"source": f"promoted from {agent}", "promoted": agent}
            return await self._finish(scope, Fetched(files, origin), name)

    async def _finish(self, scope: str, fetched: Fetched, must_be: str = "") -> Json:
        candidate = await prepare(self.ledger, fetched, must_be)
        outcome = await self.ledger.write(self._commit, scope, candidate)
        if isinstance(outcome, NeedsApproval):
            raise outcome
        if outcome["state"] == "blocked":
            raise Forbidden("\n".join([f"{candidate.name} is blocked:", *outcome["reasons"]]))
        return outcome

    def _commit(self, tx: Tx, scope: str, candidate: Candidate) -> Json | NeedsApproval:
        if self.lease:
            leases.require(tx, self.lease)
        return skill_installs.install(tx, self.actor, scope, candidate, self.accepted)


async def prepare(ledger: Ledger, fetched: Fetched, must_be: str = "") -> Candidate:
    return await asyncio.to_thread(_prepare, ledger, fetched, must_be)


def _prepare(ledger: Ledger, fetched: Fetched, must_be: str) -> Candidate:
    contents = {keys.checked(path): content for path, (content, _) in fetched.files.items()}
    skill_sources.require_modest(list(map(len, contents.values())))
    name = parse_skill(contents.get(SKILL_FILE, b"")).name
    if must_be and name != must_be:
        raise Invalid(f"{SKILL_FILE} names the skill {name!r}, not {must_be!r}.")
    verdict, files = vet(contents), []
    if verdict.risk != "high":  # what is blocked never reaches the store
        for path, (content, executable) in sorted(fetched.files.items()):
            body = ledger.bodies.put(content)
            files.append(
                HandedIn(
                    path=path, hash=body.hash, size=body.size, executable=executable, version=0
                )
            )
    return Candidate(name, files, verdict, fetched.origin)
