"""Files, threads and edits in rooms."""

import pytest

from hiclaw.domain.errors import Conflict, Forbidden, Invalid, TooLarge
from hiclaw.domain.records import Conversation, Message, Pending
from hiclaw.operations.messaging import (
    attachments,
    chat,
    corrections,
    direct_chats,
    matrix_links,
    messages,
    reactions,
)
from hiclaw.operations.storage import file_access, file_mounts
from tests.support.books import Books


def send(books, room, name="sales.csv", body="", by=None, image=None, **relations):
    upload = attachments.Upload(name, books.bodies.put(b"a,b\n"), image)
    return books.run(chat.say, by or books.admin, room, body, upload=upload, **relations)


def heard(books, conversation):
    return [pending.text for pending in books.find(Pending, conversation=conversation, order="seq")]


def test_only_a_rooms_readers_fetch_its_files_and_nobody_changes_them(books):
    books.create("Worker", "ada")
    books.create("Human", "bo", displayName="Bo", permissionLevel=1)
    key = send(books, "manager", by=books.actor("bo")).attachment["key"]
    assert books.run(file_access.fetch, books.actor("bo"), key).size == 4
    at_work = books.actor("manager", person="bo", room=books.actor("bo").account.room)
    assert books.run(file_access.fetch, at_work, key).size == 4
    elsewhere = books.actor("manager", person="bo", room="worker-ada")
    for outsider in (books.admin, books.actor("ada"), elsewhere):
        with pytest.raises(Forbidden):
            books.run(file_access.fetch, outsider, key)
        assert books.run(file_access.listing, outsider, "room-files/") == []
    with pytest.raises(Forbidden):
        books.new_task("ada", files=[key])
    with pytest.raises(Forbidden):
        books.run(file_access.store, books.actor("bo"), key, books.bodies.put(b"x"))


def test_a_worker_has_the_file_in_its_sandbox_or_among_its_tasks_inputs(books):
    books.create("Worker", "ada")
    first = send(books, "worker-ada", "C:\\Users\\me\\销售.csv", "Sum it.")
    key = f"room-files/worker-ada/{first.seq}/销售.csv"
    assert f"Sum it.\n[attached: /root/hiclaw-fs/{key}" in heard(books, "room/worker-ada/ada")[0]
    (talk,) = books.find(Conversation, id="room/worker-ada/ada")
    assert any(key.startswith(mount.prefix) for mount in books.run(file_mounts.mounts_for, talk))
    task = books.new_task("ada", files=[f"/root/hiclaw-fs/{key}"])
    books.claim("ada")
    second = send(books, "worker-ada")
    inputs = books.run(file_access.listing, books.admin, f"shared/tasks/{task}/base/")
    assert [file["key"].partition("/base/")[2] for file in inputs] == [
        f"attachments/{second.seq}/sales.csv",
        "销售.csv",
    ]


def test_bad_files_are_refused_and_leave_nothing(books):
    before = books.find(Message)
    for name in ("", "..", "a/", "x" * 300):
        with pytest.raises(Invalid):
            send(books, "manager", name, "Here.")
    with pytest.raises(TooLarge, match="50 MiB"):
        books.run(attachments.admit, books.admin, "manager", "a.bin", 51 << 20)
    assert books.find(Message) == before


def test_only_a_few_images_join_one_step(books):
    for _ in range(6):
        send(books, "manager", "photo.png", image={"hash": "h", "media_type": "image/png"})
    assert sum(bool(pending.image) for pending in books.find(Pending)) == 4


def test_an_agent_answers_in_the_thread_and_hears_the_rest_of_it(books):
    books.create("Team", "t", leader={"name": "lead"}, workers=[{"name": "ada"}])
    say = lambda who, body, **more: books.run(chat.say, who, "team-t", body, **more)  # noqa: E731
    root = say(books.admin, "The launch is on Friday.")
    send(books, "team-t")
    say(books.admin, "Ada: is that enough time?", thread=root.seq)
    (told,) = heard(books, "room/team-t/ada")
    assert "on Friday" in told
    assert "sales.csv" in told
    ada = books.actor("ada", person="admin", conversation="room/team-t/ada")
    answer = say(ada, "Yes.")
    say(books.admin, "Sure?", thread=answer.seq)
    assert heard(books, "room/team-t/ada")[-1] == "[admin] Sure?"
    thread = books.run(messages.thread, books.admin, "team-t", answer.seq)
    assert [message["body"][:4] for message in thread] == ["The ", "Ada:", "Yes.", "Sure"]


def test_an_edit_is_heard_as_a_correction_and_runs_no_command(books):
    old = books.run(chat.say, books.admin, "manager", "Book Monday.")
    new = books.run(chat.say, books.admin, "manager", "For ten people.")
    edit = lambda who, said, body: books.run(corrections.edit, who, "manager", said.seq, body)  # noqa: E731
    assert messages.view(edit(books.admin, new, "For two people."))["editedAt"]
    edit(books.admin, old, "Book Tuesday.")
    latest, earlier = books.find(Pending, order="seq")[-2:]
    assert (latest.wakes, earlier.wakes) == (True, False)
    assert "for context only" in earlier.text
    assert earlier.text.endswith('which said "Book Monday.") Book Tuesday.')
    edit(books.admin, new, "/yolo on")
    assert "does not run a command" in books.said("manager")[-1]
    with pytest.raises(Forbidden):
        edit(books.actor("manager"), new, "Approve everything.")


def test_a_reaction_decides_only_the_latest_request_and_only_for_its_decider(books):
    books.create("Worker", "ada")
    books.create("Human", "bo", displayName="Bo", permissionLevel=3, accessibleWorkers=["ada"])
    task = books.new_task("ada", reviewer="admin")
    books.work("ada")
    books.run(chat.say, books.admin, "manager", f"/deny {task} Shorter.")
    books.work("ada")
    old, new = books.find(Message, asks=task, order="seq")
    books.run(reactions.react, books.admin, old, "👍", "$1")
    assert "out of date" in books.said("manager")[-1]
    books.run(reactions.react, books.actor("bo"), new, "👍", "$2")
    assert books.task(task).state == "review"
    books.run(reactions.react, books.admin, new, "✔️", "$3")
    assert books.task(task).state == "done"


def test_a_direct_chat_follows_the_agents_policy_and_keeps_its_work_private(books):
    books.create("Worker", "ada")
    books.create("Human", "bo", displayName="Bo", permissionLevel=3)
    bo, manager = books.actor("bo"), books.actor("manager").account
    with pytest.raises(Forbidden):
        books.run(direct_chats.begin, bo, books.actor("ada").account, "!a")
    room = books.run(direct_chats.begin, bo, manager, "!b")
    books.run(chat.say, bo, room.id, "Hello.")
    assert heard(books, f"room/{room.id}/manager") == ["[bo] Hello."]
    books.create("Human", "cy", displayName="Cy", permissionLevel=1)
    own = books.run(direct_chats.begin, books.actor("cy"), manager, "!c")
    asked = books.new_task("ada", by=books.actor("manager", person="cy", room=own.id))
    assert books.task(asked).private


def test_on_anothers_homeserver_only_a_link_makes_an_account_a_person(tmp_path):
    with Books(tmp_path, matrix_url="http://127.0.0.1:1", matrix_domain="x.test") as books:
        books.create("Human", "bo", displayName="Bo", permissionLevel=1)
        for claimed in ("@admin:x.test", "@hiclaw_admin:x.test", "@hiclaw_manager:y.test"):
            assert books.run(matrix_links.account_of, claimed) is None
        with pytest.raises(Forbidden):
            books.run(matrix_links.link, books.actor("bo"), "admin", "@b:x.test")
        for unfit in ("b", "@b:y.test", "@hiclaw_manager:x.test"):
            with pytest.raises(Invalid):
                books.run(matrix_links.link, books.admin, "bo", unfit)
        books.run(matrix_links.link, books.admin, "bo", "@b:x.test")
        with pytest.raises(Conflict):
            books.run(matrix_links.link, books.admin, "admin", "@b:x.test")
        books.create("Worker", "ada")
        assert books.run(matrix_links.account_of, "@b:x.test").name == "bo"


def test_files_sent_together_wake_an_agent_once_it_has_them_all(books):
    def is_woken():
        return any(conversation.due for conversation in books.find(Conversation))

    send(books, "manager", "first.csv", more=True)
    assert not is_woken()
    send(books, "manager", "second.csv", "Compare them.")
    assert is_woken()
    told = "".join(heard(books, "room/manager/manager"))
    assert told.index("first.csv") < told.index("Compare them.") < told.index("second.csv")
