"""What the egress proxy writes: requests for hosts, and what became of connections."""

from typing import Literal

from hiclaw.domain import text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.egress import ACTION, Target
from hiclaw.domain.errors import NeedsApproval, TooFast
from hiclaw.domain.records import Approval, Event, Lease, Pending, Setting, Task
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.messaging import messages
from hiclaw.operations.network import egress, egress_rules
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import leases, transitions

# Half of what an agent may have waiting, so that a program cannot crowd out its other requests.
MAX_PENDING_HOSTS = 10
_OFFERED = "egress-offer"

Outcome = Literal["used", "yolo", "refused", "unreachable"]


def ask(tx: Tx, actor: Actor, lease: Lease | None, target: Target) -> Approval | None:
    """The approval to wait for, or None if the host has been decided on meanwhile."""
    if lease:
        leases.require(tx, lease)
    if egress_rules.standing(tx, actor, target) != "unknown":
        return None
    actor, arguments = egress_rules.at_work(tx, actor), {"hosts": [target.name]}
    waiting = tx.find(Approval, state="pending", action=ACTION, agent=actor.name)
    approval = next((a for a in waiting if (a.task, a.arguments) == (actor.task, arguments)), None)
    if approval is None:
        if len(waiting) >= MAX_PENDING_HOSTS:
            raise TooFast(
                phrase("{count} other hosts already wait for approval.", count=len(waiting))
            )
        summary = phrase("reach {target}", target=text.code(target.name)) + (
            phrase(" in {task}", task=actor.task) if actor.task else ""
        )
        need = NeedsApproval(
            ACTION, arguments, phrase("{summary}.", summary=summary), admin_only=not actor.task
        )
        approval = approvals.request(tx, actor, need)
    checked = tx.first(Task, id=actor.task or "", state="checking")
    if checked and approval.id not in _awaited_by_checks(tx, checked):
        tx.log(actor, "egress.awaited", approval.id, task=checked.id)
    return approval


def hold_checks(tx: Tx, lease: Lease) -> bool:
    """Checks that failed after waiting for a host run again, once it is answered for."""
    leases.require(tx, lease)
    task = tx.one(Task, id=lease.task)
    states = {found.state for found in tx.find(Approval, id=_awaited_by_checks(tx, task))}
    if not states & {"pending", "used"}:
        return False
    task = transitions.block(tx, SERVER, task, "approval", egress.HELD_DETAIL, quiet=True)
    if "pending" not in states:
        transitions.unblock(tx, SERVER, task)
    return True


def _awaited_by_checks(tx: Tx, task: Task) -> tuple[str, ...]:
    start = tx.one(Event, task=task.id, type="task.checking", order="-seq")
    events = tx.find(Event, task=task.id, type="egress.awaited", seq=above(start.seq))
    return tuple(event.subject for event in events)


def record(tx: Tx, actor: Actor, host: str, outcome: Outcome, why: str, quiet: bool) -> None:
    details = {"why": why} if why else {"yolo": outcome == "yolo"}
    event = "egress.used" if outcome == "yolo" else f"egress.{outcome}"
    tx.log(actor, event, host, task=actor.task, room=None, **details)
    if quiet:
        return
    if outcome == "yolo":
        notice = phrase("YOLO mode let {name} reach {host}.", name=actor.name, host=text.code(host))
        messages.notice(tx, approvals.room_for(tx, actor), notice)
    elif why and not _is_about_to_hear(tx, actor, host):
        # Most programs show no more of a proxy's refusal than its status.
        egress.tell(tx, actor.conversation, actor.person.name, why, wakes=False)


def _is_about_to_hear(tx: Tx, actor: Actor, host: str) -> bool:
    """A person's denial comes with their name and reason, so its refusal has nothing to add."""
    conversation = actor.conversation or ""
    denials = tx.find(Approval, conversation=conversation, state="denied", action=ACTION)
    ids = [denial.id for denial in denials if host in denial.arguments["hosts"]]
    unread = tx.find(Pending, conversation=conversation) if ids else []
    return any(denial in pending.text for denial in ids for pending in unread)


def offer_indexes(tx: Tx, hosts: list[str]) -> None:
    """Once for a data folder, as soon as there is something to offer."""
    if not hosts or tx.first(Setting, name=_OFFERED):
        return
    switches.store(tx, _OFFERED, {"hosts": hosts})
    summary = phrase(
        "let Workers install packages. Every sandbox could then reach the package indexes that "
        "this machine's pip and npm use, also at private addresses: {hosts}.",
        hosts=", ".join(map(text.code, hosts)),
    )
    asker = Actor(SERVER.account, directory.admin(tx))
    approvals.request(tx, asker, NeedsApproval(ACTION, {"hosts": hosts}, summary))
