"""Running a task's checks on its frozen hand-in, in a sandbox that no agent has touched."""

import os

from hiclaw.control.integrator import Integrator
from hiclaw.domain import keys, shell, text
from hiclaw.domain.access import Actor
from hiclaw.domain.fairness import Party
from hiclaw.domain.mounts import Mount, Placed
from hiclaw.domain.records import Lease, Task
from hiclaw.files import space
from hiclaw.gateway.doors import Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.git.checkouts import Placement
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.gateway.seats import Seats
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.network import egress_requests
from hiclaw.operations.sandboxing import blueprints
from hiclaw.operations.storage import file_mounts, files
from hiclaw.operations.work import hand_in
from hiclaw.operations.work.hand_in import Verdict
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.sandbox.stream import GuestError, SandboxLost
from hiclaw.sandbox.working_copy import WorkingCopy

TRIES = 3
CHECKS_PER_CORE = 4
MAX_OUTPUT_CHARS = 6000


class Checker:
    def __init__(
        self, ledger: Ledger, sandboxes: Sandboxes, doors: Doors, repositories: Repositories
    ) -> None:
        self._ledger, self._sandboxes, self._doors = ledger, sandboxes, doors
        self.integrator = Integrator(repositories, self._run_on_commit)
        # Checks have a time limit, so too many at once would fail work that is good.
        self._slots = Seats(CHECKS_PER_CORE * (os.cpu_count() or 1))

    async def check(self, lease: Lease) -> None:
        task, mounts, contents = await self._ledger.read(_hand_in, lease.task)
        if not task.repo and (missing := hand_in.missing_deliverables(task)):
            present = ", ".join(file["path"] for file in keys.presentable(task.files)[:30])
            report = (
                f"Missing deliverables: {', '.join(missing)}\nHanded in: {present or 'nothing'}\n"
                f"They belong in {keys.SANDBOX_ROOT}/{keys.task_folder(task.id)}"
            )
            await self._ledger.write(hand_in.record_verdict, lease, Verdict(False, report))
            return
        problem = ""
        for _ in range(TRIES):
            try:
                verdict: Verdict | None = Verdict(True)
                if task.repo:
                    verdict = await self.integrator.judge(lease, task)
                elif task.checks:
                    verdict = await self._run(lease, task, mounts, contents)
            except (SandboxLost, GuestError) as error:
                self._require_room()
                problem = f"the sandbox failed {TRIES} times ({error})."
            else:
                if verdict:
                    await self._ledger.write(_record, lease, verdict)
                return
        await self._ledger.write(hand_in.record_fault, lease, problem)

    async def _run_on_commit(self, lease: Lease | None, task: Task, checkout: Placement) -> Verdict:
        mounts = await self._ledger.read(file_mounts.check_mounts, task)
        contents = await self._ledger.read(files.snapshot, mounts)
        return await self._run(lease, task, mounts, contents, checkout)

    async def _run(
        self,
        lease: Lease | None,
        task: Task,
        mounts: list[Mount],
        contents: dict[str, Placed],
        checkout: Placement | None = None,
    ) -> Verdict:
        async with self._slots.held(Party(task.person, task.team)):
            blueprint = await self._ledger.read(blueprints.on_the_server, task.assignee)
            blueprint = checkout.added_to(blueprint) if checkout else blueprint
            async with self._sandboxes.temporary(blueprint) as sandbox:
                copy = WorkingCopy(sandbox, self._ledger.bodies)
                await copy.update(mounts, contents)
                caller = Caller(await self._ledger.read(_acting_for, task), lease)
                env = await self._doors.open(sandbox, caller, gateway=False)
                env |= await checkout.enter(copy) if checkout else {}
                verdict = await self._run_commands(task, copy, env | {"CI": "true"})
                if not verdict.passed:
                    self._require_room()
                return verdict

    def _require_room(self) -> None:
        """What fails on a full disk says nothing about the work."""
        space.require_room(self._ledger.settings.data_dir)

    async def _run_commands(self, task: Task, copy: WorkingCopy, env: dict[str, str]) -> Verdict:
        timeout, log = self._ledger.settings.check_timeout, []
        own_result = f"{keys.task_folder(task.id)}result.md"
        for command in filter(None, [task.setup, *task.checks]):
            ran = await copy.sandbox.run(shell.strict(command), copy.folder, env, timeout)
            entry = f"$ {command}\n{ran.output}".rstrip()
            if touched := [key for key in await copy.touched_read_only() if key != own_result]:
                problem = f"changed read-only files: {', '.join(touched[:5])}"
            elif ran.timed_out:
                problem = f"killed after {timeout:g} seconds"
            elif ran.status:
                problem = f"exit status {ran.status}"
            else:
                log.append(entry)
                continue
            return Verdict(False, f"{text.clipped(entry, MAX_OUTPUT_CHARS)}\n[{problem}]")
        return Verdict(True, text.clipped("\n".join(log), MAX_OUTPUT_CHARS))


def _record(tx: Tx, lease: Lease, verdict: Verdict) -> None:
    """A check that failed for want of an approval waits for it, and costs no attempt."""
    if verdict.passed or not egress_requests.hold_checks(tx, lease):
        hand_in.record_verdict(tx, lease, verdict)


def _hand_in(tx: Tx, task_id: str | None) -> tuple[Task, list[Mount], dict[str, Placed]]:
    task = tx.one(Task, id=task_id)
    mounts = file_mounts.check_mounts(tx, task) if task.checks and not task.repo else []
    return task, mounts, files.snapshot(tx, mounts)


def _acting_for(tx: Tx, task: Task) -> Actor:
    """A check may reach what its task may."""
    return Actor(directory.account(tx, task.assignee), directory.account(tx, task.person), task.id)
