"""Where a task starts in its repository, what it sees there, and how its work is recorded."""

from dataclasses import dataclass

from hiclaw.domain import keys, repos, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Forbidden
from hiclaw.domain.records import Conversation, Lease, Task
from hiclaw.domain.repo_records import Branch, Checkout, Repository
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import registry
from hiclaw.operations.work import leases

MOST_SENT_KEPT = 50


@dataclass(frozen=True, slots=True)
class Grant:
    """What a sandbox may do with a repository."""

    repo: Repository
    refs: dict[str, str]
    own: str | None
    may_push: bool
    task: str | None


def _chain(tx: Tx, task: Task) -> list[Task]:
    """The task, and the ancestors whose branches it is merged into in turn."""
    chain = [task]
    while chain[-1].parent and (up := tx.one(Task, id=chain[-1].parent)).repo == task.repo:
        chain.append(up)
    return chain


def target_of(tx: Tx, task: Task) -> str:
    chain = _chain(tx, task)
    if len(chain) > 1:
        return name_for(tx, chain[1])
    return repos.branch_of(task.project) if task.project else ""


def name_for(tx: Tx, task: Task) -> str:
    """A follow-up that is delivered by itself carries on its branch, and so its pull request."""
    if own := tx.first(Checkout, task=task.id):
        return own.branch
    earlier = tx.first(Checkout, task=task.revises or "", repo=task.repo, target="")
    return earlier.branch if earlier and not target_of(tx, task) else repos.branch_of(task.id)


def origins(tx: Tx, task: Task) -> list[str] | None:
    """The results that the task builds on, or None if it starts from an existing branch."""
    chain = _chain(tx, task)
    top = chain[-1]
    if any(tx.first(Checkout, task=link.id) for link in chain):
        return None
    if tx.first(Branch, repo=task.repo, name=target_of(tx, top)):
        return None
    return [checkout.commit for checkout in builds_on(tx, top)]


def builds_on(tx: Tx, task: Task) -> list[Checkout]:
    earlier = [task.revises or "", *directory.needs_of(tx, task.id)]
    found = (tx.first(Checkout, task=other, repo=task.repo) for other in earlier)
    return [checkout for checkout in found if checkout and checkout.commit]


def added_by_people(tx: Tx, repo: Repository, task: Task) -> list[str]:
    """What someone else pushed to the branch that a follow-up carries on."""
    top = _chain(tx, task)[-1]
    branch = tx.first(Branch, repo=repo.name, name=name_for(tx, top))
    tip = branch and repo.refs.get(repos.HEADS + branch.name)
    if not (branch and tip) or tip == branch.delivered:
        return []
    if tip not in branch.sent:
        return [tip]
    # A follow-up that never finished has pushed over it, and this one will push over that.
    tried = tuple(other.id for other in tx.find(Task, revises=top.revises or "", only="id"))
    return [checkout.start for checkout in tx.find(Checkout, task=tried, branch=branch.name)]


def finished_meanwhile(tx: Tx, checkout: Checkout) -> list[Checkout]:
    """Follow-ups that took over the branch while this one lay failed. It must not undo them."""
    later = tx.find(
        Checkout, repo=checkout.repo, branch=checkout.branch, started_at=above(checkout.started_at)
    )
    return [other for other in later if tx.one(Task, id=other.task).state == "done"]


def begin(tx: Tx, task: Task, origin: str, remark: str) -> Checkout:
    """Make the task's branch, and those that it is merged into. The outermost is at `origin`."""
    if checkout := tx.first(Checkout, task=task.id):
        return checkout
    repo, chain, target = task.repo or "", _chain(tx, task), target_of(tx, task)
    if len(chain) > 1:
        begin(tx, chain[1], origin, "")
    elif target and not tx.first(Branch, repo=repo, name=target):
        tx.add(Branch(repo, target, origin, origin, task.id, task.project))
    start = tx.one(Branch, repo=repo, name=target).commit if target else origin
    name = name_for(tx, task)
    if continued := tx.first(Branch, repo=repo, name=name):
        is_same = continued.commit == start
        tx.change(continued, commit=start, final=continued.final and is_same)
    else:
        tx.add(Branch(repo, name, start, start, task.id))
    if remark:
        messages.notice(
            tx,
            task.work_room,
            phrase("[{task}] {remark}", task=task.id, remark=remark),
            task=task.id,
        )
    tx.log(SERVER, "repo.branched", repo, task=task.id, branch=name, start=start)
    return tx.add(Checkout(task.id, repo, name, target, start, tx.now))


def related(tx: Tx, repo: Repository, task: Task) -> dict[str, str]:
    """Of HiClaw's branches, a task sees its own, those above it and its dependencies'."""
    near = (*task.lineage, *directory.needs_of(tx, task.id))
    names = {repos.branch_of(task.id)}
    for checkout in tx.find(Checkout, task=near, repo=repo.name):
        names |= {checkout.branch, checkout.target}
    found = tx.find(Branch, repo=repo.name, name=tuple(names))
    return {repos.HEADS + branch.name: branch.commit for branch in found}


def grant(tx: Tx, actor: Actor, name: str) -> Grant:
    repo = registry.named(tx, actor, name)
    task = tx.one(Task, id=actor.task) if actor.task else None
    is_own = task is not None and task.repo == repo.name
    if not is_own and repos.SKILL not in actor.account.skills:
        raise Forbidden(f"Outside a task on {repo.name}, it takes the {repos.SKILL} skill.")
    hidden = repos.HEADS + repos.OWN_BRANCHES
    refs = {ref: commit for ref, commit in repo.refs.items() if not ref.startswith(hidden)}
    reviews = tx.first(Conversation, id=actor.conversation or "", kind="review") is not None
    if task is None:
        return Grant(repo, refs, None, not reviews, None)
    own = name_for(tx, task) if is_own else repos.branch_of(task.id)
    return Grant(repo, refs | related(tx, repo, task), own, not reviews, task.id)


def record_push(
    tx: Tx, actor: Actor, lease: Lease, granted: Grant, name: str, commit: str
) -> list[str]:
    """Before it is passed on. Returns the commits that it may overwrite at the source."""
    leases.require(tx, lease)
    repo = granted.repo.name
    if tx.first(Checkout, repo=repo, target=name):
        raise Forbidden("subtasks are merged into this branch, so only the server moves it")
    tx.log(actor, "repo.pushed", repo, task=granted.task, branch=name, commit=commit)
    if name != granted.own:
        return []
    branch = tx.first(Branch, repo=repo, name=name)
    branch = branch or tx.add(Branch(repo, name, commit, commit, granted.task or ""))
    sent = [*branch.sent, commit][-MOST_SENT_KEPT:]
    return tx.change(branch, commit=commit, sent=sent, final=False).sent


def record_refusal(tx: Tx, actor: Actor, granted: Grant, ref: str, why: str) -> None:
    tx.log(actor, "repo.push_refused", granted.repo.name, task=granted.task, ref=ref, why=why)


def brief(tx: Tx, task: Task) -> str:
    """What the assignee's model must know of its repository."""
    repo = tx.one(Repository, name=task.repo)
    own, target = name_for(tx, task), target_of(tx, task)
    if task.team and task.assignee != task.asked_of:
        return (
            f"This task changes the repository {repo.name}. Its subtasks work there too, and the "
            f"server merges each into {own}, which is what you hand in."
        )
    merged = f" It is then merged into {target} and checked again." * bool(target)
    return (
        f"Your working directory is a checkout of the repository {repo.name}, on your branch "
        f"{own}. Use plain git; you may push only that branch. `submit` hands in the working "
        f"tree, committed or not, without what git ignores.{merged} Anything that does not belong "
        f"in the repository goes in the task's folder, $HICLAW_TASK_DIR "
        f"({keys.SANDBOX_ROOT}/{keys.task_folder(task.id)}), where other tasks' ../ paths start."
    )


def result_note(tx: Tx, task: Task) -> str:
    """Where a finished task's change is, for its coordinator's model."""
    checkout = tx.first(Checkout, task=task.id)
    if checkout is None:
        return ""
    if checkout.commit in ("", checkout.base):
        return f"\n\nIt changed nothing in {task.repo}."
    if checkout.target:
        return f"\n\nIts change is merged into {checkout.target}."
    return (
        f"\n\nIts change is on the branch {checkout.branch}, which the server delivers to "
        f"{task.repo}. The default branch stays as it is until the person asks for a merge."
    )


def review_note(tx: Tx, task: Task) -> str:
    checkout = tx.first(Checkout, task=task.id)
    if checkout is None:
        return ""
    how = text.code(f"git diff {checkout.base[:12]} {checkout.commit[:12]}")
    return f"\n\nIt changes the repository {task.repo}: see {repos.DIFF_FILE}, or run {how}."
