"""Finished branches: their delivery to the source, and their way into the default branch."""

from hiclaw.domain import access, repos, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Forbidden, NeedsApproval, NotFound
from hiclaw.domain.notification_records import News
from hiclaw.domain.records import Json, Project, Room, Task
from hiclaw.domain.repo_records import Branch, Checkout, Repository
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.repos import branches, registry

MERGE = "merge_result"
RETRY_SECONDS = (5, 30, 120, 600, 3600)


def send(tx: Tx, branch: Branch, *, final: bool) -> Branch:
    """Have the branch delivered. The intent commits with whatever caused it."""
    sent = [*branch.sent, branch.commit][-branches.MOST_SENT_KEPT :]
    return _owe(tx, tx.change(branch, sent=sent, final=final))


def _owe(tx: Tx, branch: Branch) -> Branch:
    tx.signal("repos")
    return tx.change(branch, due_at=tx.now, tries=0, problem="")


def finish_project(tx: Tx, project_id: str) -> None:
    for branch in tx.find(Branch, project=project_id):
        if branch.commit != branch.start:
            send(tx, branch, final=True)


def owed(tx: Tx) -> list[Branch]:
    return tx.find(Branch, due_at=IS_SET, order="due_at")


def owner_of(tx: Tx, branch: Branch) -> Task | Project:
    return tx.one(Project, id=branch.project) if branch.project else tx.one(Task, id=branch.task)


def proposal(tx: Tx, branch: Branch) -> tuple[str, str]:
    """A pull request's title and body. In a code block, a Worker's words mention nobody."""
    owner = owner_of(tx, branch)
    if isinstance(owner, Task):
        account = f"{owner.summary}\n\nVerified: {owner.verified}"
    else:
        done = tx.find(Task, project=owner.id, parent=None, state="done", order="seq")
        account = "\n".join(f"{task.title} ({task.verified})" for task in done)
    return owner.title, f"Made with HiClaw in {owner.id}.\n\n{text.block(account[:20_000])}"


def _unsettled(tx: Tx, branch: Branch) -> Branch | None:
    """None if another server settled it, or if it has moved on since."""
    same = {name: getattr(branch, name) for name in ("repo", "name", "commit", "final", "merging")}
    return tx.first(Branch, due_at=IS_SET, tries=branch.tries, **same)


def _tell(tx: Tx, branch: Branch, news: News, body: str) -> None:
    owner = owner_of(tx, branch)
    task_id = None if branch.project else owner.id
    messages.notice(
        tx,
        owner.report_room,
        phrase("[{owner}] {body}", owner=owner.id, body=body),
        to=owner.person,
        task=task_id,
        news=news,
    )


def record_delivery(tx: Tx, branch: Branch, pull_request: str) -> None:
    if not (current := _unsettled(tx, branch)):
        return
    url = pull_request or current.pull_request
    tx.change(current, delivered=branch.commit, pull_request=url, due_at=None, problem="")
    facts = {"branch": branch.name, "commit": branch.commit, "pull_request": url}
    tx.log(SERVER, "repo.delivered", branch.repo, task=branch.task, **facts)
    if branch.final:
        merge = text.code(f"hiclaw repo merge {owner_of(tx, branch).id}")
        onward = (
            phrase("Pull request: {url}", url=url)
            if url
            else phrase("{merge} takes it into the default branch.", merge=merge)
        )
        body = phrase(
            "The result is on {branch} in {repo}. {onward}",
            branch=text.code(branch.name),
            repo=branch.repo,
            onward=onward,
        )
        _tell(tx, branch, "done", body)


def record_merge(tx: Tx, branch: Branch) -> None:
    if current := _unsettled(tx, branch):
        has_moved = branch.commit not in (branch.merging, branch.delivered)
        due_at = tx.now if has_moved and (branch.final or branch.project) else None
        tx.change(current, merged=branch.merging, merging="", due_at=due_at, problem="")
        tx.log(SERVER, "repo.merged", branch.repo, task=branch.task, commit=branch.merging)
        default = text.code(tx.one(Repository, name=branch.repo).default_branch)
        body = phrase(
            "{branch} is merged into {default} of {repo}.",
            branch=text.code(branch.name),
            default=default,
            repo=branch.repo,
        )
        _tell(tx, branch, "done", body)


def record_failure(tx: Tx, branch: Branch, problem: str) -> None:
    """A delivery is tried again. A merge is not: its approval was for then."""
    if not (current := _unsettled(tx, branch)):
        return
    again = not branch.merging and branch.tries < len(RETRY_SECONDS)
    due_at = tx.now + RETRY_SECONDS[branch.tries] if again else None
    tx.change(current, problem=problem, tries=branch.tries + 1, due_at=due_at, merging="")
    tx.log(SERVER, "repo.delivery_failed", branch.repo, task=branch.task, problem=problem)
    name, why = text.code(branch.name), text.block(problem)
    if branch.merging:
        body = phrase(
            "{name} was not merged, and {repo} is unchanged.\n\n{why}",
            name=name,
            repo=branch.repo,
            why=why,
        )
        _tell(tx, branch, "failed", body)
    elif not again or not branch.tries:
        retry = text.code(f"hiclaw repo deliver {owner_of(tx, branch).id}")
        onward = (
            phrase("It will be tried again.")
            if again
            else phrase("{retry} tries again.", retry=retry)
        )
        body = phrase(
            "Delivering {name} to {repo} failed. {onward}\n\n{why}",
            name=name,
            repo=branch.repo,
            onward=onward,
            why=why,
        )
        _tell(tx, branch, "failed", body)


def find(tx: Tx, actor: Actor, owner_id: str) -> tuple[Branch, Checkout | None]:
    """The branch of a task or a project that the actor can see."""
    if project := tx.first(Project, id=owner_id):
        room = tx.one(Room, id=rooms.project_room(project.id))
        found = tx.first(Branch, project=project.id, repo=project.repo or IS_SET)
        if found and access.sees_project(actor, project, room):
            registry.named(tx, actor, found.repo)
            return found, None
    elif (checkout := tx.first(Checkout, task=owner_id)) and checkout.commit:
        directory.task(tx, actor, owner_id)
        return tx.one(Branch, repo=checkout.repo, name=checkout.branch), checkout
    raise NotFound(f"{owner_id} has handed in no change to a repository.")


def _result(tx: Tx, actor: Actor, owner_id: str) -> tuple[Branch, Checkout | None]:
    """A task's result outlasts what an unfinished follow-up does to its branch."""
    branch, checkout = find(tx, actor, owner_id)
    registry.named(tx, actor, branch.repo)
    if checkout and checkout.target:
        raise Conflict(f"{owner_id} is delivered as part of {checkout.target}.")
    is_done = tx.count(Task, id=owner_id, state="done") if checkout else branch.final
    if is_done and checkout and branch.task != owner_id:
        raise Conflict(f"{branch.task} has followed up on {owner_id}. Name that task.")
    if not is_done or (checkout or branch).commit == branch.start:
        raise Conflict(f"{owner_id} is not finished, or it changed nothing.")
    if actor.person.name != owner_of(tx, branch).person and actor.person.role != "admin":
        raise Forbidden(f"Only the person whom {owner_id} is for, or the admin, can do that.")
    return branch, checkout


def deliver_again(tx: Tx, actor: Actor, owner_id: str) -> Json:
    branch, checkout = _result(tx, actor, owner_id)
    if not branch.final:
        raise Conflict(f"A follow-up has moved {branch.name} on. {owner_id} can still be merged.")
    tx.log(actor, "repo.delivery_asked", owner_id)
    return delivery(_owe(tx, branch), checkout)


def merge(tx: Tx, actor: Actor, owner_id: str, bound: Json | None = None) -> Json:
    branch, checkout = _result(tx, actor, owner_id)
    repo, commit = tx.one(Repository, name=branch.repo), (checkout or branch).commit
    asked = {"id": owner_id, "commit": commit, "into": repo.default_branch}
    if bound not in (None, asked):
        raise Conflict(
            phrase("{branch} has changed since this was asked. Ask again.", branch=branch.name)
        )
    if commit in (branch.merged, branch.merging):
        return delivery(branch, checkout)
    if not access.is_admin(actor) and not actor.approved:
        raise NeedsApproval(MERGE, asked, _merge_summary(tx, repo, branch, commit))
    tx.log(actor, "repo.merge_asked", repo.name, task=branch.task, commit=commit)
    return delivery(_owe(tx, tx.change(branch, merging=commit)), checkout)


def _merge_summary(tx: Tx, repo: Repository, branch: Branch, commit: str) -> str:
    is_local = repos.parse_source(repo.source).kind == "local"
    tree = phrase(", and update its working tree if that branch is checked out") if is_local else ""
    first, *earlier = [text.code(f"hiclaw repo diff {one}") for one in _parts(tx, branch)]
    summary = phrase(
        "merge {what} into the default branch of {repo}{tree}. See {first}",
        what=phrase("{branch} at {commit}", branch=text.code(branch.name), commit=commit[:12]),
        repo=repo.name,
        tree=tree,
        first=first,
    )
    if earlier:
        summary += phrase(
            ". The results that it builds on come with it: {earlier}",
            earlier=", ".join(earlier[:20]),
        )
    if len(earlier) > 20:
        summary += phrase(" and {count} more", count=len(earlier) - 20)
    return summary


def _parts(tx: Tx, branch: Branch) -> list[str]:
    """Its owner, and the results that it started from, which the owner's diff leaves out."""
    owner = owner_of(tx, branch)
    parts = {owner.id: None}
    unseen = directory.plan_tasks(tx, owner) if isinstance(owner, Project) else [owner]
    seen = {task.id for task in unseen}
    while unseen:
        for earlier in branches.builds_on(tx, unseen.pop()):
            if earlier.task not in seen:
                seen.add(earlier.task)
                unseen.append(task := tx.one(Task, id=earlier.task))
                parts[task.project if earlier.target and task.project else task.id] = None
    return list(parts)


def merge_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    merge(tx, actor, arguments["id"], arguments)


def delivery(branch: Branch, checkout: Checkout | None) -> Json:
    commits = (branch.commit, checkout.commit) if checkout else (branch.commit,)
    states = {
        "merging": branch.merging,
        "merged": branch.merged in commits or (checkout and checkout.merged_at),
        "failed": branch.problem,
        "pending": branch.due_at,
        "delivered": branch.delivered == branch.commit,
    }
    return {
        "state": next((state for state, holds in states.items() if holds), "none"),
        "problem": branch.problem,
        "pullRequest": branch.pull_request,
        "into": checkout.target if checkout else "",
    }
