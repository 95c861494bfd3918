import pytest

from hiclaw.domain.records import Conversation, Entry, Event, Room
from hiclaw.domain.transcript import Heard
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations import audit
from hiclaw.operations.overview import attempts
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import retention
from hiclaw.operations.upkeep.retention import DAY, Progress
from hiclaw.operations.work import steering
from tests.operations.test_projects import Plan, step


@pytest.fixture
def office(books):
    books.settings = books.settings.model_copy(update={"transcript_days": 30, "event_days": 30})
    for name in ("ann", "bob"):
        books.create("Worker", name)
    return books


def trim(books):
    last_old = books.run(retention.mark_time)
    for one in (
        lambda tx, at: retention.trim_transcripts(tx, last_old, at),
        retention.trim_events,
    ):
        progress = Progress()
        while not progress.finished:
            before, progress = progress, books.run(one, progress)
            assert progress.removed - before.removed <= retention.ROWS_PER_STEP


def steps(books, task_id):
    return books.find(Entry, conversation=under(f"task/{task_id}/"))


def say(books, conversation_id, count):
    books.run(
        lambda tx: [
            conversations.append(tx, conversation_id, Heard(text="x")) for _ in range(count)
        ]
    )


def test_nothing_goes_by_default(books):
    books.create("Worker", "ann")
    books.new_task("ann")
    books.work("ann")
    before = books.find(Entry), books.find(Event)
    books.now += 10_000 * DAY
    trim(books)
    assert all(before)
    assert (books.find(Entry), books.find(Event)) == before


def test_a_task_loses_its_transcript_when_it_is_old_and_keeps_its_verdicts(office):
    task = office.new_task("ann", checks=["true"])
    office.work("ann", passes=False)
    office.work("ann")
    say(office, f"task/{task}/ann", 450)
    judged = office.run(attempts.listing, office.admin, task)
    office.now += 29 * DAY
    trim(office)
    assert len(steps(office, task)) > 450
    assert office.find(Event, task=task, type="task.running")
    office.now += 2 * DAY
    newest = office.run(audit.latest)
    trim(office)
    assert not steps(office, task)
    assert not office.find(Event, task=task, type="task.running")
    assert office.run(attempts.listing, office.admin, task) == judged
    assert office.run(audit.latest) == newest


def test_open_work_keeps_everything(office):
    project = Plan(office, [step("first", "ann"), step("second", "ann", "first")])
    done = office.work("ann").id
    failed = office.new_task("bob", checks=["false"])
    while office.task(failed).state != "failed":
        office.work("bob", passes=False)
    running = office.claim("ann")[0].task

    def held():
        tasks = [(steps(office, t), office.find(Event, task=t)) for t in (done, failed, running)]
        return tasks, office.find(Event, subject=project.id)

    before = held()
    office.now += 400 * DAY
    trim(office)
    assert held() == before
    assert all(transcript and events for transcript, events in before[0])
    assert not office.find(Event, type="worker.created")


def test_a_follow_up_never_inherits_half_a_transcript(office):
    task = office.new_task("ann")
    office.work("ann")
    say(office, f"task/{task}/ann", 450)
    office.now += 31 * DAY
    assert office.run(retention.trim_transcripts, 0, Progress()).removed == retention.ROWS_PER_STEP
    follow_up = office.run(steering.message, office.admin, task, "One more thing.")
    assert follow_up.id != task
    assert not steps(office, follow_up.id)
    assert office.work("ann").state == "done"


def test_a_chat_loses_only_what_is_old_and_was_set_aside(office):
    room = office.run(Tx.one, Room, id="worker-ann")
    chat = office.run(conversations.for_room, room, "ann").id

    def start_over():
        office.run(conversations.start_over, office.run(Tx.one, Conversation, id=chat))

    say(office, chat, 3)
    start_over()
    say(office, chat, 2)
    trim(office)
    assert len(office.find(Entry, conversation=chat)) == 5
    office.now += 31 * DAY
    trim(office)
    assert len(office.find(Entry, conversation=chat)) == 2
    say(office, chat, 4)
    start_over()
    trim(office)
    assert len(office.find(Entry, conversation=chat)) == 4
