"""Files, threads, edits, typing, reactions and direct chats, with matrix-nio as the client."""

import json

import nio
import pytest

from hiclaw.demo.scripted_model import call
from tests.support.matrix import MatrixUser, attached_path, picture
from tests.support.server import Gate, Server, eventually, in_background, in_turn


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    env = {"HICLAW_MODEL_VISION": "1"}
    with Server(tmp_path_factory.mktemp("server"), model, env) as server:
        yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


def test_the_manager_reads_a_file_and_hands_it_on(server, api, matrix, model):
    copy = call("bash", command="cp base/*.csv out.csv")
    server.hire("clerk", in_turn(copy, call("submit", summary="Copied.")))

    def manager(asked):
        if "[attached" not in asked.heard or len(asked.results) > 1:
            return "NO_REPLY"
        if not asked.results:
            return call("read_file", path=attached_path(asked))
        spec = f"It starts {asked.results[0][:3]}."
        return call("delegate", to="clerk", title="Copy", spec=spec, files=[attached_path(asked)])

    model.scripts["manager"] = manager
    desk = matrix.room("Manager: default")
    matrix.send_file(desk, "销售 1.csv", b"a,b\n1,2\n", "Have this copied.")
    assert matrix.wait_file(desk, "out.csv") == b"a,b\n1,2\n"
    assert "It starts a,b." in json.dumps(model.requests_of("clerk")[0].messages)


def test_an_image_from_the_console_reaches_the_model_the_sandbox_and_matrix(server, api, matrix):
    look = call("bash", command="wc -c /root/hiclaw-fs/room-files/*/*/*.png")
    server.hire("seer", lambda asked: asked.results[0] if asked.results else look)
    sent, image = {"name": "a.png", "body": "Look."}, picture()
    api.post("/rooms/worker-seer/files", content=image, params=sent)
    api.wait_message("worker-seer", f"{len(image)} /root/hiclaw-fs/room-files/worker-seer/")
    assert "data:image/png;base64," in json.dumps(server.model.requests_of("seer")[0].messages)
    event = matrix.wait_event(matrix.room("Worker: seer"), "Look.")
    assert (event["content"]["msgtype"], event["content"]["info"]["w"]) == ("m.image", 320)
    assert matrix.download(event) == image
    endless = iter([bytes(1 << 20)] * 51)
    status, why = api.refused("POST", "/rooms/worker-seer/files", content=endless, params=sent)
    assert (status, "at most 50 MiB" in why) == (413, True)


def test_threads_edits_and_typing(server, api, matrix):
    gate = Gate()

    async def echo(asked):
        await gate.wait()
        return f"Heard {asked.heard.rpartition(' ')[2]}"

    server.hire("echo", echo)
    room = matrix.room("Worker: echo")
    root = matrix.send(room, "one")
    eventually(lambda: matrix.rooms()["Worker: echo"].typing_users == ["@echo:hiclaw.local"])
    gate.open()
    matrix.wait_event(room, "Heard one")
    eventually(lambda: not matrix.rooms()["Worker: echo"].typing_users)
    second = matrix.send(
        room, "two", **{"m.relates_to": {"rel_type": "m.thread", "event_id": root}}
    )
    assert matrix.wait_event(room, "Heard two")["content"]["m.relates_to"]["event_id"] == root
    edit = {
        "m.relates_to": {"rel_type": "m.replace", "event_id": second},
        "m.new_content": {"msgtype": "m.text", "body": "three"},
    }
    matrix.send(room, "* three", **edit)
    matrix.wait_event(room, "Heard three")
    (edited,) = [message for message in api.messages("worker-echo") if message["editedAt"]]
    api.patch(f"/rooms/worker-echo/messages/{edited['id']}", {"body": "four"})
    assert matrix.wait_event(room, "* four")["content"]["m.relates_to"]["event_id"] == second


def test_a_reaction_decides_a_review(server, api, matrix):
    server.hire("author", in_turn(call("submit", summary="Drafted.")))
    task, desk = api.new_task("author", reviewer="admin"), matrix.room("Manager: default")
    request = matrix.wait_event(desk, f"/approve {task}")
    matrix.react(desk, request, "🎉")
    matrix.react(desk, request, "👍🏽")
    assert api.wait_task(task, "done")["verified"] == "reviewed"


def test_a_person_opens_a_direct_chat(server, api, matrix):
    server.hire("pal", lambda asked: "Just us.")
    room = matrix.open_direct_chat("@pal:hiclaw.local")
    matrix.send(room, "Hello?")
    assert matrix.wait_event(room, "Just us.")["sender"] == "@pal:hiclaw.local"
    matrix.send_event(room, "m.room.encrypted", {"algorithm": "m.megolm.v1.aes-sha2"})
    matrix.wait_event(room, "this server has encryption off")
    assert api.messages("manager.pal.chat_1")[0]["body"] == "Hello?"
    assert api.get("/me/unread")["rooms"]["manager.pal.chat_1"]["count"]
    in_background(matrix.client.update_receipt_marker(room, matrix.events(room)[-1]["event_id"]))
    eventually(lambda: not api.get("/me/unread")["rooms"]["manager.pal.chat_1"]["count"])
    invited = ["@x:hiclaw.local", "@manager:hiclaw.local"]
    crowded = in_background(matrix.client.room_create(invite=invited))
    assert isinstance(crowded, nio.RoomCreateResponse)
    left = eventually(lambda: matrix.membership(crowded.room_id, invited[1]).get("reason"))
    assert "only a direct chat" in left
    with MatrixUser(server.url, "gus", server.add_person("gus", 3).password) as guest:
        refused = matrix.client.room_invite(matrix.room("Worker: pal"), "@gus:hiclaw.local")
        assert isinstance(in_background(refused), nio.RoomInviteError)
        in_background(matrix.client.room_invite(room, "@gus:hiclaw.local"))
        in_background(guest.client.join(room))
        left = eventually(lambda: matrix.membership(room, "@pal:hiclaw.local").get("reason"))
        assert "Someone else has joined" in left


def test_three_files_and_then_a_request_cost_one_turn(server, matrix):
    server.hire("filer", lambda asked: f"I have {asked.heard.count('[attached: ')} files.")
    room = matrix.room("Worker: filer")
    for name in ("a.csv", "b.csv", "c.csv"):
        matrix.send_file(room, name, b"1\n")
    matrix.wait_event(room, "filer will look at your files when you write.")
    matrix.send(room, "Compare them.")
    matrix.wait_event(room, "I have 3 files.")
    assert len(server.model.requests_of("filer")) == 1
