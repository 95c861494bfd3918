from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hiclaw.domain.cron import next_run
from hiclaw.domain.errors import Invalid

# Days on which clocks change: by an hour, by half an hour, at midnight, and not at all.
CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Australia/Lord_Howe", "2027-10-03"),
    ("America/Havana", "2027-03-14"),
    ("America/Havana", "2027-11-07"),
    ("Asia/Kathmandu", "2027-06-01"),
]


def runs(cron, zone, start, end):
    found = []
    while (start := next_run(cron, zone, start)) < end:
        found.append(start)
    return found


def midnight(zone, day, days_later=0):
    return (datetime.fromisoformat(day) + timedelta(days_later)).replace(tzinfo=ZoneInfo(zone))


@given(st.sampled_from(CHANGES), st.integers(0, 3), st.integers(0, 59))
def test_a_daily_time_runs_once_a_day_however_the_clocks_change(change, hour, minute):
    zone, _ = change
    start, end = midnight(*change, -1), midnight(*change, 2)
    found = runs(f"{minute} {hour} * * *", zone, start.timestamp() - 1, end.timestamp())
    local = [datetime.fromtimestamp(at, ZoneInfo(zone)) for at in found]
    assert [at.date() for at in local] == [start.date() + timedelta(n) for n in range(3)]
    assert {(at.hour, at.minute) for at in local[::2]} == {(hour, minute)}


@given(st.sampled_from(CHANGES), st.integers(-3600, 5 * 3600))
def test_an_interval_keeps_its_pace_through_a_change(change, offset):
    now = midnight(*change).timestamp() + offset
    assert next_run("*/15 * * * *", change[0], now) == (now // 900 + 1) * 900


@given(
    st.sampled_from(CHANGES),
    st.sampled_from(["30 1 * * *", "15 2 * * *", "30 0 * * *", "0 * * * *", "45 1,2 * * *"]),
    st.floats(-3600, 5 * 3600),
)
@example(("Europe/Berlin", "2027-10-31"), "0 * * * *", -2e-7)
def test_the_next_run_does_not_depend_on_when_one_asks(change, cron, offset):
    start = midnight(*change).timestamp()
    every = runs(cron, change[0], start - 86400, start + 2 * 86400)
    assert next_run(cron, change[0], start + offset) == min(t for t in every if t > start + offset)


@pytest.mark.parametrize(
    ("cron", "zone", "expected"),
    [
        ("0 9 * * *", "Asia/Shanghai", "2027-01-05 01:00"),
        ("0 9 * * sat,SUN", "UTC", "2027-01-09 09:00"),
        ("@Daily", "America/New_York", "2027-01-05 05:00"),
        ("0 0 29 2 *", "UTC", "2028-02-29 00:00"),
    ],
)
def test_known_times(cron, zone, expected):
    at = next_run(cron, zone, datetime(2027, 1, 4, 8, tzinfo=UTC).timestamp())
    assert f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("cron", "zone", "problem"),
    [
        ("* * * * * *", "UTC", "five fields"),
        ("61 * * * *", "UTC", "bad minute"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 9 * * *", "Mars/Olympus", "not a time zone"),
        ("0 9 * * *", "Asia", "not a time zone"),
    ],
)
def test_faults_are_named(cron, zone, problem):
    with pytest.raises(Invalid, match=problem):
        next_run(cron, zone, 0)


@given(st.lists(st.text("*/-,#LW019²٣", min_size=1, max_size=5), min_size=5, max_size=5))
def test_any_expression_gives_a_later_time_or_is_refused(fields):
    try:
        at = next_run(" ".join(fields), "UTC", 1.8e9)
    except Invalid:
        return
    assert at > 1.8e9
