"""What can be done with repositories that takes git as well as the ledger."""

import asyncio
import re
import secrets
from collections import defaultdict
from dataclasses import fields, replace

from hiclaw.domain import access, repos, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json, Task
from hiclaw.domain.repo_records import Checkout, Repository
from hiclaw.domain.repos import RepoChange, RepoRequest
from hiclaw.files.vault import Vault
from hiclaw.gateway.git import pull_requests
from hiclaw.gateway.git.mirrors import Conflicting, Mirrors
from hiclaw.gateway.git.program import OLDEST_GIT, GitFailed, is_too_old
from hiclaw.gateway.git.sources import Source
from hiclaw.gateway.git.templates import Templates
from hiclaw.ledger.database import Ledger
from hiclaw.operations.repos import branches, registry, results

MAX_PATCH_BYTES, MAX_LISTED_FILES = 1_000_000, 2000
DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv")
_CONNECTION = {"source", "default_branch", "username", "token", "ssh_key", "host_keys"}


class Repositories:
    def __init__(self, ledger: Ledger, vault: Vault) -> None:
        self.ledger, self.vault = ledger, vault
        self.mirrors = Mirrors(ledger)
        self.templates = Templates(self.mirrors)
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def add(self, actor: Actor, request: RepoRequest) -> Repository:
        access.require_admin(actor, "add repositories")
        name, key = request.name or repos.default_name(request.source), secrets.token_hex(8)
        self.mirrors.adding.add(key)
        try:
            blank = Repository(name, key, request.source, self.ledger.clock())
            return await self._save(actor, self._changed(blank, request), None, connect=True)
        except BaseException:
            self.ledger.write(registry.forget_packs, key)
            await self.mirrors.discard(key)
            raise
        finally:
            self.mirrors.adding.discard(key)

    async def update(self, actor: Actor, name: str, change: RepoChange) -> Repository:
        access.require_admin(actor, "change repositories")
        before = await self.ledger.read(registry.named, actor, name)
        connect = bool(change.model_fields_set & _CONNECTION)
        return await self._save(actor, self._changed(before, change), before, connect=connect)

    def _changed(self, repo: Repository, change: RepoChange) -> Repository:
        given = change.model_dump(exclude_unset=True, exclude={"name"})
        source = repos.parse_source(given.get("source", repo.source))
        if source.host != repos.parse_source(repo.source).host:
            # A credential goes only to the host that it was entered for.
            repo = replace(repo, sealed_token="", sealed_ssh_key="", host_keys="", api_url="")
        for name, checked in (("token", _token), ("ssh_key", _ssh_key)):
            if name in given:
                secret = given.pop(name).get_secret_value().strip()
                given[f"sealed_{name}"] = secret and self.vault.seal(checked(secret))
        repo = replace(repo, **given)
        if repo.sealed_token and source.kind == "http":
            repos.require_safe_for_token(repo.source)
        if repo.pull_requests != "off":
            repos.require_safe_for_token(pull_requests.endpoint(repo))
            if not repo.sealed_token:
                raise Invalid("Pull requests need a token.")
        return repo

    async def _save(
        self, actor: Actor, repo: Repository, before: Repository | None, *, connect: bool
    ) -> Repository:
        await self.ledger.read(registry.require_savable, actor, repo, before)
        if connect:
            async with self.mirrors.scratch(repo, repo.refs) as git:
                version = await git.run("version")
                if is_too_old(version):
                    raise Invalid(f"Repositories need git {OLDEST_GIT} or later, not {version}.")
                repo = await Source(git, self.vault).fetch()
            if heads := _rivals(repo):
                raise Invalid(
                    f"There is no branch {repo.default_branch}. Name the default branch: {heads}."
                )
        names = [field.name for field in fields(repo)]
        changed = [n for n in names if before and getattr(repo, n) != getattr(before, n)]
        return await self.ledger.write(registry.save, actor, repo, before, changed)

    async def fetched(self, name: str) -> Repository:
        """As the source has it now. If that fails, as it last was, with a `problem`."""
        async with self._fetching[name]:
            repo = await self.ledger.read(lambda tx: tx.one(Repository, name=name))
            try:
                async with self.mirrors.scratch(repo, repo.refs) as git:
                    now = await Source(git, self.vault).fetch()
                if repo.head and not now.head:
                    raise GitFailed(f"Its default branch {repo.default_branch} is gone.")
            except GitFailed as failure:
                now = replace(repo, problem=str(failure))
            if (now.refs, now.problem) == (repo.refs, repo.problem):
                return repo
            return await self.ledger.write(registry.record_fetch, repo, now.refs, now.problem)

    async def begin(self, task: Task) -> Checkout:
        """The task's branch, made at its first use so that it starts from the latest commit."""
        if checkout := await self.ledger.read(lambda tx: tx.first(Checkout, task=task.id)):
            return checkout
        start, remarks = "", []
        if (origins := await self.ledger.read(branches.origins, task)) is not None:
            repo = await self.fetched(task.repo or "")
            origins += await self.ledger.read(branches.added_by_people, repo, task)
            if repo.problem:
                remarks.append(f"It starts from {repo.name} as it was last fetched. {repo.problem}")
            async with self.mirrors.scratch(repo) as git:
                start, *others = origins or [await git.default_commit()]
                for other in others:
                    try:
                        start = await git.merge(start, other, "Merge dependencies", task.created_at)
                    except Conflicting as conflict:
                        paths = text.code(str(conflict))
                        remarks.append(f"It starts without {other}, which conflicts in {paths}.")
        return await self.ledger.write(branches.begin, task, start, " ".join(remarks))

    async def diff(self, actor: Actor, owner_id: str) -> Json:
        branch, checkout = await self.ledger.read(results.find, actor, owner_id)
        repo = await self.ledger.read(lambda tx: tx.one(Repository, name=branch.repo))
        span = (checkout.base, checkout.commit) if checkout else (branch.start, branch.commit)
        async with self.mirrors.scratch(repo) as git:
            counts = await git.run(*DIFF, "--numstat", "-z", *span)
            _, patch = await git.output(*DIFF, "-p", "-M", *span, first=MAX_PATCH_BYTES)
        changed = [entry.split("\t", 2) for entry in counts.split("\0") if entry]
        return {
            "repo": repo.name,
            "branch": branch.name,
            "base": span[0],
            "commit": span[1],
            "files": [_counted(*entry) for entry in changed[:MAX_LISTED_FILES]],
            "totalFiles": len(changed),
            "patch": patch[:MAX_PATCH_BYTES].decode(errors="replace"),
            "truncated": len(patch) > MAX_PATCH_BYTES,
            "delivery": results.delivery(branch, checkout),
        }


def _counted(added: str, removed: str, path: str) -> Json:
    binary = added == "-"
    lines = (0, 0) if binary else (int(added), int(removed))
    return {"path": path, "added": lines[0], "removed": lines[1], "binary": binary}


def _rivals(repo: Repository) -> str:
    """The branches that there are, if the default one is missing."""
    heads = [ref.removeprefix(repos.HEADS) for ref in repo.refs if ref.startswith(repos.HEADS)]
    others = [name for name in heads if not name.startswith(repos.OWN_BRANCHES)]
    return "" if repo.head else ", ".join(others[:20])


def _token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise Invalid("The token must be one word of ASCII.")
    return token


def _ssh_key(key: str) -> str:
    if not re.match(r"-----BEGIN [A-Z ]*PRIVATE KEY-----", key):
        raise Invalid("The SSH key must be a private key in OpenSSH's or PEM format.")
    return key.replace("\r\n", "\n") + "\n"
