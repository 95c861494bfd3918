"""A task's checkout in a sandbox: a template as a layer, brought to the right commit there."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path

from hiclaw.domain import keys, repos
from hiclaw.domain.access import Actor
from hiclaw.domain.blueprints import Blueprint, Layer
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Conversation, Task
from hiclaw.domain.repo_records import Checkout, Repository
from hiclaw.gateway.doors import GATEWAY_PORT
from hiclaw.gateway.git.mirrors import chunks_of
from hiclaw.gateway.git.program import TIMEOUT_SECONDS, revisions
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.repos import branches, registry
from hiclaw.operations.storage import files
from hiclaw.sandbox.sandboxes import Sandbox
from hiclaw.sandbox.stream import GuestError
from hiclaw.sandbox.working_copy import WorkingCopy, sandbox_path

_PROFILE = "/root/.hiclaw-git/profile"


@dataclass(frozen=True, slots=True)
class _Facts:
    repo: Repository
    branches: dict[str, str]
    has_inputs: bool


@dataclass(slots=True)
class Placement:
    """With `frozen`, exactly that commit, and nothing is saved. Otherwise the work in progress."""

    _repositories: Repositories
    _facts: _Facts
    _checkout: Checkout
    _template: Path
    _frozen: str
    _remark: str = ""

    @property
    def folder(self) -> str:
        return repos.folder_of(self._checkout.repo)

    @property
    def _task_folder(self) -> str:
        return sandbox_path(keys.task_folder(self._checkout.task))

    def added_to(self, blueprint: Blueprint) -> Blueprint:
        layer = Layer(str(self._template), self.folder, writable=True)
        return replace(blueprint, layers=(*blueprint.layers, layer))

    async def enter(self, copy: WorkingCopy) -> dict[str, str]:
        """Once the copy has the task's folder. Returns variables for the sandbox's commands."""
        try:
            await self._restore(copy.sandbox)
        except BaseException:
            copy.sandbox.stream.close("its checkout failed")  # so that no step runs without it
            raise
        copy.checkout = self
        return {"HICLAW_TASK_DIR": self._task_folder, "BASH_ENV": _PROFILE}

    async def _restore(self, sandbox: Sandbox) -> None:
        repo, checkout = self._facts.repo, self._checkout
        own = repos.HEADS + checkout.branch
        heads = {repos.HEADS + repo.default_branch: repo.head} if repo.head else {}
        heads |= self._facts.branches
        commit = self._frozen or heads[own]
        pack = f"{self.folder}/.git/objects/pack/pack-newer.pack"
        await self._send(sandbox, pack, {commit, checkout.start, *heads.values()})
        url = f"http://127.0.0.1:{GATEWAY_PORT}/git/{repo.name}.git"
        config = (
            f'[remote "origin"]\n\turl = {url}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n'
            f'[branch "{checkout.branch}"]\n\tremote = origin\n\tmerge = {own}\n'
            "[pull]\n\trebase = false\n[gc]\n\tauto = 0\n"
        )
        excluded = "".join(f"{name}/\n" for name in keys.IGNORED_FOLDERS)
        layout = {
            "pack": pack,
            "profile": _PROFILE,
            "files": {"config": config, "info/exclude": excluded},
            "refs": {r.replace("heads", "remotes/origin", 1): c for r, c in heads.items()},
            "branch": own,
            "commit": commit,
            "start": checkout.start,
            "resume": not self._frozen,
            "inputs": f"{self._task_folder}/base" * self._facts.has_inputs,
        }
        self._remark = await self._run(sandbox, layout=layout)

    async def save(self, sandbox: Sandbox) -> list[str]:
        """Write the work into the task's folder, so that it commits with the step."""
        if self._frozen:
            return []
        said = await self._run(sandbox, start=self._checkout.start, most=repos.MAX_PUSH_BYTES)
        notes, self._remark = [self._remark, said], ""
        return list(filter(None, notes))

    async def _send(self, sandbox: Sandbox, path: str, wanted: set[str]) -> None:
        """What the template lacks. It goes over the stream, since a check has no gateway."""
        if wanted == {self._template.name}:
            return
        async with self._repositories.mirrors.scratch(self._facts.repo) as git:
            given = revisions(list(wanted), [self._template.name])
            name = await git.run("pack-objects", "--revs", "-q", "newer", given=given)
            pack = git.folder / f"newer-{name}.pack"
            await sandbox.put(path, pack.stat().st_size, chunks_of(pack), 0o444)

    async def _run(self, sandbox: Sandbox, **asked: object) -> str:
        saved = f"{self._task_folder}/{repos.SAVED_WORK}"
        asked |= {"saved": saved, "task": self._checkout.task, "folder": self.folder}
        env = {"PROGRAM": _program(), "HICLAW_CHECKOUT": json.dumps(asked)}
        ran = await sandbox.run('exec python3 -I -S -c "$PROGRAM"', "/", env, TIMEOUT_SECONDS)
        if ran.status:
            raise GuestError(f"its checkout failed: {ran.output.strip()[-600:]}")
        return ran.output.strip()


async def for_turn(repositories: Repositories, actor: Actor) -> Placement | None:
    """A task's Worker gets its work in progress, and its reviewer the frozen commit."""

    def subject(tx: Tx) -> tuple[Task, bool] | None:
        task = tx.one(Task, id=actor.task)
        if not task.repo:
            return None
        registry.named(tx, actor, task.repo)
        return task, tx.one(Conversation, id=actor.conversation).kind == "review"

    try:
        if not actor.task or not (found := await repositories.ledger.read(subject)):
            return None
        task, reviews = found
        checkout = await repositories.begin(task)
        return await at_commit(repositories, task, checkout.commit if reviews else "")
    except Refusal as refusal:
        raise GuestError(str(refusal)) from None


async def at_commit(repositories: Repositories, task: Task, frozen: str) -> Placement:
    def read(tx: Tx) -> tuple[_Facts, Checkout]:
        repo = tx.one(Repository, name=task.repo)
        inputs = files.live(tx, keys.task_folder(task.id) + keys.INPUTS, 1)
        facts = _Facts(repo, branches.related(tx, repo, task), bool(inputs))
        return facts, tx.one(Checkout, task=task.id)

    facts, checkout = await repositories.ledger.read(read)
    template = await repositories.templates.for_repo(facts.repo)
    return Placement(repositories, facts, checkout, template, frozen)


@cache
def _program() -> str:
    return package_files("hiclaw.sandbox").joinpath("checkout_program.py").read_text()
