"""People stay in control, whatever the model does."""

from hiclaw.demo.scripted_model import MODEL, Answer, call
from tests.support.server import PROVIDER_KEY, Gate, eventually, in_turn

SUBMIT = call("submit", summary="Done.")


def hanging_unless_rescued(gate, answer):
    async def script(asked):
        if asked.body["model"] == MODEL:
            await gate.wait()
        return answer

    return script


def last_words(api, room):
    return api.messages(room)[-1]["body"]


def test_commands_answer_while_the_managers_model_hangs(api, model, matrix):
    gate = Gate()
    model.scripts["manager"] = hanging_unless_rescued(gate, "Here I am.")
    api.say("manager", "hello")
    eventually(lambda: gate.reached == 1)
    # A command is answered in the transaction that records it.
    api.say("manager", "/status")
    assert f"manager is working, on `{MODEL}`" in last_words(api, "manager")
    api.say("manager", "/stop")
    assert last_words(api, "manager") == "Stopped manager."

    desk = matrix.room("Manager: default")
    matrix.send(desk, "hello again")
    eventually(lambda: gate.reached == 2)
    matrix.send(desk, "!model rescue")
    assert matrix.wait_event(desk, "Here I am.")["sender"] == "@manager:hiclaw.local"
    api.say("manager", "/model default")
    assert MODEL in last_words(api, "manager")


def test_model_switch_rescues_a_hanging_task(server, api):
    gate = Gate()
    server.hire("hung", hanging_unless_rescued(gate, SUBMIT))
    task_id = api.new_task("hung")
    eventually(lambda: gate.reached)
    api.say("worker-hung", "@hung:hiclaw.local /model rescue")
    api.wait_task(task_id, "done")
    assert api.get("/workers/hung")["model"] == "rescue"


def test_a_providers_error_is_shown_without_the_key(server, api, model, matrix):
    def script(asked):
        refusal = Answer(f"No such model for key {PROVIDER_KEY}", status=400)
        return refusal if asked.body["model"] == MODEL else SUBMIT

    server.hire("refused", script)
    task_id = api.new_task("refused")
    assert api.wait_task(task_id, "blocked")["reason"] == "provider"
    matrix.wait_event(matrix.room("Worker: refused"), "answered 400: No such model for key [key]")
    assert len(model.requests_of("refused")) == 1
    api.say("worker-refused", "/status")
    assert "blocked, provider: " in last_words(api, "worker-refused")
    api.say("worker-refused", "/model rescue")
    assert api.wait_task(task_id, "done")["attempts"] == 1


def test_a_chat_that_met_an_error_resumes_on_a_switch(server, api):
    server.hire(
        "chatty", lambda a: Answer("bad", status=400) if a.body["model"] == MODEL else "Hi."
    )
    api.say("worker-chatty", "hello")
    api.wait_message("worker-chatty", "answered 400: bad")
    api.say("worker-chatty", "/stop")
    api.say("worker-chatty", "hello again")
    eventually(lambda: sum("answered 400" in m["body"] for m in api.messages("worker-chatty")) == 2)
    api.say("worker-chatty", "/model rescue")
    api.wait_message("worker-chatty", "Hi.")


def test_stop_kills_the_command_and_resume_does_not_repeat_it(server, api, model):
    server.hire("slow", in_turn(call("bash", command="sleep 4321"), SUBMIT))
    task_id = api.new_task("slow")
    eventually(lambda: server.running("sleep 4321"))
    api.say("worker-slow", "/stop")
    assert (api.task(task_id)["state"], api.task(task_id)["reason"]) == ("blocked", "paused")
    eventually(lambda: not server.running("sleep 4321"))
    api.say("worker-slow", "be quick")
    assert "which is blocked (paused)" in last_words(api, "worker-slow")
    api.say("worker-slow", "/resume")
    api.wait_task(task_id, "done")
    *_, result, advice = model.requests_of("slow")[-1].messages
    assert result["content"].startswith("Not completed.")
    assert advice["content"] == "[admin] be quick"


def test_a_message_during_the_last_step_is_read_before_the_hand_in(server, api, model):
    gate = Gate()

    async def script(asked):
        await gate.wait()
        return SUBMIT

    server.hire("hasty", script)
    task_id = api.new_task("hasty")
    eventually(lambda: gate.reached)
    api.say("worker-hasty", "use tabs")
    gate.open()
    assert api.wait_task(task_id, "done")["attempts"] == 1
    assert model.requests_of("hasty")[1].heard == "[admin] use tabs"


def test_a_question_waits_for_its_answer(server, api, model):
    server.hire("curious", in_turn(call("ask", question="Which colour?"), SUBMIT))
    task_id = api.new_task("curious")
    question = api.wait_message("manager", "Which colour?")
    assert api.task(task_id)["reason"] == "question"
    api.say("manager", "Blue.", replyTo=question["id"])
    api.wait_task(task_id, "done")
    assert model.requests_of("curious")[1].heard == "[admin] Blue."
    api.wait_message("worker-curious", "Blue.")


def test_replying_to_a_result_opens_a_follow_up(server, api, model, matrix):
    steps = [call("write", path="a.txt", content="one"), SUBMIT]
    server.hire("loyal", in_turn(*steps, call("edit", path="a.txt", old="one", new="two"), SUBMIT))
    first = api.new_task("loyal", checks=["test -s a.txt"])
    desk = matrix.room("Manager: default")
    result = matrix.wait_event(desk, f"[Task Completed] {first}")
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": result["event_id"]}}}
    matrix.send(desk, "> <@hiclaw:hiclaw.local> quoted\n\nMake it two.", **reply)
    eventually(lambda: api.get("/tasks", assignee="loyal")["total"] == 2)
    second = api.wait_task(api.get("/tasks", assignee="loyal")["tasks"][0]["id"], "done")
    assert (second["revises"], second["verified"]) == (first, "checked")
    assert second["spec"].startswith("Make it two.")
    assert [api.file(f"shared/tasks/{t}/a.txt") for t in (first, second["id"])] == ["one", "two"]


def test_pause_all_halts_everything_and_resume_restarts_it(server, api, model):
    server.hire("busy", in_turn(call("bash", command="sleep 5432"), SUBMIT))
    server.hire("next", lambda asked: SUBMIT)
    running = api.new_task("busy")
    eventually(lambda: server.running("sleep 5432"))
    api.say("manager", "/pause --all")
    eventually(lambda: not server.running("sleep 5432"))
    queued = api.new_task("next")
    api.say("worker-next", "anyone?")
    assert "everything is paused" in last_words(api, "worker-next")
    assert api.task(queued)["waitsFor"] == "everything to be resumed"
    assert not model.requests_of("next")
    model.scripts["next"] = lambda asked: SUBMIT if "submit" in asked.tools else "Yes."
    api.post("/system/resume")
    api.wait_task(running, "done")
    api.wait_task(queued, "done")
    api.wait_message("worker-next", "Yes.")


def test_new_starts_a_conversation_afresh(server, api, model):
    server.hire("fresh", lambda asked: f"Heard {asked.step}.")
    api.say("worker-fresh", "remember 7")
    api.wait_message("worker-fresh", "Heard 0.")
    mark = api.say("worker-fresh", "/new")["id"]
    api.say("worker-fresh", "what number?")
    api.wait_message("worker-fresh", "Heard 0.", after=mark)
    assert "remember 7" not in str(model.requests_of("fresh")[-1].messages)


def test_an_edited_soul_is_used_from_the_next_step(server, api, model):
    server.hire("shy", lambda asked: "Hello.", soul="Be brief.")
    api.put("/files/agents/shy/SOUL.md", content="\ufeff说中文。\r\n".encode())
    api.say("worker-shy", "hi")
    api.wait_message("worker-shy", "Hello.")
    prompt = model.requests_of("shy")[0].messages[0]["content"]
    assert prompt.endswith("\n\n说中文。")
    assert "Be brief." not in prompt


def test_what_matrix_cannot_pass_on_is_explained(api, matrix):
    desk = matrix.room("Manager: default")
    matrix.send(desk, "photo.png", msgtype="m.image", url="mxc://hiclaw.local/none")
    matrix.wait_event(desk, "The homeserver did not hand it over")
    matrix.send(desk, "x" * 40_000)
    matrix.wait_event(desk, "at most 32,000 characters")
    api.say("manager", "/nonsense")
    assert "no command `/nonsense`" in last_words(api, "manager")


def test_a_reply_too_long_for_matrix_does_not_block_its_room(server, api, matrix):
    server.hire("wordy", in_turn("长" * 31_000, "Short."))
    api.say("worker-wordy", "talk")
    room = matrix.room("Worker: wordy")
    matrix.wait_event(room, "Too long for Matrix")
    api.say("worker-wordy", "again")
    matrix.wait_event(room, "Short.")
