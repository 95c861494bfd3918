"""From a hand-in on a repository to `done`: its frozen commit, and its merge."""

from hiclaw.domain import keys, repos
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.lifecycle import Verified, allows
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import SYSTEM, HandedIn, Lease, Task
from hiclaw.domain.repo_records import Branch, Checkout, Repository
from hiclaw.files.store import Stored
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations.repos import results
from hiclaw.operations.storage import files
from hiclaw.operations.work import leases, transitions


def record_frozen(tx: Tx, lease: Lease, commit: str, base: str, diff: Stored) -> None:
    """The diff joins the hand-in, so that it goes wherever a task's files go."""
    leases.require(tx, lease)
    task = tx.one(Task, id=lease.task)
    checkout = tx.one(Checkout, task=task.id)
    tx.change(checkout, attempt=task.attempts, commit=commit, base=base)
    key = keys.task_folder(task.id) + repos.DIFF_FILE
    version = files.write(tx, SYSTEM, Change(key, 0, diff.hash, diff.size)).version
    added = HandedIn(
        path=repos.DIFF_FILE, hash=diff.hash, size=diff.size, executable=False, version=version
    )
    tx.change(task, files=[added, *(f for f in task.files if f["path"] != repos.DIFF_FILE)])
    tx.log(SERVER, "repo.frozen", checkout.repo, task=task.id, commit=commit)


def accept(tx: Tx, actor: Actor, task: Task, detail: str, verified: Verified) -> Task:
    """Make the task done. One on a repository goes back to the checker first, for its merge."""
    checkout = tx.first(Checkout, task=task.id) if task.repo else None
    if checkout is None or not allows(task.state, "done", verified):
        return transitions.move(tx, actor, task, "done", detail, verified=verified)
    accepted = {"attempt": task.attempts, "verified": verified, "detail": detail}
    checkout = tx.change(checkout, accepted=accepted)
    if checkout.attempt == task.attempts and not checkout.target:
        return _finish(tx, actor, task, checkout)
    if task.state != "checking":
        return transitions.move(tx, actor, task, "checking", detail)
    leases.revoke(tx, task=task.id)
    tx.signal("check", task.id)
    return task


def is_accepted(task: Task, checkout: Checkout) -> bool:
    return bool(checkout.accepted and checkout.accepted["attempt"] == task.attempts)


def commands_for_merge(tx: Tx, task: Task) -> list[str]:
    """Its own checks, the repository's, and those of the tasks that were merged meanwhile.

    A person's `accept` waives a task's own checks, here and in later merges, and no others.
    """
    checkout, repo = tx.one(Checkout, task=task.id), tx.one(Repository, name=task.repo)
    meanwhile = tx.find(
        Checkout, repo=repo.name, target=checkout.target, merged_at=above(checkout.started_at)
    )
    others = [tx.one(Task, id=other.task) for other in meanwhile if not _is_waived(other)]
    # A check that needs another task's inputs cannot run here.
    others = [t for t in others if not files.live(tx, keys.task_folder(t.id) + keys.INPUTS, 1)]
    own = [] if _is_waived(checkout) else [task]
    sources: list[Task | Repository] = [*own, repo, *others]
    commands = [c for one in sources if one.checks for c in (one.setup, *one.checks) if c]
    return list(dict.fromkeys(commands))


def commands_passed(task: Task, checkout: Checkout) -> set[str]:
    """On the hand-in itself. A setup has run only if there were checks."""
    return set() if _is_waived(checkout) or not task.checks else {task.setup, *task.checks}


def _is_waived(checkout: Checkout) -> bool:
    return bool(checkout.accepted and checkout.accepted["verified"] == "override")


def excuse(tx: Tx, lease: Lease, onto: str) -> None:
    """Others' work that the Worker has not been told of costs it no attempt."""
    leases.require(tx, lease)
    checkout = tx.one(Checkout, task=lease.task)
    if onto not in (checkout.excused, checkout.start):
        tx.change(checkout, excused=onto)
        transitions.void_hand_in(tx, tx.one(Task, id=lease.task))


def record_integrated(tx: Tx, lease: Lease, onto: str, merged: str) -> bool:
    """The branch moves in the transaction that ends the task. False if it is not at `onto`."""
    leases.require(tx, lease)
    task, checkout = tx.one(Task, id=lease.task), tx.one(Checkout, task=lease.task)
    if checkout.target:
        target = tx.one(Branch, repo=checkout.repo, name=checkout.target)
        if target.commit != onto:
            return False
        target = tx.change(target, guard=("commit",), commit=merged, task=task.id)
        if target.project and merged != onto:
            results.send(tx, target, final=False)
        tx.change(checkout, merged_at=tx.now)
        tx.log(SERVER, "repo.integrated", checkout.repo, task=task.id, commit=merged)
    _finish(tx, SERVER, task, checkout)
    return True


def _finish(tx: Tx, actor: Actor, task: Task, checkout: Checkout) -> Task:
    assert checkout.accepted
    branch = tx.one(Branch, repo=checkout.repo, name=checkout.branch)
    branch = tx.change(branch, commit=checkout.commit, task=task.id)
    if not checkout.target and checkout.commit != branch.start:
        results.send(tx, branch, final=True)
    detail, verified = checkout.accepted["detail"], checkout.accepted["verified"]
    return transitions.move(tx, actor, task, "done", detail, verified=verified)
