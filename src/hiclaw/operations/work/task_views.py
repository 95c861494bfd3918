"""Tasks as the API, the CLI and the console show them."""

import sqlalchemy as sa

from hiclaw.domain import budgets, documents, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import NotFound
from hiclaw.domain.records import (
    Account,
    HandedIn,
    Json,
    Meter,
    Project,
    Setting,
    Task,
)
from hiclaw.domain.words import Reader, Words, phrase, render, shortened, term
from hiclaw.ledger.preloaded import Preloaded
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.materials import shares
from hiclaw.operations.overview import task_search
from hiclaw.operations.overview.task_search import TASKS, Filter
from hiclaw.operations.personal import readers
from hiclaw.operations.spending import spend
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import readiness, reports

MAX_FILES_LISTED = 100
_UNFINISHED = sa.select(TASKS.c.id).where(
    TASKS.c.id.in_(sa.bindparam("ids", expanding=True)), TASKS.c.state != "done"
)


def get(tx: Tx, actor: Actor, task_id: str) -> Json:
    task = directory.task(tx, actor, task_id)
    return detailed(tx, task, readers.of(actor.account, tx.settings)) | files_of(task)


def detailed(tx: Tx, task: Task, reader: Reader = readers.MODELS) -> Json:
    return views(tx, [task], reader)[0] | {
        "spec": task.spec,
        "setup": task.setup,
        "checkOutput": task.check_output,
        "subtasks": [sub.id for sub in tx.find(Task, parent=task.id, order="seq")],
    }


def listing(
    tx: Tx, actor: Actor, wanted: Filter | None = None, limit: int = 500, before: str | None = None
) -> Json:
    """Newest first. `total` counts every match, and `before` names the last task of a page."""
    page, total = task_search.page(tx, actor, wanted or Filter(), limit, before)
    return {"tasks": views(tx, page, readers.of(actor.account, tx.settings)), "total": total}


def handed_in(tx: Tx, actor: Actor, task_id: str, path: str) -> HandedIn:
    for file in directory.task(tx, actor, task_id).files:
        if file["path"] == path:
            return file
    raise NotFound(f"{task_id} handed in no file {path!r}.")


def waits_for(tx: Tx, task: Task, unmet: list[str] | None = None) -> str | None:
    """`unmet` has its unfinished dependencies, if they are known already."""
    if task.state == "blocked":
        why = phrase("{reason}: {why}", reason=term(task.reason), why=task.why)
        return shortened(why, 400)
    if task.state == "review":
        return phrase("review by {reviewer}", reviewer=task.reviewer)
    if task.state == "waiting":
        if unmet is None:
            unmet = [task_id for task_id, _ in readiness.unmet(tx, task)]
        if unmet:
            return text.one_line(", ".join(unmet))
        project = tx.one(Project, id=task.project) if task.project else None
        if project and project.state in ("planning", "paused"):
            return (
                phrase("the plan's confirmation")
                if project.state == "planning"
                else phrase("its project")
            )
        return (
            phrase("a copy of a host folder")
            if shares.is_awaited(tx, task)
            else phrase("its subtasks")
        )
    if task.state != "queued":
        return None
    assignee = tx.first(Account, name=task.assignee)
    if assignee is None or assignee.is_person:
        return phrase("{assignee} to hand it in", assignee=task.assignee)
    if switches.is_on(tx, "paused"):
        return phrase("everything to be resumed")
    if not assignee.can_work:
        return phrase("{assignee}: ", assignee=assignee.name) + (
            assignee.obstacle or phrase("it is stopped")
        )
    running = tx.first(Task, assignee=task.assignee, state="running")
    return (
        phrase("{assignee} to finish another task", assignee=task.assignee)
        if running
        else phrase("a free slot")
    )


def _waits_of(
    tx: Tx, page: list[Task], needs: dict[str, list[str]], reader: Reader
) -> dict[str, str]:
    needed = tuple({other for task in page if task.state == "waiting" for other in needs[task.id]})
    unfinished = {found for (found,) in tx.rows(_UNFINISHED, {"ids": needed})} if needed else set()
    if len(page) > 1:
        tx = Preloaded(tx)
        owed = tuple({task.assignee for task in page if task.state == "queued"})
        tx.load(Account, "name", name=owed)
        tx.load(Task, "assignee state", assignee=owed, state="running")
        tx.load(Project, "id", id=tuple({task.project for task in page if task.project}))
        tx.load(Setting, "name", name="paused")
    return {
        task.id: render(waiting, reader)
        for task in page
        if (waiting := waits_for(tx, task, [n for n in needs[task.id] if n in unfinished]))
    }


def line(tx: Tx, task: Task) -> Words:
    waiting = waits_for(tx, task)
    if task.state == "done":
        state = phrase("done, {verified}", verified=term(task.verified))
    elif task.state == "blocked":
        state = phrase("blocked, {why}", why=waiting)
    elif waiting:
        state = phrase("{state}, waits for {waiting}", state=term(task.state), waiting=waiting)
    else:
        state = term(task.verified or task.state)
    return phrase(
        "- {task} ({assignee}): {state}",
        task=reports.label(task),
        assignee=task.assignee,
        state=state,
    )


def views(tx: Tx, page: list[Task], reader: Reader = readers.MODELS) -> list[Json]:
    scopes = tuple(budgets.task_scope(task.id) for task in page)
    meters = {meter.scope: meter for meter in tx.find(Meter, scope=scopes)}
    needs = directory.needs_by_task(tx, page)
    waits = _waits_of(tx, page, needs, reader)
    return [
        _view(task)
        | files_of(task, MAX_FILES_LISTED)
        | spend.view(meters[scope])
        | {"dependsOn": needs[task.id], "waitsFor": waits.get(task.id)}
        | {"detail": render(task.why, reader), "budgetScope": task.budget_scope or None}
        for task, scope in zip(page, scopes, strict=True)
    ]


def files_of(task: Task, most: int | None = None) -> Json:
    handed_in = keys.presentable(task.files)
    return {
        "files": [
            {
                "path": file["path"],
                "key": keys.task_folder(task.id) + file["path"],
                "size": file["size"],
                "hash": file["hash"],
                "executable": file["executable"],
                "url": reports.attachment(task, file)["url"],
            }
            for file in handed_in[:most]
        ],
        "totalFiles": len(handed_in),
    }


def _view(task: Task) -> Json:
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "reason": task.reason,
        "verified": task.verified,
        "testsBy": documents.whose_tests(task) if task.attempts else None,
        "assignee": task.asked_of,
        "heldBy": task.assignee,
        "requester": task.requester,
        "person": task.person,
        "reviewer": task.reviewer,
        "attempts": task.attempts,
        "maxAttempts": task.max_attempts,
        "priority": task.priority,
        "checks": task.checks,
        "deliverables": task.deliverables,
        "summary": task.summary,
        "parent": task.parent,
        "project": task.project,
        "repo": task.repo,
        "phase": task.phase,
        "revises": task.revises,
        "schedule": task.schedule,
        "private": task.private,
        "room": task.work_room,
        "createdAt": text.timestamp(task.created_at),
        "updatedAt": text.timestamp(task.updated_at),
    }
