"""A chat command as it was given, and the agent or task that it means."""

from dataclasses import dataclass, replace

from hiclaw.domain import text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.lifecycle import State
from hiclaw.domain.records import Account, Room, Task
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.overview import task_search
from hiclaw.operations.overview.task_search import Filter

MAX_STATUS_LINES = 30


@dataclass(frozen=True, slots=True)
class Asked:
    tx: Tx
    actor: Actor
    room: Room
    addressed: list[Account]
    argument: str

    @property
    def target(self) -> str:
        """The id that the argument starts with, if it starts with one."""
        first = self.argument.split(maxsplit=1)[0].strip("`[]") if self.argument else ""
        return first if first.startswith(("task-", "proj-", "ap-")) else ""

    @property
    def rest(self) -> str:
        return "".join(self.argument.split(maxsplit=1)[1:]) if self.target else self.argument

    def require_id(self) -> None:
        """For what cannot be undone, other words are never taken to mean the only candidate."""
        if self.argument and not self.target:
            raise Invalid(
                phrase(
                    "{argument} does not start with an id. `/status` lists them.",
                    argument=text.code(self.argument),
                )
            )

    def agent(self) -> Account:
        if len(self.addressed) != 1:
            raise Invalid(phrase("Mention one agent before the command."))
        return self.addressed[0]

    def agents(self) -> list[Account]:
        return self.addressed or self.tx.find(Account, name=tuple(self.room.members))

    def tasks(self, wanted: Filter, anywhere: bool = False) -> tuple[list[Task], int]:
        """The newest tasks that happen in this room or were asked for in it, and their total."""
        wanted = wanted if anywhere else replace(wanted, room=self.room.id)
        return task_search.page(self.tx, self.actor, wanted, MAX_STATUS_LINES)

    def the_task(self, what: str, *states: State, reason: str | None = None) -> str:
        found, _ = self.tasks(Filter(states, reason=reason))
        return self.target or only([task.id for task in found], what)


def only(ids: list[str], what: str) -> str:
    if not ids:
        raise Conflict(phrase("Nothing here {what}.", what=what))
    if len(ids) > 1:
        raise Invalid(phrase("Say which one: {ids}.", ids=", ".join(ids[:20])))
    return ids[0]
