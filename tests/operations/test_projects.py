import json

import pytest

from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound
from hiclaw.domain.records import Conversation, Project, Task
from hiclaw.domain.requests import ProjectRequest, Replan
from hiclaw.operations.messaging import chat
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import file_access
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import hand_in, patrol, planning, projects, steering, transitions


def step(label, assignee, *needs, **fields):
    basics = {"id": label, "title": label, "spec": "Do it.", "assignee": assignee}
    return basics | {"dependsOn": list(needs)} | fields


DIAMOND = [
    step("design", "ann", phase="Design"),
    step("front", "ann", "design", phase="Build"),
    step("back", "bob", "design", phase="Build"),
    step("verify", "cy", "front", "back", phase="Verify", returnTo="back"),
]


class Plan:
    """A project, with its tasks by title."""

    def __init__(self, books, steps=DIAMOND, by=None, confirm=True, title="Shop"):
        self.books = books
        request = ProjectRequest.parse({"title": title, "tasks": steps})
        self.id = books.run(projects.create, by or books.admin, request).id
        if confirm:
            self.do(projects.confirm)

    def do(self, operation, *args, by=None):
        return self.books.run(operation, by or self.books.admin, self.id, *args)

    def replan(self, steps, by=None):
        plan = Replan.parse({"tasks": steps})
        self.books.run(planning.replan, by or self.books.admin, self.record, plan)

    def kept(self, title, *needs, **fields):
        task = self[title]
        return step(task.id, task.assignee, *needs) | {"title": title} | fields

    def file(self, name="plan.md"):
        key = f"shared/projects/{self.id}/{name}"
        return self.books.run(file_access.fetch, self.books.admin, key).content.decode()

    def __getitem__(self, title):
        return self.books.find(Task, project=self.id, title=title, order="seq")[-1]

    @property
    def record(self):
        return self.books.find(Project, id=self.id)[0]

    @property
    def states(self):
        return [task.state for task in self.books.find(Task, project=self.id, order="seq")]


def hire(books):
    for name in ("ann", "bob", "cy"):
        books.create("Worker", name)
    return books


@pytest.fixture
def books(books):
    return hire(books)


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([step("a", "ann", "b"), step("b", "ann", "a")], "wait for each other: a → b → a"),
        ([step("a", "ann", "a")], "wait for each other"),
        ([step("a", "ann"), step("b", "ann", "z")], "Task b: it depends on z"),
        ([step("a", "ann"), step("a", "bob")], "listed twice"),
        ([step("a", "ann"), step("b", "zed")], "Task b: There is no Worker or Team"),
        ([step("a", "ann"), step("b", "bob", returnTo="a")], "only to a task that it depends on"),
    ],
)
def test_a_faulty_plan_leaves_nothing(books, steps, problem):
    with pytest.raises(Invalid, match=problem):
        Plan(books, steps)
    assert not books.find(Project) + books.find(Task)


@pytest.mark.parametrize("words", ["confirm", "Confirm.", "确认", "/approve"])
def test_nothing_starts_until_a_person_confirms(books, words):
    manager = books.actor("manager", person="admin", room="manager")
    plan = Plan(books, by=manager, confirm=False)
    assert "4. verify (cy; 0 checks; after" in books.said("manager")[-1]
    with pytest.raises(Forbidden):
        plan.do(projects.confirm, by=manager)
    assert plan.states == ["waiting"] * 4
    books.run(chat.say, books.admin, "manager", words)
    assert plan.states == ["queued", "waiting", "waiting", "waiting"]
    assert not books.find(Conversation, due=True)


def test_yolo_confirms_with_a_notice_for_as_long_as_it_is_on(books):
    books.run(system.set_yolo, books.admin, True)
    assert Plan(books, confirm=False).record.state == "active"
    assert "YOLO mode confirmed the plan" in books.said("manager")[-1]
    books.run(system.set_yolo, books.admin, False)
    assert Plan(books, confirm=False).record.state == "planning"


def test_the_documents_follow_a_diamond_to_its_end(books):
    plan = Plan(books)
    books.work("ann")
    assert plan.states == ["done", "queued", "queued", "waiting"]
    books.claim("ann")
    design, front, back, verify = (plan[item["id"]].id for item in DIAMOND)
    lines = plan.file().splitlines()
    assert lines[:4] == ["# Project: Shop", "", f"**ID**: {plan.id}", "**Status**: active"]
    assert [line for line in lines if line.startswith("##")] == [
        "## Team",
        "## Task Plan",
        "### Phase 1: Design",
        "### Phase 2: Build",
        "### Phase 3: Verify",
        "## Change Log",
    ]
    assert f"- [x] {design} — design (assigned: @ann:hiclaw.local)" in lines
    assert f"  - Result: shared/tasks/{design}/result.md" in lines
    assert f"- [~] {front} — front (assigned: @ann:hiclaw.local, depends on: {design})" in lines
    assert f"  - **On REVISION_NEEDED**: return to {back}" in lines
    plan.do(projects.pause)
    plan.do(projects.resume)
    assert [books.work(name).id for name in ("bob", "ann", "cy")] == [back, front, verify]
    assert json.loads(plan.file("meta.json")) == {
        "project_id": plan.id,
        "title": "Shop",
        "project_room_id": None,
        "status": "completed",
        "workers": ["ann", "bob", "cy"],
        "requester": "admin",
        "created_at": "2027-01-04T08:00:00Z",
        "confirmed_at": "2027-01-04T08:00:00Z",
    }
    assert sum("[Project Completed]" in said for said in books.said("manager")) == 1


def test_a_leaders_project_has_the_team_format(books):
    books.create("Team", "web", leader={"name": "lea"}, workers=[{"name": "dev"}])
    leader = books.actor("lea", person="admin", room="leader-dm-lea")
    plan = Plan(books, [step("a", "dev"), step("b", "dev", "a")], by=leader)
    for part in ("# Team Project: Shop", "**Team**: web", "## DAG Task Plan", ", depends: task-"):
        assert part in plan.file()
    assert json.loads(plan.file("meta.json"))["team"] == "web"


@pytest.mark.parametrize(("fields", "reworker"), [({}, "bob"), ({"reassignTo": "ann"}, "ann")])
def test_a_review_returns_work_and_waits_for_it(books, fields, reworker):
    plan = Plan(
        books, [step("draft", "bob"), step("read", "cy", "draft", returnTo="draft", **fields)]
    )
    first = books.work("bob", writes={"a.txt": "one"})
    _, reviewer = books.claim("cy")
    books.run(hand_in.request_revision, reviewer, plan["read"].id, "Too short.")
    revision = plan["draft"]
    assert (revision.revises, revision.assignee) == (first.id, reworker)
    assert plan.states == ["done", "waiting", "queued"]
    assert f"- [→] {revision.id}" in plan.file()
    assert [file["path"] for file in books.work(reworker).files] == ["a.txt"]
    books.work("cy")
    assert plan.record.state == "completed"


def test_resuming_a_project_leaves_a_task_that_was_paused_by_itself(books):
    plan = Plan(books)
    books.work("ann")
    books.run(steering.pause, books.admin, plan["back"].id)
    plan.do(projects.pause)
    assert plan.states == ["done", "blocked", "blocked", "waiting"]
    plan.do(projects.resume)
    assert plan.states == ["done", "queued", "blocked", "waiting"]


def test_an_answer_starts_nothing_in_a_paused_project(books):
    plan = Plan(books)
    _, ann = books.claim("ann")
    books.run(transitions.block, ann, plan["design"], "question", "Which colour?")
    plan.do(projects.pause)
    books.run(steering.message, books.admin, plan["design"].id, "Blue.")
    assert plan["design"].state == "waiting"
    plan.do(projects.resume)
    assert plan["design"].state == "queued"


def test_a_review_that_waited_for_its_budget_stays_put_in_a_paused_project(books):
    plan = Plan(books, [step("design", "ann", reviewer="bob")])
    task = books.work("ann")
    books.run(transitions.block, books.admin, task, "budget", "Short.", retry_at=books.now)
    plan.do(projects.pause)
    books.run(patrol.tick)
    assert plan["design"].reason == "paused"
    plan.do(projects.resume)
    assert plan["design"].state == "review"


def test_replanning_keeps_changes_adds_and_drops(books):
    plan = Plan(books)
    design = books.work("ann").id
    plan.replan(
        [
            plan.kept("back", design, "docs", spec="In Go.", assignee="cy"),
            step("docs", "ann", design),
        ]
    )
    assert plan.states == ["done", "cancelled", "waiting", "cancelled", "queued"]
    assert (plan["back"].assignee, plan["back"].spec) == ("cy", "In Go.")
    books.work("ann")
    books.work("cy")
    assert plan.record.state == "completed"


def test_replanning_frees_a_task_whose_dependency_failed(books):
    plan = Plan(books, [step("a", "ann", maxAttempts=1), step("b", "bob", "a")])
    books.work("ann", passes=False)
    assert plan.states == ["failed", "blocked"]
    plan.replan([plan.kept("b")])
    assert plan.states == ["cancelled", "queued"]


def test_replanning_drops_no_field_in_silence(books):
    plan = Plan(books, [step("a", "ann")])
    with pytest.raises(Invalid, match="its reviewer cannot change"):
        plan.replan([plan.kept("a", reviewer="bob")])


def test_cancelling_ends_every_task_and_blames_no_dependency(books):
    plan = Plan(books)
    books.claim("ann")
    plan.do(projects.cancel)
    assert (plan.record.state, plan.states) == ("cancelled", ["cancelled"] * 4)
    assert not any("blocked" in said for said in books.said(f"project-{plan.id}"))
    with pytest.raises(Conflict, match="is cancelled"):
        plan.do(projects.resume)


def test_completing_keeps_what_is_done_but_interrupts_nothing(books):
    plan = Plan(books)
    books.work("ann")
    with pytest.raises(Conflict, match="still queued"):
        plan.do(projects.complete)
    plan.do(projects.pause)
    assert plan.do(projects.complete).state == "completed"
    assert plan.states == ["done", "cancelled", "cancelled", "cancelled"]


def test_a_projects_room_follows_peoples_rights(books):
    books.create("Human", "eve", displayName="Eve", permissionLevel=1)
    books.create("Human", "pat", displayName="Pat", permissionLevel=3, accessibleWorkers=["ann"])
    eve, pat = books.actor("eve"), books.actor("pat")
    shared = Plan(books)
    private = Plan(
        books, [step("a", "ann")], books.actor("manager", person="pat", room=pat.person.room)
    )
    assert [found["id"] for found in books.run(projects.listing, eve)] == [shared.id]
    assert [found["id"] for found in books.run(projects.listing, pat)] == [private.id]
    with pytest.raises(Forbidden, match="Only admin"):
        shared.do(projects.cancel, by=eve)
    books.run(resources.update, books.admin, "Human", "eve", {"permissionLevel": 3})
    books.run(projects.update_rooms)
    with pytest.raises(NotFound):
        shared.do(projects.get, by=books.actor("eve"))
