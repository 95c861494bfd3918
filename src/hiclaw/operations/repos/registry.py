"""The registered repositories, and who may use them."""

from dataclasses import replace

from hiclaw.domain import access, repos, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound, choices
from hiclaw.domain.lifecycle import UNFINISHED
from hiclaw.domain.records import Account, Json, Project, Resource, Task
from hiclaw.domain.repo_records import Branch, Checkout, Pack, Repository
from hiclaw.domain.requests import TaskRequest
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations import directory


def usable(tx: Tx, actor: Actor) -> list[Repository]:
    found = tx.find(Repository, order="name")
    return [repo for repo in found if all(repos.may_use(repo, who) for who in actor.both)]


def named(tx: Tx, actor: Actor, name: str) -> Repository:
    repo = tx.first(Repository, name=name.lower())
    if repo and all(repos.may_use(repo, who) for who in actor.both):
        return repo
    valid = choices(name, [repo.name for repo in usable(tx, actor)])
    raise NotFound(f"There is no repository {name!r} that you may use. Yours: {valid}.")


def require_user(tx: Tx, name: str | None, account: Account) -> None:
    repo = tx.first(Repository, name=name) if name else None
    if repo and not repos.may_use(repo, account):
        raise Forbidden(f"{account.name} may not use the repository {name}. The admin decides.")


def applied(
    tx: Tx, actor: Actor, request: TaskRequest, assignee: Account, fields: Json
) -> tuple[TaskRequest, str | None]:
    """A new task's repository, its own or an inherited one, and the request with its defaults."""
    name: str | None = request.repo
    if not name and fields.get("parent"):
        name = tx.one(Task, id=fields["parent"]).repo
    elif not name and fields.get("project"):
        name = tx.one(Project, id=fields["project"]).repo
    if not name or name == repos.NO_REPO:
        return request, None
    repo = named(tx, actor, name)
    reviewer = directory.lookup(tx, request.reviewer)
    for account in filter(None, (assignee, reviewer)):
        require_user(tx, repo.name, account)
    checks = repo.checks
    if request.checks or "checks" in request.model_fields_set:
        checks = checks_set_by(tx, actor, repo.name, request.checks)
    defaults = {"checks": checks, "setup": request.setup or repo.setup}
    return request.model_copy(update=defaults), repo.name


def checks_set_by(tx: Tx, actor: Actor, name: str | None, checks: list[str]) -> list[str]:
    """Only a person can waive a repository's checks. An agent adds to them."""
    repo = tx.first(Repository, name=name) if name and not actor.account.is_person else None
    return list(dict.fromkeys([*repo.checks, *checks])) if repo else checks


def roster(tx: Tx, actor: Actor) -> str:
    """What a coordinator is told of the repositories."""
    lines = [
        f"- {repo.name}: checked by {text.one_line('; '.join(repo.checks), 120) or 'nothing yet'}"
        + f" (only for {', '.join(repo.agents[:10])})" * bool(repo.agents)
        for repo in usable(tx, actor)[:30]
    ]
    heading = "[server] Repositories. `delegate` with `repo`: its checks run, and a branch comes:"
    return "\n".join([heading, *lines]) if lines else ""


def require_savable(tx: Tx, actor: Actor, repo: Repository, before: Repository | None) -> None:
    access.require_admin(actor, "add or change repositories")
    if before is None and tx.first(Repository, name=repo.name):
        raise Conflict(f"There is a repository named {repo.name} already. Give another name.")
    for name in set(repo.agents) - set(before.agents if before else ()):
        is_team = tx.first(Resource, kind="Team", name=name)
        if not is_team and not tx.first(Account, name=name, role=("worker", "leader")):
            raise Invalid(f"agents: there is no Worker or Team named {name!r}.")
    for name in set(repo.people) - set(before.people if before else ()):
        if not tx.first(Account, name=name, role=("person", "admin")):
            raise Invalid(f"people: there is no person named {name!r}.")


def save(
    tx: Tx, actor: Actor, repo: Repository, before: Repository | None, changed: list[str]
) -> Repository:
    require_savable(tx, actor, repo, before)
    tx.log(actor, "repo.changed" if before else "repo.added", repo.name, fields=changed)
    tx.signal("repos")
    if before is None:
        return tx.add(repo)
    # A new login or address may be what a delivery was waiting for.
    for branch in tx.find(Branch, repo=repo.name, due_at=IS_SET):
        tx.change(branch, due_at=tx.now)
    return tx.ensure(before, **{name: getattr(repo, name) for name in changed})


def forget_name(tx: Tx, name: str) -> None:
    """So that a later namesake inherits nothing. `agents` must not empty, which means anyone."""
    for repo in tx.find(Repository):
        agents = [f"{name} (deleted)" if agent == name else agent for agent in repo.agents]
        tx.ensure(repo, agents=agents, people=[other for other in repo.people if other != name])


def remove(tx: Tx, actor: Actor, name: str) -> None:
    access.require_admin(actor, "remove repositories")
    repo = named(tx, actor, name)
    if task := tx.first(Task, repo=repo.name, state=UNFINISHED):
        raise Conflict(f"{task.id} on {repo.name} is {task.state}. Finish or cancel it first.")
    if branch := tx.first(Branch, repo=repo.name, due_at=IS_SET):
        raise Conflict(f"{branch.name} is still being delivered to {repo.name}. {branch.problem}")
    for record in (Branch, Checkout):
        tx.remove(record, repo=repo.name)
    tx.remove(Pack, repo_key=repo.key)
    tx.remove(Repository, name=repo.name)
    tx.log(actor, "repo.removed", repo.name)
    tx.signal("repos")


def record_packs(tx: Tx, repo_key: str, hashes: list[str]) -> None:
    for body in hashes:
        if not tx.first(Pack, repo_key=repo_key, hash=body):
            tx.add(Pack(repo_key, body))


def forget_packs(tx: Tx, repo_key: str) -> None:
    """Of a repository that could not be added after all."""
    if not tx.first(Repository, key=repo_key):
        tx.remove(Pack, repo_key=repo_key)


def record_fetch(tx: Tx, repo: Repository, refs: Json, problem: str) -> Repository:
    current = tx.first(Repository, key=repo.key, source=repo.source)
    if current is None:
        return replace(repo, refs=refs, problem=problem)
    return tx.ensure(current, refs=refs, problem=problem)


def view(actor: Actor, repo: Repository) -> Json:
    public = {
        "name": repo.name,
        "defaultBranch": repo.default_branch,
        "head": repo.head,
        "setup": repo.setup,
        "checks": repo.checks,
        "branches": repo.branches,
        "pullRequests": repo.pull_requests,
    }
    if not access.is_admin(actor):
        return public
    return public | {
        "source": repo.source,
        "agents": repo.agents,
        "people": repo.people,
        "apiUrl": repo.api_url,
        "username": repo.username,
        "hasToken": bool(repo.sealed_token),
        "hasSshKey": bool(repo.sealed_ssh_key),
        "hostKeys": repo.host_keys,
        "problem": repo.problem,
    }
