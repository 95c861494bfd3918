"""Fetching the `remoteSkills` of Workers in the background."""

import asyncio
from functools import partial

import structlog

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import NeedsApproval, Refusal
from hiclaw.domain.records import Json
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.library import remote_skills, skill_installs
from hiclaw.operations.library.remote_skills import BLOCKED, FAILED, INSTALLED, WAITING
from hiclaw.operations.library.skill_installs import Candidate
from hiclaw.registries import installer, skill_sources
from hiclaw.registries.nacos import Nacos
from hiclaw.registries.web import Unavailable

AT_ONCE = 4
RETRY_SECONDS = (2, 10, 60, 300, 1800)
log = structlog.get_logger()


async def run(ledger: Ledger) -> None:
    """A wish that failed is taken up again when it changes, or at the next start."""
    taken: dict[tuple[str, str], tuple[Json, asyncio.Task[None]]] = {}
    slots = asyncio.Semaphore(AT_ONCE)
    with ledger.signals.flag("skills") as changed:
        async with asyncio.TaskGroup() as group:
            while True:
                changed.clear()
                wishes = await ledger.read(remote_skills.unfetched)
                for key, (wish, task) in list(taken.items()):
                    entry = wishes.get(key, {})
                    is_new = task.done() and entry.get("state") != FAILED
                    if is_new or entry.get("wish") != wish:
                        task.cancel()
                        del taken[key]
                for key in wishes.keys() - taken.keys():
                    wish = wishes[key]["wish"]
                    taken[key] = wish, group.create_task(_fulfil(ledger, slots, *key, wish))
                await changed.wait()


async def _fulfil(
    ledger: Ledger, slots: asyncio.Semaphore, agent: str, name: str, wish: Json
) -> None:
    for pause in (*RETRY_SECONDS, None):
        try:
            async with slots:
                nacos = Nacos(ledger.settings, f"{wish['source']}?authType={wish['authType']}")
                fetched = await skill_sources.from_nacos(nacos, name, wish["version"] or "")
                fetched.origin["declared"] = True
                candidate = await installer.prepare(ledger, fetched, name)
            await ledger.write(_install, agent, wish, candidate)
            return
        except Refusal as refusal:
            why, may_pass = str(refusal), isinstance(refusal, Unavailable)
        except Exception:
            log.exception("fetching a remote skill failed", agent=agent, skill=name)
            why, may_pass = "the server met an error; its log has the details", True
        await ledger.write(remote_skills.record, agent, name, wish, FAILED, message=why)
        if pause is None or not may_pass:
            return
        await asyncio.sleep(pause)


def _install(tx: Tx, agent: str, wish: Json, candidate: Candidate) -> None:
    if not remote_skills.stands(tx, agent, candidate.name, wish):
        return
    record = partial(remote_skills.record, tx, agent, candidate.name, wish)
    actor = Actor(directory.account(tx, agent), directory.admin(tx))
    outcome = skill_installs.install(tx, actor, f"agent:{agent}", candidate)
    if isinstance(outcome, NeedsApproval):
        record(WAITING, approval=approvals.request(tx, actor, outcome).id)
    elif outcome["state"] == "blocked":
        record(BLOCKED, message=f"it is blocked ({', '.join(outcome['reasons'][:3])})")
    else:
        record(INSTALLED)
