import asyncio

import pytest

from hiclaw.control import timer
from hiclaw.control.dispatcher import Dispatcher
from hiclaw.domain.records import Account, Conversation, Event, Message, ModelCall, Pending, Setting
from hiclaw.ledger.database import Ledger
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import turns
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import leases, patrol, transitions

ROUND = 15 * 60
DAY = 96  # rounds


def rounds(books, count, holding=None):
    for _ in range(count):
        books.now += ROUND
        if holding:
            books.run(leases.renew, {holding.token}, holding.holder)
        books.run(patrol.tick)


def reports(books, room="manager"):
    return [said for said in books.said(room) if "[Heartbeat Report]" in said]


def asleep(books):
    return {account.name for account in books.find(Account, asleep=True)}


def ask(books, task):
    _, ann = books.claim("ann")
    books.run(transitions.block, ann, books.task(task), "question", "Which colour?")


@pytest.fixture
def books(books):
    books.create("Worker", "ann")
    books.run(patrol.tick)
    return books


def test_idle_workers_sleep_unless_they_hold_a_task_and_work_wakes_them(books):
    books.create("Worker", "bob", idleTimeout="30m")
    books.create("Worker", "cy")
    leader = {"name": "lea", "workerIdleTimeout": "1h"}
    books.create("Team", "web", leader=leader, workers=[{"name": "dev"}])
    ask(books, books.new_task("ann"))
    for count, expected in [(1, ""), (1, "bob"), (2, "bob lea dev"), (DAY, "bob lea dev cy")]:
        rounds(books, count)
        assert asleep(books) == set(expected.split())
    books.new_task("bob")
    assert books.work("bob").state == "done"
    assert "bob" not in asleep(books)


def test_a_dead_holders_task_is_queued_again(books):
    task = books.new_task("ann")
    books.claim("ann")
    rounds(books, 1)
    assert books.task(task).state == "queued"


def test_a_long_command_goes_on_but_a_stalled_task_is_blocked(books):
    task = books.new_task("ann")
    lease, _ = books.claim("ann")
    rounds(books, 4, holding=lease)
    assert books.task(task).state == "running"
    rounds(books, 2, holding=lease)
    assert books.task(task).reason == "stuck"


def test_a_task_is_tried_again_after_an_outage(books):
    task = books.new_task("ann")
    books.run(turns.fail, books.claim("ann")[0], "outage", "The provider is down.")
    books.now = books.run(patrol.tick)
    assert books.task(task).state == "blocked"
    assert books.run(patrol.tick) > books.now
    assert books.task(task).state == "queued"


def test_a_finding_is_reported_once_and_wakes_no_model(books):
    rounds(books, 4)
    assert reports(books) == []
    task = books.new_task("ann")
    ask(books, task)
    rounds(books, 4)
    books.run(system.start)
    rounds(books, 4)
    (report,) = reports(books)
    assert task in report
    assert not books.find(Conversation, due=True)


def test_a_long_queue_is_reported_to_the_notify_channel(books):
    config = {"config": {"notifyChannel": "worker-ann"}}
    books.run(resources.update, books.admin, "Manager", "default", config)
    for _ in range(5):
        books.new_task("ann")
    rounds(books, 3)
    (report,) = reports(books, "worker-ann")
    assert "5 tasks queue for ann" in report
    assert reports(books) == []


def test_full_slots_are_reported(books):
    books.settings = books.settings.model_copy(update={"max_turns": 1})
    books.new_task("ann")
    books.new_task("ann")
    rounds(books, 2, holding=books.claim("ann")[0])
    assert "all 1 slots are in use" in reports(books)[0]


@pytest.mark.parametrize(
    ("author", "checklist", "prompts"),
    [
        ("admin", "- Is the site up?", 1),
        ("admin", "# Heartbeat\n\n", 0),
        ("manager", "- Wake me", 0),
        ("hiclaw", "- Built in", 0),
    ],
)
def test_only_a_persons_heartbeat_file_wakes_the_model(books, author, checklist, prompts):
    books.run(files.write_text, author, "manager/HEARTBEAT.md", checklist)
    rounds(books, 3)
    assert len(books.find(Conversation, due=True)) == prompts
    assert sum(checklist in pending.text for pending in books.find(Pending)) == prompts


def test_a_leaders_heartbeat_has_its_own_interval(books):
    books.create("Team", "web", leader={"name": "lea", "heartbeat": {"every": "1h"}})
    books.run(files.write_text, "admin", "agents/lea/HEARTBEAT.md", "- Any news?")
    rounds(books, 4)
    assert not books.find(Conversation, due=True)
    rounds(books, 1)
    assert [found.room for found in books.find(Conversation, due=True)] == ["leader-dm-lea"]


def test_a_virtual_day_of_idling_starts_no_turn(books, monkeypatch):
    """The real timer and dispatcher. Only a turn can call a model."""
    monkeypatch.setattr(timer, "LONGEST_SLEEP", 0.002)
    books.create("Team", "web", leader={"name": "lea", "heartbeat": {"every": "15m"}})
    books.new_task("ann")
    books.work("ann")
    said, started = books.find(Message), []

    async def start(lease):
        started.append(lease.agent)

    async def until(probe):
        async with asyncio.timeout(30):
            while not probe():
                await asyncio.sleep(0.002)

    async def pass_time(seconds):
        books.now += seconds
        await until(
            lambda: books.find(Setting, name="patrol")[0].value["last"]["manager"] == books.now
        )

    async def live():
        ledger = Ledger(books.settings, lambda: books.now)
        jobs = [timer.keep_time(ledger), Dispatcher(ledger, start, start, lambda: None).run()]
        running = asyncio.gather(*jobs)
        try:
            for _ in range(DAY):
                await pass_time(ROUND)
            await pass_time(-4 * ROUND)
            assert (started, books.find(ModelCall), books.find(Message)) == ([], [], said)
            # The same rig does see a turn when there is a reason for one.
            books.run(files.write_text, "admin", "manager/HEARTBEAT.md", "- Is the site up?")
            await pass_time(ROUND)
            await until(lambda: started == ["manager"])
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            await ledger.close()

    asyncio.run(live())
    assert {event.subject for event in books.find(Event, type="worker.sleep")} == {"ann", "lea"}
