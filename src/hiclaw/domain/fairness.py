"""Whose work goes next, so that nobody's backlog starves another's."""

from collections import OrderedDict
from typing import Generic, NamedTuple, TypeVar

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Task
from hiclaw.domain.rota_records import Rota

MAX_JUMPS = 3
T = TypeVar("T")


class Party(NamedTuple):
    person: str
    team: str | None


def answers_a_person(actor: Actor) -> bool:
    """Whether someone has just spoken, and waits for the reply."""
    return actor.task is None and actor.hops == 0 and actor.account.role != "consumer"


def choose(rota: Rota, firsts: list[Task]) -> tuple[Task, Rota]:
    """From each person's first task. A priority jumps the queue, but not for ever."""
    served_at = {person: place for place, person in enumerate(rota.served)}
    in_turn = sorted(firsts, key=lambda task: (served_at.get(task.person, -1), task.seq))
    task = max(in_turn, key=lambda task: task.priority) if rota.jumps < MAX_JUMPS else in_turn[0]
    served = [*(person for person in rota.served if person != task.person), task.person]
    return task, Rota(rota.agent, served, 0 if task is in_turn[0] else rota.jumps + 1)


class FairLine(Generic[T]):
    """People take turns, and so do the Teams that work for each. A Team's items keep order."""

    def __init__(self) -> None:
        self._people: OrderedDict[str, OrderedDict[str | None, dict[T, None]]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._people)

    def join(self, party: Party, item: T) -> None:
        teams = self._people.setdefault(party.person, OrderedDict())
        teams.setdefault(party.team, {})[item] = None

    def take(self) -> T:
        person, teams = next(iter(self._people.items()))
        team, items = next(iter(teams.items()))
        self._people.move_to_end(person)
        teams.move_to_end(team)
        self.leave(Party(person, team), item := next(iter(items)))
        return item

    def leave(self, party: Party, item: T) -> None:
        teams = self._people.get(party.person)
        if not teams or item not in teams.get(party.team, ()):
            return
        del teams[party.team][item]
        if not teams[party.team]:
            del teams[party.team]
        if not teams:
            del self._people[party.person]
