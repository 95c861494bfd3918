from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiclaw.domain.errors import Conflict, Forbidden, Refusal
from hiclaw.domain.records import Dependency, Event, Message, Project, Task
from hiclaw.operations.staff import resources
from hiclaw.operations.work import planning, projects, steering, tasks
from tests.operations.test_projects import Plan, hire, step
from tests.support.books import Books

PIECES = [
    *("(assigned: @bob)", "—", "(", "）", "Work", "Phase 2:", "Project:", "## Change Log", "- [x]"),
    *("修复", "\u2028", "\n", " ", "`", "**ID**: x", "a", "\ufeff", "-", "\\", "\u200b"),
]
odd = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(str.strip)


def everything(books):
    return [books.find(record) for record in (Task, Project, Dependency, Event, Message)]


def save(plan, markdown, **options):
    plan.do(projects.edit_plan, markdown.encode(), **options)


@pytest.fixture
def plan(books):
    return Plan(hire(books))


def happen(books, plan, event, task):
    admin = books.admin
    if event in ("work", "fail"):
        for queued in books.find(Task, state="queued", assignee=("ann", "bob", "cy", "lea"))[:1]:
            books.work(queued.assignee, passes=event == "work")
    elif event == "rework":
        for done in books.find(Task, state="done")[:1]:
            books.run(tasks.rework, admin, done, "Again.")
    elif event == "pause":
        plan.do(projects.pause)
    elif event == "delete":
        kind, name = ("Team", "web") if task.team else ("Worker", task.reassign_to or task.assignee)
        books.run(resources.delete, admin, kind, name)
    else:
        books.run(getattr(steering, event), admin, task.id)


@settings(max_examples=60)
@given(st.data())
def test_an_unedited_plan_put_back_changes_nothing(tmp_path_factory, data):
    with Books(tmp_path_factory.mktemp("books")) as books:
        for name in ("ann", "bob", "cy"):
            books.create("Worker", name, workerName=f"{name}.w")
        books.create("Team", "web", leader={"name": "lea"})
        steps = [step("last", "cy")]
        for number in range(data.draw(st.integers(1, 4))):
            needs = data.draw(st.sets(st.sampled_from(range(number)))) if number else set()
            fields = {
                "title": data.draw(odd),
                "spec": data.draw(odd),
                "phase": data.draw(st.just("") | odd),
                "returnTo": f"t{min(needs)}" if needs else "",
                "reassignTo": data.draw(st.sampled_from(["", "bob"])),
                "maxAttempts": 1,
            }
            assignee = data.draw(st.sampled_from(["ann", "bob", "web"]))
            steps.insert(-1, step(f"t{number}", assignee, *(f"t{n}" for n in needs), **fields))
        steps[-1]["dependsOn"] = ["t0"]
        plan = Plan(books, steps, title=data.draw(odd))
        events = [
            "work",
            "work",
            "rework",
            "fail",
            "cancel",
            "resume",
            "take_over",
            "delete",
            "pause",
        ]
        for event in data.draw(st.lists(st.sampled_from(events), min_size=3, max_size=8)):
            found = books.find(Task, order="seq")
            with suppress(Refusal):
                happen(books, plan, event, found[data.draw(st.integers(0, len(found) - 1))])
            if plan.record.state != "completed":
                before = everything(books)
                save(plan, plan.file())
                assert everything(books) == before


def test_an_edit_renames_reassigns_rewires_adds_and_drops(books, plan):
    design, front, back = (plan[title].id for title in ("design", "front", "back"))
    lines = (
        plan.file()
        .replace("Shop", "商店")
        .replace("— back (assigned: @bob", "— API (assigned: @cy")
    )
    lines = lines.replace(f"{front}, ", "").replace(f", {front}", "").splitlines()
    lines = [line for line in lines if front not in line]
    at = lines.index("## Change Log")
    lines[at:at] = [
        "### Launch",
        f"* [ ] new - Announce (assigned: bob, depends on: {design})",
        "    * Spec: Write a post.",
    ]
    save(plan, "\ufeff" + "\r\n".join([*lines, "- The client changed their mind"]))
    assert (plan.record.title, plan["API"].id, plan["API"].assignee) == ("商店", back, "cy")
    assert plan["front"].state == "cancelled"
    assert [edge.needs for edge in books.find(Dependency, task=plan["verify"].id)] == [back]
    added = plan["Announce"]
    assert (added.spec, added.phase, added.state) == ("Write a post.", "Launch", "waiting")
    assert plan.file().endswith("admin: The client changed their mind\n")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("back (assigned: @bob", "back (assigned: @bbo", "no Worker or Team named 'bbo'"),
        ("- [ ] {back}", "- [x] {back}", "not by a tick"),
        ("— design", "— layout", "it is done"),
        ("bob:hiclaw.local, depends on: {design}", "bob, depends on: {verify}", "for each other"),
        ("bob:hiclaw.local, depends on: {design}", "bob, depends on: nil", "not in the plan"),
        ("— back", "— " + "x" * 201, "at most 200"),
        ("Project: Shop", "Project: " + "x" * 201, "at most 200"),
        ("**Status**: active", "**Status**: paused", "the project is active"),
        ("**ID**: proj-", "**ID**: proj-0", "not the plan of"),
    ],
)
def test_a_faulty_edit_is_refused_with_its_line_and_changes_nothing(books, plan, old, new, problem):
    books.work("ann")
    ids = {title: plan[title].id for title in ("design", "back", "verify")}
    old, new = old.format(**ids), new.format(**ids)
    markdown = plan.file().replace("— front", "— a good edit beside it")
    number = markdown[: markdown.index(old)].count("\n") + 1
    before = everything(books)
    with pytest.raises(Refusal, match=f"plan.md line {number}: .*{problem}"):
        save(plan, markdown.replace(old, new))
    assert everything(books) == before


def test_a_copy_survives_progress_but_not_another_change_of_plan(books, plan):
    copy = plan.file()
    books.work("ann")
    save(plan, copy.replace("— back", "— API"))
    assert plan["API"].state == "queued"
    with pytest.raises(Conflict, match="changed since this copy"):
        save(plan, copy + "- A note of my own\n")


def test_another_encoding_is_refused_with_its_line(plan):
    with pytest.raises(Refusal, match=r"line 1: .*save the file as UTF-8"):
        plan.do(projects.edit_plan, plan.file().encode("utf-16"))


def test_an_agent_cannot_edit_the_plan(books, plan):
    with pytest.raises(Forbidden):
        save(plan, plan.file(), by=books.actor("manager", person="admin"))


def test_a_full_plan_with_a_revision_can_still_be_edited_but_not_grow(books, monkeypatch):
    monkeypatch.setattr(planning, "MAX_PLAN_TASKS", 50)
    plan = Plan(hire(books), [step(f"t{number}", "ann") for number in range(50)])
    books.run(tasks.rework, books.admin, books.work("ann"), "Again.")
    save(plan, plan.file().replace("— t7 ", "— seven "))
    assert plan["seven"].state == "queued"
    with pytest.raises(Refusal, match="at most 50 unfinished"):
        save(plan, plan.file().replace("## Change", "- [ ] x — More (assigned: ann)\n## Change"))
