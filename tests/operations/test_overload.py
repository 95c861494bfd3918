"""Under overload, work queues fairly and people go first. Judged by order and counts."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from hiclaw.control.dispatcher import Dispatcher
from hiclaw.domain import guards
from hiclaw.domain.budgets import Bound
from hiclaw.domain.fairness import Party
from hiclaw.domain.records import Delivery, Lease, Message, Pending, Task
from hiclaw.domain.requests import Budget, TaskRequest
from hiclaw.domain.shared_records import Server
from hiclaw.gateway import seats
from hiclaw.ledger import write_queue
from hiclaw.ledger.batches import Write
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import outbox
from hiclaw.matrix.client import MatrixClient
from hiclaw.matrix.sender import Sender
from hiclaw.operations import audit
from hiclaw.operations.messaging import chat, messages
from hiclaw.operations.spending import spend
from hiclaw.operations.work import dispatch, steering, tasks
from tests.support.books import reserve_call
from tests.support.mcp_servers import web_server

ANN, BEN = Party("ann", None), Party("ben", None)


@pytest.fixture
def office(books):
    books.create("Worker", "ada")
    for name in ("ann", "ben"):
        books.create("Human", name, displayName=name, permissionLevel=1)
    return books


def ask(books, person, assignees, **fields):
    actor = books.actor(person)
    requests = [TaskRequest(title="T", spec="S", assignee=name, **fields) for name in assignees]
    return books.run(lambda tx: [tasks.create(tx, actor, request).id for request in requests])


def served(books, count):
    return [books.work("ada").person for _ in range(count)]


def test_people_take_turns_at_a_worker(office):
    ask(office, "ann", ["ada"] * 20)
    ask(office, "ben", ["ada"] * 2)
    ask(office, "admin", ["ada"])
    assert served(office, 7) == ["ann", "ben", "admin", "ann", "ben", "ann", "ann"]


def test_a_priority_goes_first_but_starves_nobody(office):
    ask(office, "ben", ["ada"])
    ask(office, "ann", ["ada"] * 6, priority=5)
    (pressing,) = ask(office, "ann", ["ada"], priority=9)
    assert office.work("ada").id == pressing
    assert served(office, 4) == ["ann", "ann", "ben", "ann"]


def test_reviews_that_piled_up_do_not_all_start_at_once(office):
    office.create("Worker", "eve")
    office.settings = office.settings.model_copy(update={"max_turns": 2})
    for _ in ask(office, "admin", ["ada"] * 4, reviewer="eve"):
        office.work("ada")
    office.run(chat.say, office.admin, "worker-eve", "Hello")
    claimed = office.run(dispatch.claim_turns, "test", "eve", False)
    assert [lease.scope.partition("/")[0] for lease in claimed] == ["room", "review", "review"]


@asynccontextmanager
async def dispatching(books, slots):
    """Gives the ledger and the leases as they start. No turn ends unless it is stopped."""
    books.run(Tx.remove, Server, id="test")  # or it would be left its share of the work
    ledger = Ledger(books.settings.model_copy(update={"max_turns": slots}))
    started = asyncio.Queue()

    async def work(lease):
        started.put_nowait(lease)
        await asyncio.Event().wait()

    running = asyncio.create_task(Dispatcher(ledger, work, work, lambda: None).run())
    try:
        async with asyncio.timeout(60):
            yield ledger, started
    finally:
        running.cancel()
        await asyncio.wait([running])
        await ledger.close()


async def test_free_slots_go_round_people_and_teams_and_chats_need_none(office):
    crowd = [f"w{number}" for number in range(8)]
    for team, names in (("big", crowd), ("small", ["solo"])):
        members = [{"name": name} for name in names]
        office.create("Team", team, leader={"name": f"{team}-lead"}, workers=members)
    ask(office, "ann", crowd * 2)
    ask(office, "ann", ["solo"])
    ask(office, "ben", ["ada"])
    async with dispatching(office, slots=2) as (ledger, started):
        order = [await started.get(), await started.get()]
        await ledger.write(chat.say, office.admin, "manager", "Hello")
        assert (await started.get()).scope == "room/manager/manager"
        await ledger.write(chat.say, office.admin, "manager", "/stop")
        for ended in range(4):
            await ledger.write(steering.cancel, office.admin, order[ended].task)
            order.append(await started.get())
        assert len(office.find(Lease)) == len(office.find(Task, state="running")) == 2
    assert [lease.agent for lease in order] == ["w0", "w1", "w2", "ada", "solo", "w3"]


def test_peoples_writes_go_first_and_the_others_still_move():
    waiting = write_queue.WriteQueue()
    for first, count in ((False, 200), (True, 60)):
        with write_queue.going_first(first):
            for number in range(count):
                waiting.put(Write((first, number), None))
    waiting.close()
    batches = [[write.run for write in batch] for batch in waiting.batches()]
    assert batches[0] == [(True, n) for n in range(48)] + [(False, n) for n in range(16)]
    given = sorted((run for batch in batches for run in batch), key=lambda run: run[0])
    assert given == [(False, n) for n in range(200)] + [(True, n) for n in range(60)]


async def line_up(room, seated, *callers):
    async def call(name, party, first=False):
        await room.take(party, first=first)
        seated.append(name)

    waiting = [asyncio.create_task(call(*caller)) for caller in callers]
    await asyncio.sleep(0)
    return waiting


async def test_a_providers_seats_go_to_people_and_then_round():
    room, seated = seats.ProviderSeats(), []
    room.state(3)
    waiting = await line_up(room, seated, *((n, ANN) for n in range(6)), ("ben", BEN))
    waiting += await line_up(room, seated, ("chat", ANN, True), ("next chat", BEN, True))
    assert seated == [0, 1, "chat"]
    waiting[3].cancel()
    for _ in range(7):
        room.leave()
        await asyncio.sleep(0)
    assert (seated[3:], room.taken) == (["next chat", 2, "ben", 4, 5], 1)


async def test_refusals_teach_a_limit_that_wears_off(monkeypatch):
    monkeypatch.setattr(seats, "RELAX_SECONDS", 0)
    room, seated = seats.ProviderSeats(), []
    await line_up(room, seated, (0, ANN))
    assert not room.refused() and room.most == seats.UNLIMITED
    await line_up(room, seated, *((n, ANN) for n in range(9)))
    for _ in range(6):
        assert room.refused()
        room.leave()
    assert (room.most, room.taken) == (4, 4)
    await asyncio.wait_for(asyncio.gather(*await line_up(room, seated, *[(0, ANN)] * 50)), 60)


def test_a_reply_to_a_person_is_first_for_a_crowded_budget(office):
    task = office.new_task("ada")
    at_work, in_chat = (office.actor("ada", person="admin", task=given) for given in (task, None))

    def reserve(actor, name):
        return office.run(reserve_call, actor, None, name, "m", Bound(20_000_000, 1000, None))

    office.run(lambda tx: spend.set_limits(tx, spend.meter_of(tx, task), Budget(tokens=10**9)))
    assert [bool(reserve(at_work, name)) for name in "abcd"] == [True, True, False, False]
    assert not reserve(in_chat, "z")
    office.run(spend.settle, "a", spend.Usage())
    assert not reserve(at_work, "c") and reserve(in_chat, "z")


def test_messages_do_not_pile_up_without_end_and_commands_still_work(office, monkeypatch):
    monkeypatch.setattr(guards, "MAX_UNREAD_MESSAGES", 3)
    for person in ("ann",) * 4 + ("ben",):
        office.run(chat.say, office.actor(person), "worker-ada", "Hello")
    assert [pending.person for pending in office.find(Pending)] == ["ann"] * 3 + ["ben"]
    assert "has yet to read 3 messages" in office.said("worker-ada")[-2]
    office.run(chat.say, office.actor("ann"), "worker-ada", "/stop")
    assert not office.find(Pending, wakes=True)


def test_a_page_of_events_is_small_whatever_was_said(office):
    position, seen = office.run(audit.latest), []
    for number in range(9):
        office.run(messages.post, office.admin, "manager", f"{number}".ljust(32_000, "x"))
    while position < office.run(audit.latest):
        position, page = office.run(audit.following, office.admin, position)
        seen.append("".join(event["message"]["body"][0] for event in page))
    assert seen == ["0123", "4567", "8"]


def send_next(books):
    job = books.run(outbox.next_job, "worker-ada")
    assert books.run(outbox.next_job, "worker-ada") == job
    books.run(outbox.finish, job, f"${job.mark}", job.message and job.message.body)
    return job.message and job.message.body


@pytest.mark.parametrize(("notices", "place"), [(10, 10), (80, 1)])
def test_a_reply_passes_a_long_queue_but_never_a_send_in_doubt(office, notices, place):
    office.run(lambda tx: tx.remove(Delivery))
    for number in range(notices):
        office.run(messages.post, office.admin, "worker-ada", f"{number}")
    office.run(chat.say, office.admin, "worker-ada", "Hello")
    expected = list(map(str, range(notices)))
    expected.insert(place, "Hello")
    assert [send_next(office) for _ in range(11)] == expected[:11]


def test_a_reply_never_passes_what_it_answers(office):
    office.run(lambda tx: tx.remove(Delivery))
    for number in range(80):
        office.run(messages.post, office.admin, "worker-ada", f"{number}")
    third = office.find(Message, room="worker-ada", body="2")[0].seq
    office.run(chat.say, office.admin, "worker-ada", "Hello", reply_to=third)
    assert [send_next(office) for _ in range(5)] == ["0", "1", "2", "Hello", "3"]


async def test_a_homeserver_that_is_down_costs_one_timer_a_room(books, monkeypatch):
    async def down(request):
        return web.json_response({}, status=503)

    loop, serving, timers = asyncio.get_running_loop(), asyncio.Event(), asyncio.Queue()
    call_later, ledger, begun = loop.call_later, Ledger(books.settings), []

    def note(seconds, callback, *arguments, **options):
        is_retry = arguments[:1] == ("manager",)
        timer = call_later(600 if is_retry else seconds, callback, *arguments, **options)
        if is_retry:
            timers.put_nowait(timer)
        return timer

    monkeypatch.setattr(loop, "call_later", note)
    serving.set()
    with web_server(down) as url:
        homeserver = SimpleNamespace(url=url, domain="hiclaw.local", prefix="", as_token="token")
        async with aiohttp.ClientSession() as session, asyncio.timeout(60):
            sender = Sender(ledger, MatrixClient(homeserver, session), serving, None)
            sending = asyncio.create_task(sender.run())
            for _ in range(10):
                begun.append(await timers.get())
                await ledger.write(messages.post, books.admin, "manager", "Hello")
            begun.append(await timers.get())
            sending.cancel()
            await asyncio.wait([sending])
    await ledger.close()
    assert [timer.cancelled() for timer in begun] == [True] * 10 + [False]
    assert len(books.find(Delivery, action="send")) >= 10
