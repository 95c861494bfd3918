"""Events from a homeserver, and what a reaction, an edit or a deletion may change."""

from functools import reduce

import orjson
import pytest

from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.matrix_records import Arrival
from hiclaw.domain.records import Delivery, Message, Project
from hiclaw.domain.requests import Amendment, ProjectRequest, Replan
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import inbound, outbox, receipts
from hiclaw.operations import audit
from hiclaw.operations.messaging import chat, corrections, direct_chats, reactions
from hiclaw.operations.overview import task_log
from hiclaw.operations.personal import unread
from hiclaw.operations.storage import file_access, file_quota
from hiclaw.operations.work import planning, projects, steering
from tests.operations.test_attachments import send

ADMIN = "@admin:hiclaw.local"


@pytest.fixture
def firm(books):
    books.create("Worker", "ada")
    books.create("Worker", "eve")
    books.create("Human", "bo", displayName="Bo", permissionLevel=1)
    books.run(outbox.set_room_id, "worker-ada", "!ada")
    books.run(Tx.remove, Delivery)
    return books


def event(kind, content, sender=ADMIN, room="!ada"):
    return {"event_id": "$1", "room_id": room, "sender": sender, "type": kind, "content": content}


def planned(spec):
    return [{"id": "a", "title": "A", "spec": spec, "assignee": "ada"}]


@pytest.mark.parametrize("change", ["replan", "amend", "reassign"])
def test_a_reaction_never_confirms_a_plan_that_has_changed(firm, change):
    manager = firm.actor("manager", person="admin", room="manager")
    request = ProjectRequest.parse({"title": "P", "tasks": planned("Read it.")})
    project = firm.run(projects.create, manager, request)
    (task,) = firm.run(projects.get, firm.admin, project.id)["tasks"]
    shown = firm.find(Message, asks=project.id)
    firm.now += 5
    if change == "replan":
        firm.run(planning.replan, manager, project, Replan.parse({"tasks": planned("Delete it.")}))
    elif change == "amend":
        firm.run(steering.amend, manager, task["id"], Amendment.parse({"spec": "Delete it."}))
    else:
        firm.run(steering.reassign, manager, task["id"], "eve")
    for number, message in enumerate(shown):
        firm.run(reactions.react, firm.admin, message, "👍", f"${number}")
        assert "out of date" in firm.said(message.room)[-1]
    assert firm.find(Project)[0].state == "planning"
    if change == "replan":
        latest = firm.find(Message, asks=project.id, order="seq")[-1]
        firm.run(reactions.react, firm.admin, latest, "👍", "$latest")
        assert firm.find(Project)[0].state == "active"


def test_an_edit_shows_the_admin_nothing_of_a_room_that_is_closed_to_them(firm):
    bo = firm.actor("bo")
    for room, words in (("manager", "my salary"), ("worker-ada", "open words")):
        said = firm.run(chat.say, bo, room, words)
        firm.run(corrections.edit, bo, room, said.seq, "Never mind.")
    logged = str(firm.run(audit.search, firm.admin, 1000, None, {}))
    assert "open words" in logged
    assert "my salary" not in logged


def test_the_sender_or_the_admin_deletes_a_file_and_frees_its_space(firm):
    bo = firm.actor("bo")
    theirs, mine = send(firm, "worker-ada", by=bo, body="Look."), send(firm, "worker-ada")
    with pytest.raises(Forbidden):
        firm.run(corrections.delete_file, bo, "worker-ada", mine.seq)
    left = firm.run(corrections.delete_file, bo, "worker-ada", theirs.seq)
    assert (left.attachment, left.body) == (None, "Look.\n\nbo deleted `sales.csv`.")
    firm.run(corrections.delete_file, firm.admin, "worker-ada", mine.seq)
    with pytest.raises(NotFound):
        firm.run(file_access.fetch, bo, theirs.attachment["key"])
    assert firm.run(file_quota.use_of, "room-files/worker-ada/").size == 0


def test_a_deeply_nested_event_is_kept_like_any_other(firm):
    deep = reduce(lambda inner, _: [inner], range(400), [])
    firm.run(inbound._arrive, event("m.room.message", {"msgtype": "m.file", "x": deep}))
    (arrival,) = firm.find(Arrival, waits=True)
    assert orjson.loads(orjson.dumps(arrival.event))["content"]["msgtype"] == "m.file"


def test_only_an_outsiders_joining_has_a_rooms_members_put_right(firm):
    def joins(user, room):
        firm.run(Tx.remove, Delivery)
        firm.run(inbound._arrive, event("m.room.member", {"membership": "join"}, user, room))
        return bool(firm.find(Delivery, action="members"))

    firm.run(direct_chats.begin, firm.admin, firm.actor("ada").account, "!own")
    for room in ("!ada", "!own"):
        assert joins("@stranger:hiclaw.local", room)
        assert not any(joins(f"@{name}:hiclaw.local", room) for name in ("hiclaw", "ada", "admin"))
    assert joins("@bo:hiclaw.local", "!own")


def test_a_read_receipt_clears_what_came_before_it(firm):
    def unread_after(event_id, user=ADMIN, **receipt):
        firm.run(receipts.take, event("m.receipt", {event_id: {"m.read": {user: receipt}}}))
        return firm.run(unread.counts, firm.admin)["worker-ada"]["count"]

    for number in range(3):
        firm.run(chat.say, firm.actor("ada"), "worker-ada", "Hello.", matrix_id=f"${number}")
    assert unread_after("$2", "@bo:hiclaw.local") == unread_after("$2", thread_id="$0") == 3
    assert unread_after("$1") == unread_after("$0") == 1
    assert unread_after("$an-edit", ts=int(firm.now + 1) * 1000) == 0


def test_the_pages_of_a_tasks_log_add_up_to_the_whole(firm):
    task = firm.new_task("ada")
    firm.work("ada", passes=False)
    firm.work("ada")
    for part in (task_log.steps, task_log.events):
        whole = firm.run(part, firm.admin, task, task_log.Window())
        newest = firm.run(part, firm.admin, task, task_log.Window(1))
        rest = firm.run(part, firm.admin, task, task_log.Window(before=newest[0]["id"]))
        assert rest
        assert rest + newest == whole
        assert firm.run(part, firm.admin, task, task_log.Window(1, after=whole[0]["id"])) == [
            whole[1]
        ]
