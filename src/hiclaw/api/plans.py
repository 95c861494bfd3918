"""Work that is planned ahead: projects and schedules."""

from functools import partial
from typing import Literal

from fastapi import APIRouter

from hiclaw.api.context import Books, RepeatKey, Who
from hiclaw.domain.records import Json, Project
from hiclaw.domain.requests import ProjectRequest, Replan, ScheduleChange, ScheduleRequest
from hiclaw.operations import repeats
from hiclaw.operations.work import planning, projects, schedules, task_views

router = APIRouter(tags=["projects and schedules"])


@router.post("/projects", status_code=201, max_body_size=16 << 20)
async def create_project(
    body: ProjectRequest, actor: Who, ledger: Books, key: RepeatKey = None
) -> Json:
    """Proposes a plan, which runs once a person confirms it. Takes an `Idempotency-Key`."""
    make = partial(projects.create, request=body)
    project = await ledger.write(lambda tx: repeats.once(tx, actor, key, body, Project, make))
    return await ledger.read(projects.get, actor, project.id)


@router.get("/projects")
async def list_projects(actor: Who, ledger: Books) -> Json:
    """The projects that the caller sees."""
    found = await ledger.read(projects.listing, actor)
    return {"projects": found, "total": len(found)}


@router.get("/projects/{project_id}")
async def get_project(project_id: str, actor: Who, ledger: Books) -> Json:
    """One project, with its tasks."""
    return await ledger.read(projects.get, actor, project_id)


@router.post("/projects/{project_id}/replan", max_body_size=16 << 20)
async def replan(project_id: str, body: Replan, actor: Who, ledger: Books) -> Json:
    """Takes the whole plan, and cancels unfinished tasks that it leaves out."""
    await ledger.write(
        lambda tx: planning.replan(tx, actor, projects.owned(tx, actor, project_id), body)
    )
    return await ledger.read(projects.get, actor, project_id)


@router.post("/projects/{project_id}/{action}")
async def act_on_project(
    project_id: str,
    action: Literal["confirm", "pause", "resume", "cancel", "complete"],
    actor: Who,
    ledger: Books,
) -> Json:
    """Steers the project."""
    await ledger.write(getattr(projects, action), actor, project_id)
    return await ledger.read(projects.get, actor, project_id)


@router.post("/schedules", status_code=201)
async def create_schedule(body: ScheduleRequest, actor: Who, ledger: Books) -> Json:
    """Makes a recurring task."""
    return schedules.view(await ledger.write(schedules.create, actor, body))


@router.get("/schedules")
async def list_schedules(actor: Who, ledger: Books) -> Json:
    """The schedules that the caller sees."""
    found = await ledger.read(schedules.listing, actor)
    return {"schedules": found, "total": len(found)}


@router.get("/schedules/{name}")
async def get_schedule(name: str, actor: Who, ledger: Books) -> Json:
    """One schedule."""
    return await ledger.read(schedules.get, actor, name)


@router.patch("/schedules/{name}")
async def change_schedule(name: str, body: ScheduleChange, actor: Who, ledger: Books) -> Json:
    """Changes the fields that are given."""
    return schedules.view(await ledger.write(schedules.change, actor, name, body))


@router.delete("/schedules/{name}", status_code=204)
async def delete_schedule(name: str, actor: Who, ledger: Books) -> None:
    """Deletes the schedule."""
    await ledger.write(schedules.delete, actor, name)


@router.post("/schedules/{name}/run", status_code=201)
async def run_schedule(name: str, actor: Who, ledger: Books) -> Json:
    """Gives out its task now."""
    return await ledger.write(
        lambda tx: task_views.detailed(tx, schedules.run_now(tx, actor, name))
    )
