"""Daily budgets, defaults, and the queue of calls that wait for room."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiclaw.domain import budgets
from hiclaw.domain.budgets import NANO, Bound, OverBudget
from hiclaw.domain.errors import Forbidden, Invalid, NotFound
from hiclaw.domain.records import Event, Meter, ModelCall
from hiclaw.domain.requests import Budget
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority import credentials
from hiclaw.operations.spending import budget_rules, spend
from hiclaw.operations.spending.spend import Usage
from hiclaw.operations.transcripts import turns
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import patrol
from tests.support.books import Books, reserve_call

SMALL = Bound(1000, 1000, None)
PRICED = Bound(1000, 1000, (10**6, 10**6))  # two dollars
LIMITS = {"agent:manager": 12_000, "person:admin": 15_000, "system": 20_000}


@pytest.fixture
def ann(books):
    """A Worker of Team web, acting for bob."""
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "ann"}])
    books.create("Human", "bob", displayName="Bob", permissionLevel=1)
    return books.actor("ann", person="bob")


def reserve(books, actor, call_id, bound=SMALL):
    return books.run(reserve_call, actor, None, call_id, "m", bound)


def refusal(books, actor, bound=SMALL):
    with pytest.raises(OverBudget) as raised:
        reserve(books, actor, "refused", bound)
    return raised.value


def cap(books, scope, **budget):
    return books.run(budget_rules.set_rule, books.admin, scope, Budget(**budget))


def woken(books, operation, *args):
    def run(tx):
        operation(tx, *args)
        return {signal.key for signal in tx.signals if signal.topic == "settled"}

    return books.run(run)


def block(books, agent):
    task_id = books.new_task(agent)
    lease, actor = books.claim(agent)
    error = refusal(books, actor)
    books.run(turns.fail, lease, "budget", str(error), error.retry_at, error.scope)
    return task_id


@pytest.mark.parametrize("rule", ["agent:ann", "team:web", "person:bob", "system", "team:*"])
def test_each_daily_cap_is_a_wall_and_its_command_raises_it(books, ann, rule):
    cap(books, rule, tokens=3500)
    assert reserve(books, ann, "a") == 1000
    books.run(spend.settle, "a", None)
    assert reserve(books, ann, "b") == 500
    books.run(spend.settle, "b", None)
    command = re.search(r"`hiclaw budget set (\S+) --tokens (\d+)`", str(refusal(books, ann)))
    assert command[1] == rule.replace("*", "web")
    cap(books, command[1], tokens=int(command[2]))
    assert reserve(books, ann, "c") == 1000


def test_a_rule_for_each_gives_each_its_own_meter_and_yields_to_a_named_one(books, ann):
    cap(books, "agent:*", tokens=2000)
    cap(books, "agent:manager", tokens=0)
    assert reserve(books, ann, "a") == reserve(books, books.actor("lead"), "b") == 1000
    refusal(books, books.actor("manager"))
    books.run(budget_rules.unset_rule, books.admin, "agent:manager")
    assert reserve(books, books.actor("manager"), "c", Bound(1000, 9000, None)) == 1000


def test_defaults_stop_a_runaway_chat_key_and_task(books, ann):
    books.run(credentials.issue_gateway_key, books.admin, "outside")
    for actor in (ann, books.actor("outside"), books.admin):
        tokens, dollars = budgets.DAILY_DEFAULTS["person" if actor.name == "admin" else "agent"]
        assert "--tokens" in str(refusal(books, actor, Bound(tokens, 1000, None)))
        assert "--usd" in str(refusal(books, actor, Bound(dollars + 1, 1, (NANO, 0))))
    books.create("Worker", "solo")
    task_id = books.new_task("solo")
    _, solo = books.claim("solo")
    error = refusal(books, solo, Bound(budgets.TASK_DOLLARS + 1, 1, (NANO, 0)))
    assert f"`hiclaw task amend {task_id} --usd 100.00`" in str(error)
    assert error.retry_at is None
    assert reserve(books, solo, "unpriced") == 1000


def test_dollars_that_a_person_set_refuse_an_unpriced_model(books, ann):
    cap(books, "agent:*", usd=3)
    cap(books, "agent:ann", tokens=10_000)
    error = refusal(books, ann)
    assert "`hiclaw budget unset 'agent:*' --usd`" in str(error)
    assert error.retry_at is None
    assert reserve(books, ann, "a", PRICED) == 1000
    books.run(spend.settle, "a", None)
    assert "$2.0000 of $3" in str(refusal(books, ann, PRICED))
    books.run(budget_rules.unset_rule, books.admin, "agent:*", "usd")
    assert reserve(books, ann, "b") == 1000


def test_raising_a_cap_resumes_only_the_tasks_that_it_blocked(books):
    for name in ("al", "alice"):
        books.create("Worker", name)
        cap(books, f"agent:{name}", tokens=10)
    first, second = block(books, "al"), block(books, "alice")
    assert "hiclaw budget set agent:al --tokens" in "".join(books.said("manager"))
    assert cap(books, "agent:al", tokens=10_000)["resumed"] == [first]
    assert (books.task(first).state, books.task(second).state) == ("queued", "blocked")
    assert books.find(Event, type="budget.set", order="seq")[-1].data == {"tokens": 10_000}


def test_a_new_day_in_the_servers_zone_resumes_tasks_and_old_meters_go(tmp_path):
    with Books(tmp_path, timezone="Asia/Shanghai") as books:
        books.create("Worker", "al")
        cap(books, "agent:al", tokens=2000)
        reserve(books, books.actor("al"), "spent")
        books.run(spend.settle, "spent", None)
        reserve(books, books.admin, "overnight")
        task_id = block(books, "al")
        midnight = datetime(2027, 1, 4, 16, tzinfo=UTC).timestamp()
        for books.now, state in ((midnight - 1, "blocked"), (midnight, "queued")):
            books.run(patrol.tick)
            assert books.task(task_id).state == state
        assert reserve(books, books.claim("al")[1], "fresh") == 1000
        books.run(spend.settle, "overnight", None)
        assert [m.tokens for m in books.find(Meter, scope="day/2027-01-05/system")] == [0]
        books.now += 86400
        reserve(books, books.admin, "later")
        assert not books.find(Meter, scope="day/2027-01-04/system")
        assert books.find(Meter, scope=("day/2027-01-05/system", f"task:{task_id}"))[1]


def test_only_the_admin_changes_budgets_and_others_see_their_own(books, ann):
    cap(books, "person:bob", tokens=5)
    for actor in (books.actor("bob"), books.actor("manager", person="admin")):
        with pytest.raises(Forbidden):
            books.run(budget_rules.set_rule, actor, "person:bob", Budget(tokens=9))
        with pytest.raises(Forbidden):
            books.run(budget_rules.unset_rule, actor, "person:bob")
    (own,) = books.run(budget_rules.listed, books.actor("bob"))["budgets"]
    assert (own["scope"], own["budget"]["tokens"]) == ("person:bob", 5)
    assert own["isDefault"] == {"tokens": False, "usd": True}


def test_a_mistaken_rule_is_refused(books, ann):
    for scope in ("ann", "agent", "system:x", "task:1", "day/x"):
        with pytest.raises(Invalid):
            cap(books, scope, tokens=1)
    for scope in ("agent:bob", "person:ann", "team:", "agent:anne"):
        with pytest.raises(NotFound, match="Valid names"):
            cap(books, scope, tokens=1)
    with pytest.raises(Invalid, match="tokens, usd or both"):
        cap(books, "system")


def test_small_calls_cannot_starve_a_large_one(books, ann):
    large = Bound(7000, 1000, None)
    cap(books, "agent:ann", tokens=9000)
    reserve(books, ann, "first")
    assert reserve(books, ann, "large", large) is None
    books.now += 1
    assert reserve(books, ann, "small") is None
    assert woken(books, spend.settle, "first", Usage(5, 5)) == {"large", "small"}
    assert reserve(books, ann, "small") is None
    assert reserve(books, ann, "large", large) == 1000


def test_two_calls_that_queue_out_of_their_ids_order_do_not_wait_for_each_other(books, ann):
    large = Bound(5000, 1000, None)
    cap(books, "agent:ann", tokens=9000)
    reserve(books, ann, "first", large)
    assert reserve(books, ann, "z", large) is None
    books.run(spend.settle, "first", Usage())
    assert [reserve(books, ann, call_id, large) for call_id in "az"] == [1000, None]


def test_a_waiter_is_woken_only_by_what_could_help_it(books, ann):
    cap(books, "agent:ann", tokens=3000)
    reserve(books, ann, "first")
    assert reserve(books, ann, "second") is None
    assert reserve(books, books.actor("lead", person="bob"), "other") == 1000
    assert woken(books, spend.settle, "other", None) == set()
    raised = woken(books, budget_rules.set_rule, books.admin, "agent:ann", Budget(tokens=4000))
    assert raised == {"second"}
    assert reserve(books, ann, "second") == 1000


def test_a_crash_charges_calls_in_flight_but_not_those_that_waited(books, ann):
    cap(books, "system", tokens=3000)
    assert [reserve(books, ann, call_id) for call_id in "ab"] == [1000, None]
    books.run(system.start)
    assert [call.id for call in books.find(ModelCall)] == ["a"]
    assert {(meter.tokens, meter.reserved_tokens) for meter in books.find(Meter)} == {(2000, 0)}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Books(tmp_path_factory.mktemp("books")) as books:
        for scope, tokens in LIMITS.items():
            cap(books, scope, tokens=tokens)
        yield books


@settings(max_examples=50)
@given(st.data())
def test_in_any_order_no_cap_is_passed_and_no_call_is_left_waiting(capped, data):
    books = capped
    books.run(Tx.remove, Meter)
    books.run(Tx.remove, ModelCall)
    actors = [books.admin, books.actor("manager"), books.actor("manager", person="admin")]
    bounds = st.builds(Bound, st.integers(1, 7000), st.integers(1, 7000), st.none())
    drawn = data.draw(st.lists(st.tuples(st.sampled_from(actors), bounds), min_size=8))[:16]
    calls = {str(number): call for number, call in enumerate(drawn)}
    awake, sent, asleep = set(calls), set(), set()

    def step(tx, call_id, gives_up):
        actor, bound = calls[call_id]
        awake.discard(call_id)
        try:
            if call_id in sent or gives_up:
                sent.discard(call_id)
                spend.settle(tx, call_id, data.draw(st.sampled_from([None, Usage(1, 1)])))
            else:
                granted = reserve_call(tx, actor, None, call_id, "m", bound)
                (sent if granted else asleep).add(call_id)
        except OverBudget:
            spend.settle(tx, call_id, Usage())

    while awake or sent:
        books.now += data.draw(st.integers(0, 1))
        chosen = data.draw(st.sampled_from(sorted(awake | sent)))
        roused = woken(books, step, chosen, data.draw(st.integers(0, 9)) == 9) & asleep
        asleep -= roused
        awake |= roused
        for meter in books.find(Meter):
            assert meter.tokens + meter.reserved_tokens <= LIMITS[budgets.scope_of(meter)]
    assert not asleep and not books.find(ModelCall, open=True)


@settings(max_examples=30)
@given(st.data())
def test_entries_booked_as_one_list_leave_what_they_leave_one_by_one(capped, data):
    actors = [capped.admin, capped.actor("manager")]
    bounds = st.builds(Bound, st.integers(1, 4000), st.integers(1, 4000), st.none())
    calls = data.draw(st.lists(st.tuples(st.sampled_from(actors), bounds), min_size=6, max_size=6))
    steps = data.draw(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=12))
    entries, answers = [], []

    def one_by_one(tx):
        granted = set()
        for number, ends in steps:
            actor, bound = calls[number]
            entry = spend.Reservation(actor, None, str(number), "m", bound)
            if ends or number in granted:
                entry = spend.Settlement(str(number), Usage(number, 1, None if ends else 7))
            entries.append(entry)
            answers.extend(spend.book(tx, [entry]))
            granted |= {number} if answers[-1] else set()

    def together(tx):
        cut = data.draw(st.integers(0, len(entries)))
        assert spend.book(tx, entries[:cut]) + spend.book(tx, entries[cut:]) == answers

    def left_by(tx, booking):
        tx.remove(Meter)
        tx.remove(ModelCall)
        booking(tx)
        return tx.find(Meter, order="scope"), tx.find(ModelCall, order="id"), tx.signals

    assert capped.run(left_by, one_by_one) == capped.run(left_by, together)
