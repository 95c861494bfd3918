"""Judging a hand-in on a repository, and merging it into its integration branch."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Lease, Task
from hiclaw.domain.repo_records import Branch, Checkout, Repository
from hiclaw.files.store import StoreUnavailable
from hiclaw.gateway.git import checkouts, hand_ins
from hiclaw.gateway.git.checkouts import Placement
from hiclaw.gateway.git.mirrors import Conflicting
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.repos import integration
from hiclaw.operations.work import hand_in
from hiclaw.operations.work.hand_in import Verdict

RunChecks = Callable[[Lease | None, Task, Placement], Awaitable[Verdict]]


class Integrator:
    def __init__(self, repositories: Repositories, run_checks: RunChecks) -> None:
        self._repositories, self._ledger = repositories, repositories.ledger
        self._run_checks = run_checks
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def judge(self, lease: Lease, task: Task) -> Verdict | None:
        """A task comes here twice: for its checks, and once accepted for its merge.

        None means that it is merged and done.
        """
        checkout = await self._repositories.begin(task)
        if checkout.attempt != task.attempts:
            try:
                await hand_ins.freeze(self._repositories, lease, task, checkout)
            except StoreUnavailable:
                raise
            except Refusal as refusal:
                return Verdict(False, f"The checkout could not be handed in. {refusal}")
        task, checkout, repo = await self._ledger.read(_subject, task.id)
        if integration.is_accepted(task, checkout):
            key = f"{repo.key}/{checkout.target or task.id}"
            async with self._turns.setdefault(key, asyncio.Lock()):
                return await self._integrate(lease, task, checkout, repo)
        if missing := await self._missing(task, checkout, repo):
            return Verdict(False, f"Missing deliverables: {', '.join(missing)}")
        return await self.check(lease, task, checkout.commit) if task.checks else Verdict(True)

    async def check(self, lease: Lease | None, task: Task, commit: str) -> Verdict:
        placement = await checkouts.at_commit(self._repositories, task, commit)
        return await self._run_checks(lease, task, placement)

    async def _missing(self, task: Task, checkout: Checkout, repo: Repository) -> list[str]:
        """A deliverable may be in the task's folder or in the commit."""
        if not (wanted := hand_in.missing_deliverables(task)):
            return []
        async with self._repositories.mirrors.scratch(repo) as git:
            asked = "".join(f"{checkout.commit}:{path}\n" for path in wanted).encode()
            found = (await git.run("cat-file", "--batch-check", given=asked)).split("\n")
        return [path for path, line in zip(wanted, found, strict=True) if line.endswith(" missing")]

    async def _integrate(
        self, lease: Lease, task: Task, checkout: Checkout, repo: Repository
    ) -> Verdict | None:
        """If another server moves the branch meanwhile, the merge is made and checked anew."""
        onto = merged = ""
        while True:
            if checkout.target:
                onto = await self._ledger.read(_tip, checkout)
                try:
                    async with self._repositories.mirrors.scratch(repo) as git:
                        message = f"Merge {task.id}: {task.title}"
                        merged = await git.merge(onto, checkout.commit, message, task.updated_at)
                except Conflicting as conflict:
                    problem = f"It conflicts with {checkout.target} in: {conflict}"
                    return await self._send_back(lease, checkout, onto, problem)
                if merged != onto and (output := await self._break(lease, task, checkout, merged)):
                    problem = f"Merged into {checkout.target}, it breaks a check:\n{output}"
                    return await self._send_back(lease, checkout, onto, problem)
            if await self._ledger.write(integration.record_integrated, lease, onto, merged):
                return None

    async def _break(self, lease: Lease, task: Task, checkout: Checkout, merged: str) -> str:
        """What fails on the merge, if anything does."""
        commands = await self._ledger.read(integration.commands_for_merge, task)
        passed = integration.commands_passed(task, checkout) if merged == checkout.commit else ()
        if all(command in passed for command in commands):
            return ""
        verdict = await self.check(lease, replace(task, setup="", checks=commands), merged)
        return "" if verdict.passed else verdict.output

    async def _send_back(self, lease: Lease, checkout: Checkout, onto: str, why: str) -> Verdict:
        await self._ledger.write(integration.excuse, lease, onto)
        how = f"Commit your work, run `git pull origin {checkout.target}`, fix it and submit again."
        return Verdict(False, f"{why}\n{how}")


def _subject(tx: Tx, task_id: str) -> tuple[Task, Checkout, Repository]:
    task = tx.one(Task, id=task_id)
    return task, tx.one(Checkout, task=task_id), tx.one(Repository, name=task.repo)


def _tip(tx: Tx, checkout: Checkout) -> str:
    return tx.one(Branch, repo=checkout.repo, name=checkout.target).commit
