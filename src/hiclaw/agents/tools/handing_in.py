"""The tools that end a turn on a task or a review."""

from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Prose, Text
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.work import hand_in


class Submit(Arguments):
    summary: Text


class Ask(Arguments):
    question: Prose


class Review(Arguments):
    approve: bool
    notes: Text = ""


class Revision(Arguments):
    notes: Prose


@LedgerTool
def submit(tx: Tx, actor: Actor, args: Submit) -> str:
    """Hand in the task's folder, with a short summary for the requester."""
    hand_in.submit(tx, actor, actor.task or "", args.summary)
    return "Handed in. The server now checks it."


@LedgerTool
def ask(tx: Tx, actor: Actor, args: Ask) -> str:
    """Ask the requester something, or say why the task cannot be done. You wait for the answer."""
    hand_in.ask(tx, actor, actor.task or "", args.question)
    return "Asked. The answer will come as a message."


@LedgerTool
def review(tx: Tx, actor: Actor, args: Review) -> str:
    """Give your verdict. If you do not approve, say in `notes` what must change."""
    task = hand_in.review(tx, actor, actor.task or "", args.approve, args.notes)
    return f"The task is {task.state}."


@LedgerTool
def request_revision(tx: Tx, actor: Actor, args: Revision) -> str:
    """Send the work that you are reviewing back, saying what must change. You go on once it has
    been reworked."""
    task = hand_in.request_revision(tx, actor, actor.task or "", args.notes)
    return f"{task.id} is {task.state}."
