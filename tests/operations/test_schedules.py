import pytest

from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval
from hiclaw.domain.records import Schedule, Task
from hiclaw.domain.requests import ScheduleChange, ScheduleRequest
from hiclaw.operations.messaging import chat
from hiclaw.operations.staff import resources
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import patrol, schedules

HOUR, DAY = 3600, 86400
WORK = {"title": "Digest", "spec": "Sum up the news.", "assignee": "ann"}


def create(books, by=None, **fields):
    request = ScheduleRequest.parse({"name": "news", "cron": "0 9 * * *", "task": WORK} | fields)
    return books.run(schedules.create, by or books.admin, request)


def change(books, by=None, **fields):
    return books.run(schedules.change, by or books.admin, "news", ScheduleChange.parse(fields))


def runs_after(books, seconds, finish=True):
    """How many runs there have been once the clock has moved by this much."""
    books.now += seconds
    books.run(patrol.tick)
    if finish and books.find(Task, state="queued"):
        books.work("ann")
    return len(books.find(Task, schedule="news"))


@pytest.fixture
def books(books):
    """It is 08:00 UTC."""
    books.create("Worker", "ann")
    return books


def test_it_fires_on_time_and_once_across_a_restart(books):
    create(books, cron="5 16 * * *", timezone="Asia/Shanghai")
    assert books.run(patrol.tick) == books.now + 300
    assert [runs_after(books, seconds) for seconds in (299, 1, 0)] == [0, 1, 1]
    books.run(system.start)
    assert [runs_after(books, seconds) for seconds in (0, DAY - 1, 1)] == [1, 1, 2]


def test_missed_runs_collapse_to_one(books):
    create(books)
    assert [runs_after(books, seconds) for seconds in (10 * DAY, 0, HOUR)] == [1, 1, 2]


def test_a_clock_set_back_repeats_no_run_even_if_the_schedule_is_saved_again(books):
    create(books)
    assert [runs_after(books, seconds) for seconds in (HOUR, -HOUR, HOUR, -HOUR)] == [1] * 4
    change(books, enabled=False)
    change(books, enabled=True)
    assert [runs_after(books, seconds) for seconds in (HOUR, DAY)] == [1, 2]


def test_a_clock_that_was_a_year_ahead_does_not_silence_it_for_a_year(books):
    create(books)
    assert [runs_after(books, seconds) for seconds in (365 * DAY, -365 * DAY, HOUR)] == [1, 1, 2]


def test_runs_never_overlap(books):
    create(books)
    assert [runs_after(books, seconds, finish=False) for seconds in (HOUR, DAY)] == [1, 1]
    with pytest.raises(Conflict, match="still queued"):
        books.run(schedules.run_now, books.admin, "news")
    books.run(schedules.delete, books.admin, "news")
    create(books)
    assert [runs_after(books, DAY), runs_after(books, DAY)] == [1, 2]


def test_nothing_fires_while_everything_is_paused(books):
    create(books)
    books.run(system.set_paused, books.admin, True)
    assert runs_after(books, 3 * DAY) == 0
    assert books.run(patrol.tick) > books.now
    books.run(system.set_paused, books.admin, False)
    assert runs_after(books, 0) == 1


def test_chat_disables_runs_enables_and_lists(books):
    create(books)
    books.run(chat.say, books.admin, "manager", "/schedule disable news")
    assert runs_after(books, DAY) == 0
    books.run(chat.say, books.admin, "manager", "/schedule run news")
    assert runs_after(books, 0) == 1
    books.run(chat.say, books.admin, "manager", "/schedule enable news")
    books.run(chat.say, books.admin, "manager", "/schedules")
    assert "next run: 2027-01-05T09:00:00Z" in books.said("manager")[-1]


def test_an_edit_keeps_what_it_leaves_out(books):
    create(books, task=WORK | {"maxAttempts": 2})
    change(books, cron="30 8 * * *", task={"title": "Brief", "max_attempts": 5})
    assert runs_after(books, 1800) == 1
    (task,) = books.find(Task)
    assert (task.title, task.spec, task.max_attempts) == ("Brief", WORK["spec"], 5)


@pytest.mark.parametrize("fault", [{"assignee": "zed"}, {"reviewer": "zed"}, {"dependsOn": ["x"]}])
def test_a_task_that_could_never_run_is_refused_at_once(books, fault):
    with pytest.raises(Invalid):
        create(books, task=WORK | fault)
    assert not books.find(Schedule)


def test_a_schedule_whose_worker_is_gone_is_disabled_with_one_notice(books):
    create(books)
    books.run(resources.delete, books.admin, "Worker", "ann")
    assert [runs_after(books, DAY), runs_after(books, DAY)] == [0, 0]
    assert sum("news could not run" in said for said in books.said("manager")) == 1


@pytest.mark.parametrize("name", ["manager", "ann"])
def test_an_agent_may_only_disable_one_by_itself(books, name):
    agent = books.actor(name, person="admin")
    with pytest.raises(NeedsApproval):
        create(books, agent)
    create(books)
    with pytest.raises(NeedsApproval):
        change(books, agent, enabled=False, cron="* * * * *")
    assert change(books, agent, enabled=False).next_at is None
    with pytest.raises(NeedsApproval):
        change(books, agent, enabled=True)
    with pytest.raises(NeedsApproval):
        books.run(schedules.delete, agent, "news")


def test_it_is_its_persons_own_and_runs_with_their_present_rights(books):
    for name in ("pat", "eve"):
        books.create("Human", name, displayName=name, permissionLevel=3, accessibleWorkers=["ann"])
    create(books, books.actor("pat"))
    assert books.run(schedules.listing, books.actor("eve")) == []
    with pytest.raises(Forbidden):
        change(books, books.actor("eve"), enabled=False)
    assert runs_after(books, HOUR) == 1
    books.run(resources.update, books.admin, "Human", "pat", {"accessibleWorkers": []})
    assert runs_after(books, DAY) == 1
