"""Reading an agent's memory: a search of all of it, or one day's notes."""

import datetime
from itertools import islice
from typing import Annotated

from pydantic import Field

from hiclaw.domain import keys, memory, memory_words, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Body, Line, Title
from hiclaw.domain.memory import View
from hiclaw.domain.records import Json, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.remembering import memory_index, memory_views
from hiclaw.operations.remembering.memory_index import Index, Passage
from hiclaw.operations.storage import files

MAX_CANDIDATES = 500
MAX_DAY_OUTCOMES = 500
_TASKS = "tasks:"
# A task may commit a little after one that ended later, and clocks are set back.
_SLACK_SECONDS = 60


class Search(Body):
    query: Title
    limit: Annotated[int, Field(ge=1, le=50)] = 8
    person: Line | None = None


class Day(Body):
    day: Annotated[datetime.date, Field(lt=datetime.date(9999, 1, 1))] | None = None
    person: Line | None = None


def search(tx: Tx, actor: Actor, agent: str, request: Search) -> Json:
    view = memory_views.of_caller(tx, actor, agent, request.person)
    words = memory_words.sought(request.query)
    if not words:
        raise Invalid("The query needs a word or a number.")

    def candidates(index: Index) -> list[Passage]:
        shelves = [*_shelve_notes(tx, view, index), *_shelve_outcomes(tx, view, index)]
        return index.best(words, shelves, MAX_CANDIDATES)

    found = memory_index.consult(tx.settings, view.agent.name, candidates)
    results = filter(None, (_result(tx, view, passage) for passage in found))
    return {"results": list(islice(results, request.limit))}


def notes_of_day(tx: Tx, actor: Actor, agent: str, request: Day) -> Json:
    view = memory_views.of_caller(tx, actor, agent, request.person)
    day = request.day or memory_views.local_time(tx, tx.now).date()
    start, end = memory_views.midnight(tx, day), memory_views.midnight(tx, day, 1)
    notes = [
        {"key": key, "text": body}
        for key in (memory.daily_key(folder, day) for folder in view.daily_folders)
        if (body := files.text_of(tx, key, memory.MAX_NOTE_FILE_BYTES))
    ]
    ended = [
        task
        for task in memory_views.ended_since(tx, view.agent, start - 1)
        if start <= (task.finished_at or 0) < end and view.shows(task)
    ]
    outcomes = [memory_views.outcome_line(tx, task) for task in ended[-MAX_DAY_OUTCOMES:]]
    return {"day": day.isoformat(), "notes": notes, "outcomes": outcomes, "tasks": len(ended)}


def _shelve_notes(tx: Tx, view: View, index: Index) -> list[str]:
    """Only files that changed since the last search are read."""
    shelves = [folder + memory.LASTING for folder in view.folders]
    shelves += [folder + memory.DAILY for folder in view.daily_folders]
    for shelf in shelves:
        known = index.stamps(shelf)
        for file in files.live(tx, shelf):
            if file.key.endswith(".md") and known.pop(file.key, None) != file.hash:
                body = files.text_of(tx, file.key, memory.MAX_NOTE_FILE_BYTES) or ""
                index.put(shelf, file.key, file.hash, memory_words.passages(text.storable(body)))
        for deleted in known:
            index.remove(shelf, deleted)
    return shelves


def _shelve_outcomes(tx: Tx, view: View, index: Index) -> list[str]:
    last = index.stamps("progress").get(_TASKS)
    since = last - _SLACK_SECONDS if isinstance(last, float) else 0
    for task in memory_views.ended_since(tx, view.agent, since):
        line = memory_views.outcome_line(tx, task)
        index.put(_TASKS + memory.confided_in(task), task.id, task.finished_at, [(0, line)])
    index.put("progress", _TASKS, float(tx.now))
    return [_TASKS, _TASKS + view.confidant.room] if view.confidant else [_TASKS]


def _result(tx: Tx, view: View, passage: Passage) -> Json | None:
    if not passage.shelf.startswith(_TASKS):
        return {"key": passage.source, "line": passage.line, "text": passage.text}
    # Who may see a task changes, and a failed one may have been started again.
    task = tx.first(Task, id=passage.source)
    if task is None or task.finished_at is None or not view.shows(task):
        return None
    return {"key": keys.task_folder(task.id), "line": None, "text": passage.text}
