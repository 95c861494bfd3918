"""Events from a homeserver, and what a reaction, an edit or a deletion may change."""

from functools import reduce

import orjson
import pytest

from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.matrix_records import Arrival
from hiclaw.domain.records import Conversation, Delivery, Message, Project
from hiclaw.domain.requests import Amendment, ProjectRequest, Replan
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import inbound, outbox, receipts
from hiclaw.operations import audit
from hiclaw.operations.messaging import attachments, chat, corrections, direct_chats, reactions
from hiclaw.operations.overview import task_log
from hiclaw.operations.personal import unread
from hiclaw.operations.storage import file_access, file_quota
from hiclaw.operations.work import planning, projects, steering
from tests.operations.test_attachments import heard, send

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


def arrive(books, content, file=None):
    said = event("m.room.message", content) | {"event_id": f"${len(books.find(Arrival))}"}
    arrival = books.run(Tx.add, Arrival(said["event_id"], "!ada", None, waits=False))
    upload = file and attachments.Upload(file, books.bodies.put(b"a,b\n"))
    books.run(inbound.take, arrival, said, upload)


def arrive_file(books, name, **more):
    arrive(books, {"msgtype": "m.file", "body": name} | more, name)


def is_woken(books):
    return any(conversation.due for conversation in books.find(Conversation))


def test_files_without_words_wait_for_the_request_and_the_room_says_so_once(firm):
    for name in ("a.csv", "b.csv", "c.csv"):
        arrive_file(firm, name)
    assert not is_woken(firm)
    waiting = "ada will look at your files when you write."
    assert firm.said("worker-ada")[-4:] == ["a.csv", waiting, "b.csv", "c.csv"]
    arrive(firm, {"msgtype": "m.text", "body": "Compare them."})
    assert is_woken(firm)
    told = "".join(heard(firm, "room/worker-ada/ada"))
    assert told.index("a.csv") < told.index("b.csv") < told.index("c.csv") < told.index("Compare")
    arrive_file(firm, "d.csv")
    assert heard(firm, "room/worker-ada/ada")[-1].startswith("[admin] [attached:")
    assert firm.said("worker-ada").count(waiting) == 1


@pytest.mark.parametrize(
    "more",
    [
        {"filename": "a.csv", "body": "Sum it."},
        {"org.matrix.msc3245.voice": {}},
        {"m.relates_to": {"m.in_reply_to": {"event_id": "$asked"}}},
    ],
)
def test_a_file_that_speaks_for_itself_does_not_wait(firm, more):
    firm.run(chat.say, firm.actor("ada"), "worker-ada", "Which file?", matrix_id="$asked")
    arrive_file(firm, "a.csv", **more)
    assert is_woken(firm)
