"""Tasks."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from hiclaw.api.context import Books, RepeatKey, Who
from hiclaw.api.downloads import download, download_headers
from hiclaw.domain.fields import Body, Line, Prose, Text
from hiclaw.domain.lifecycle import State
from hiclaw.domain.mounts import Placed
from hiclaw.domain.records import Json, Task
from hiclaw.domain.requests import Amendment, TaskRequest
from hiclaw.files.archive import zipped
from hiclaw.files.store import CHUNK_BYTES
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory, repeats
from hiclaw.operations.overview import task_log
from hiclaw.operations.overview.task_search import Filter
from hiclaw.operations.work import hand_in, steering, task_views, tasks

router = APIRouter(prefix="/tasks", tags=["tasks"])


class Note(Body):
    note: Text = ""


class Words(Body):
    body: Prose


class Reassignment(Body):
    assignee: Line


class HandIn(Body):
    summary: Text = ""


class Review(Note):
    approve: bool


async def _changed(ledger: Ledger, operation: Callable[..., Task], *arguments: object) -> Json:
    def run(tx: Tx) -> tuple[Task, Json]:
        task = tx.one(Task, id=operation(tx, *arguments).id)
        return task, task_views.detailed(tx, task)

    task, view = await ledger.write(run)
    if view["totalFiles"] > len(view["files"]):  # no other write need wait for so long a list
        view |= await asyncio.to_thread(task_views.files_of, task)
    return view


@router.post("", status_code=201, max_body_size=16 << 20)
async def create(body: TaskRequest, actor: Who, ledger: Books, key: RepeatKey = None) -> Json:
    """Gives out a task. Takes an `Idempotency-Key`."""
    make = partial(tasks.create, request=body)
    return await _changed(ledger, repeats.once, actor, key, body, Task, make)


@router.get("")
async def listing(
    actor: Who,
    ledger: Books,
    state: Annotated[tuple[State, ...], Query()] = (),
    assignee: str | None = None,
    team: str | None = None,
    person: str | None = None,
    project: str | None = None,
    schedule: str | None = None,
    q: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    before: str | None = None,
) -> Json:
    """`{tasks, total}`, newest first. `q` is words that must all be in the title or id, and
    `before` is an id."""
    wanted = Filter(state, assignee, team, person, project, schedule, q)
    return await ledger.read(task_views.listing, actor, wanted, limit, before)


@router.get("/{task_id}")
async def get(task_id: str, actor: Who, ledger: Books) -> Json:
    """One task, with its `state`, `reason`, `verified`, `attempts`, `usage` and `files`."""
    return await ledger.read(task_views.get, actor, task_id)


@router.patch("/{task_id}")
async def amend(task_id: str, body: Amendment, actor: Who, ledger: Books) -> Json:
    """Amends an open task."""
    return await _changed(ledger, steering.amend, actor, task_id, body)


@router.get("/{task_id}/log")
async def log(task_id: str, actor: Who, ledger: Books) -> Json:
    """Its events and steps."""
    return await ledger.read(
        lambda tx: {
            "events": task_log.events(tx, actor, task_id, task_log.Window()),
            "steps": task_log.steps(tx, actor, task_id, task_log.Window()),
        }
    )


@router.get("/{task_id}/files/{path:path}")
async def handed_in_file(task_id: str, path: str, actor: Who, ledger: Books) -> Response:
    """The file as it was handed in, whatever has been written to its key since."""
    file = await ledger.read(task_views.handed_in, actor, task_id, path)
    return download(ledger.bodies, path, Placed(file["hash"], file["size"]))


@router.get("/{task_id}/archive")
async def archive(task_id: str, actor: Who, ledger: Books) -> Response:
    """The hand-in as a ZIP."""
    task = await ledger.read(directory.task, actor, task_id)
    file = await asyncio.to_thread(zipped, ledger.bodies, task)
    headers = download_headers(f"{task.id}.zip")
    return StreamingResponse(_chunks(file), media_type="application/zip", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


@router.post("/{task_id}/message")
async def message(task_id: str, body: Words, actor: Who, ledger: Books) -> Json:
    """Steer the task or answer its question. On a done task, this returns a follow-up."""
    return await _changed(ledger, steering.message, actor, task_id, body.body)


@router.post("/{task_id}/reassign")
async def reassign(task_id: str, body: Reassignment, actor: Who, ledger: Books) -> Json:
    """Gives the task, with its files, to someone else."""
    return await _changed(ledger, steering.reassign, actor, task_id, body.assignee)


@router.post("/{task_id}/takeover")
async def take_over(task_id: str, actor: Who, ledger: Books) -> Json:
    """Makes the task the caller's own."""
    return await _changed(ledger, steering.take_over, actor, task_id)


@router.post("/{task_id}/submit")
async def submit(task_id: str, actor: Who, ledger: Books, body: HandIn | None = None) -> Json:
    """Hands in a task that was taken over, to the same checks."""
    return await _changed(ledger, hand_in.submit, actor, task_id, body.summary if body else "")


@router.post("/{task_id}/review")
async def review(task_id: str, body: Review, actor: Who, ledger: Books) -> Json:
    """Passes a task in review, or sends it back."""
    return await _changed(ledger, hand_in.review, actor, task_id, body.approve, body.note)


@router.post("/{task_id}/pause")
async def pause(task_id: str, actor: Who, ledger: Books) -> Json:
    """Stops the task where it is."""
    return await _changed(ledger, steering.pause, actor, task_id)


@router.post("/{task_id}/{action}")
async def steer(
    task_id: str,
    action: Literal["cancel", "resume", "retry", "accept"],
    actor: Who,
    ledger: Books,
    body: Note | None = None,
) -> Json:
    """Steers the task. `accept` overrides its checks and review."""
    return await _changed(
        ledger, getattr(steering, action), actor, task_id, body.note if body else ""
    )
