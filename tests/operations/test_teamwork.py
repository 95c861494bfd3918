"""A Team's files, and chat commands that touch several tasks."""

import pytest

from hiclaw.domain import keys
from hiclaw.domain.errors import Conflict, Forbidden
from hiclaw.domain.mounts import Change, is_writable
from hiclaw.domain.records import Conversation, Pending, Task
from hiclaw.domain.requests import ScheduleRequest
from hiclaw.domain.transcript import Reply
from hiclaw.operations.messaging import chat, messages, rooms
from hiclaw.operations.spending import spend
from hiclaw.operations.storage import file_mounts, files
from hiclaw.operations.transcripts import conversations, turns
from hiclaw.operations.work import dispatch, reports, schedules, steering


@pytest.fixture(autouse=True)
def staff(books):
    books.create("Worker", "ada")
    books.create("Team", "team", leader={"name": "lead"}, workers=[{"name": "cy"}, {"name": "di"}])


def lead(books, delegate):
    """One turn of the Leader, which ends with it waiting for its subtasks."""
    lease, leader = books.claim("lead")
    made = delegate(leader)
    books.run(turns.record_reply, lease, Reply(model="m", text="Planned."), False, [])
    return made


def contents(books, task):
    return {file["path"]: books.bodies.read(file["hash"]).decode() for file in task.files}


def say(books, room, body):
    books.run(chat.say, books.admin, room, body)
    return books.said(room)[-1]


@pytest.mark.parametrize("reuses_subtask", [False, True])
def test_a_follow_up_to_a_team_delivers_the_new_files(books, reuses_subtask):
    first = books.new_task("team", budget={"tokens": 1000})
    old = lead(books, lambda leader: books.new_task("cy", by=leader))
    books.work("cy", writes={"app.py": "old", "README": "kept"})
    books.work("lead")
    second = books.run(steering.message, books.admin, first, "Make it new.")
    assert books.run(spend.meter_of, second.id).token_limit == 1000
    if reuses_subtask:
        subtask = lead(books, lambda leader: books.run(steering.message, leader, old, "New.").id)
    else:
        subtask = lead(books, lambda leader: books.new_task("cy", by=leader))
    mounts = books.run(
        lambda tx: file_mounts.mounts_for(tx, conversations.for_task(tx, tx.one(Task, id=subtask)))
    )
    assert f"shared/tasks/{second.id}/app.py" in books.run(files.snapshot, mounts)
    books.work("cy", writes={"app.py": "new"})
    assert contents(books, books.work("lead")) == {"README": "kept", "app.py": "new"}


def test_gathering_follows_deletions_and_lets_a_folder_replace_a_file(books):
    books.new_task("team", checks=["c"])
    parts = lead(books, lambda leader: [books.new_task(name, by=leader) for name in ("cy", "di")])
    books.work("cy", writes={"app": "file", "junk": "junk"})
    books.work("di", writes={"app/main.c": "code"})
    assert set(contents(books, books.work("lead", passes=False))) == {"app/main.c", "junk"}
    rework = lead(books, lambda leader: books.run(steering.message, leader, parts[0], "Tidy."))
    for path in ("app", "junk"):
        books.run(files.write, "cy", Change(keys.task_folder(rework.id) + path, 0))
    books.work("cy")
    assert contents(books, books.work("lead")) == {"app/main.c": "code"}


def test_stop_reaches_a_waiting_leaders_subtasks_and_resume_undoes_it(books):
    books.new_task("team")
    subtask = lead(books, lambda leader: books.new_task("cy", by=leader))
    books.claim("cy")
    assert "Stopped lead" in say(books, "leader-dm-lead", "/stop")
    assert books.task(subtask).reason == "paused"
    say(books, "leader-dm-lead", "/resume")
    assert books.task(subtask).state == "queued"


def test_stop_reaches_a_reviewer(books):
    task_id = books.new_task("cy", reviewer="ada")
    books.work("cy")
    say(books, "worker-ada", "/stop")
    assert not books.find(Conversation, agent="ada", due=True)
    say(books, "worker-ada", "/resume")
    assert books.task(task_id).state == "review"
    assert books.find(Conversation, agent="ada", due=True)


def test_stopping_a_queue_takes_one_notice_and_one_resume(books):
    for _ in range(30):
        books.new_task("ada")
    before = len(books.said("manager"))
    assert "Paused 30 tasks" in say(books, "worker-ada", "/stop")
    assert len(books.said("manager")) == before
    assert say(books, "worker-ada", "/resume") == "Resumed 30 tasks."


def test_words_are_never_taken_for_an_id_or_a_model(books):
    task_id = books.new_task("ada")
    assert "does not start with an id" in say(books, "manager", "/cancel nightly-report")
    say(books, "manager", "/reset please")
    assert (books.task(task_id).state, books.actor("manager").account.model_override) == (
        "queued",
        "",
    )


def test_a_new_assignee_is_told_what_people_said(books):
    task_id = books.new_task("ada")
    lease, _ = books.claim("ada")
    say(books, "worker-ada", "use semicolons")
    books.run(turns.begin_step, lease, 0)
    task = books.run(steering.reassign, books.admin, task_id, "cy")
    assert "> use semicolons" in books.run(reports.brief, task)


def test_a_second_reply_to_a_result_joins_the_follow_up(books):
    done = books.new_task("ada")
    books.work("ada")
    first, second = (books.run(steering.message, books.admin, done, words) for words in "ab")
    assert first.id == second.id
    assert [pending.text for pending in books.find(Pending)] == ["[admin] b"]


def test_piled_up_reports_do_not_flood_a_coordinator(books):
    say(books, "manager", "hello")
    (desk,) = books.find(Conversation)
    for _ in range(200):
        books.run(conversations.deliver, desk, "[server] " + "x" * 1200, "admin", wakes=False)
    (lease,) = books.run(dispatch.claim_turns, "test", "manager", False)
    heard = [entry.content["text"] for entry in books.run(turns.begin_step, lease, 0).entries]
    assert "[admin] hello" in heard
    assert sum(map(len, heard)) < 35_000


def test_private_work_can_write_nowhere_that_others_read(books):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    task_id = books.new_task("cy", by=books.actor("pat", room="dm-pat"))
    books.claim("cy")
    mounts = books.run(file_mounts.mounts_for, *books.find(Conversation, task=task_id))
    wanted = [f"shared/tasks/{task_id}/a", "agents/cy/notes.md", "teams/team/shared/a"]
    assert [is_writable(mounts, key) for key in wanted] == [True, False, False]


def test_an_agent_at_public_work_reads_nothing_private(books):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    pat = books.actor("pat", room="dm-pat")
    task = {"title": "t", "spec": "s", "assignee": "ada"}
    books.run(
        schedules.create, pat, ScheduleRequest.parse({"name": "s", "cron": "@daily", "task": task})
    )
    books.new_task("ada", by=pat)
    books.work("ada")
    books.new_task("ada")
    _, worker = books.claim("ada")
    assert [room["id"] for room in books.run(rooms.listing, worker)] == ["worker-ada"]
    assert books.run(schedules.listing, worker) == []
    manager = books.actor("manager", person="admin", room="worker-ada")
    for agent, room in ((worker, "dm-pat.ada"), (manager, "manager")):
        with pytest.raises(Forbidden):
            books.run(messages.history, agent, room, 10, None, None)


def test_work_for_another_person_cannot_rewrite_the_shared_notes(books):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    books.new_task("ada", by=books.actor("pat"))
    body = books.bodies.put(b"planted")
    change = Change("agents/ada/memory/2027-01-04.md", 0, body.hash, body.size)
    versions, notes = books.run(files.save_step, books.claim("ada")[1], [change], "")
    assert (versions, len(notes)) == ({}, 1)


def failed_part(books):
    whole = books.new_task("team")
    part = lead(books, lambda leader: books.new_task("cy", by=leader, maxAttempts=1))
    assert books.work("cy", passes=False).state == "failed"
    return whole, part


@pytest.mark.parametrize("ending", ["done", "cancelled"])
def test_a_failed_subtask_stays_failed_once_its_parent_has_ended(books, ending):
    whole, part = failed_part(books)
    if ending == "done":
        books.work("lead")
    else:
        books.run(steering.cancel, books.admin, whole)
    for way, *args in [
        (steering.retry,),
        (steering.message, "Again."),
        (steering.reassign, "team"),
    ]:
        with pytest.raises(Conflict, match=f"is part of {whole}, which is {ending}"):
            books.run(way, books.admin, part, *args)


def test_accepting_a_failed_parent_ends_the_subtask_that_was_tried_again(books):
    whole, part = failed_part(books)
    for _ in range(3):
        books.work("lead", passes=False)
    assert books.run(steering.retry, books.admin, part).state == "queued"
    books.run(steering.accept, books.admin, whole)
    assert (books.task(whole).state, books.task(part).state) == ("done", "cancelled")
