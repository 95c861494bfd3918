import pytest

from hiclaw.domain.records import Conversation, Entry
from hiclaw.domain.transcript import Reply, Summary
from hiclaw.operations.messaging import chat
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import compacting, holders, turns
from hiclaw.operations.work import dispatch, hand_in, tasks
from hiclaw.operations.work.hand_in import Verdict


@pytest.fixture
def books(books):
    books.create("Worker", "ada")
    books.run(files.write_text, "admin", "agents/ada/MEMORY.md", "The key is under the mat.")
    return books


def say(books, words):
    books.run(chat.say, books.admin, "worker-ada", words)


def claim(books):
    (lease,) = books.run(dispatch.claim_turns, "test", "ada", True)
    return lease


def seen(books, lease):
    return [entry.content["text"] for entry in books.run(turns.begin_step, lease, 0).entries]


def compact(books, lease):
    summary = Summary(text="So far.")
    return books.run(
        lambda tx: compacting.record(tx, *holders.held(tx, lease), summary, {}, "full")
    )


def chat_once(books, words):
    say(books, words)
    heard = seen(books, lease := claim(books))
    books.run(turns.record_reply, lease, Reply(model="m", text="Hello."), True, [])
    return heard


def test_memories_open_a_chat_once_and_again_after_new(books):
    memories, _clock, words = chat_once(books, "Hi.")
    assert ("under the mat" in memories, words[-3:]) == (True, "Hi.")
    assert chat_once(books, "More.").count(memories) == 1
    say(books, "/new")
    again, _clock, words = chat_once(books, "Again.")
    assert (again, words[-6:]) == (memories, "Again.")


def test_a_turn_and_a_follow_up_load_only_what_follows_the_compaction(books):
    task_id = books.new_task("ada")
    _, memories = seen(books, lease := claim(books))
    assert compact(books, lease)
    again, clock, summary = seen(books, lease)
    assert (again, "Write to them in English" in clock, summary) == (memories, True, "So far.")
    assert len(books.find(Entry, conversation=lease.scope)) == 5
    books.run(hand_in.submit, books.run(holders.held, lease)[0], task_id, "Done.")
    (check,) = books.run(dispatch.claim_check, "test", task_id)
    books.run(hand_in.record_verdict, check, Verdict(True, ""))
    books.run(tasks.rework, books.admin, books.task(task_id), "In blue.")
    summary, brief, memories = seen(books, claim(books))
    assert (summary, "In blue." in brief, "under the mat" in memories) == ("So far.", True, True)


@pytest.mark.parametrize("written", [False, True])
def test_after_compact_a_chat_goes_on_only_if_someone_wrote(books, written):
    chat_once(books, "Hi.")
    say(books, "/compact")
    if written:
        say(books, "Still there?")
    seen(books, lease := claim(books))
    assert compact(books, lease) == written


def test_compact_is_bounded_and_stop_withdraws_it(books):
    chat_once(books, "Hi.")
    say(books, "/compact " + "x" * 1001)
    assert "at most 1,000" in books.said("worker-ada")[-1]
    say(books, "/compact")
    say(books, "/stop")
    (conversation,) = books.find(Conversation, agent="ada")
    assert (conversation.due, "compact" in conversation.context) == (False, False)
