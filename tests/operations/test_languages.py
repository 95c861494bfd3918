import re

import pytest

from hiclaw.domain.errors import NeedsApproval
from hiclaw.domain.records import Message, Pending
from hiclaw.domain.requests import ScheduleRequest
from hiclaw.domain.words import phrase
from hiclaw.operations.authority import approvals
from hiclaw.operations.messaging import chat, messages
from hiclaw.operations.personal import preferences
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import dispatch, schedules, task_views


@pytest.fixture
def lin(books):
    books.create("Worker", "ann")
    books.create("Human", "lin", displayName="lin", permissionLevel=1)
    books.run(preferences.choose, books.actor("lin"), "zh", "Asia/Shanghai")
    return books.actor("lin")


def test_a_whole_job_is_told_in_chinese_while_models_and_records_keep_the_english(books, lin):
    job = {"by": lin, "title": "甲", "spec": "乙", "checks": ["丙"], "maxAttempts": 1}
    task = books.new_task("ann", **job)
    for command in ("/status", "/pause", "/status", "/resume", "/retry", "/nonsense", "/schedules"):
        books.run(chat.say, lin, "dm-lin", command)
    books.work("ann", passes=False)
    assert books.task(task).detail.startswith("Attempt 1 of 1 was not accepted.")
    assert books.run(task_views.get, lin, task)["detail"].startswith("第 1 次尝试")
    assert books.run(task_views.get, books.admin, task)["detail"].startswith("Attempt 1")
    books.run(chat.say, lin, "dm-lin", "/retry")
    books.work("ann")
    notices = books.find(Message, room="dm-lin", kind="notice", order="seq")
    assert len(notices) >= 10
    names = rf"```.*?```|`.*?`|{task}|\b(ann|lin|manager|Worker|Done)\b"
    for notice in notices:
        assert not re.findall("[A-Za-z]+", re.sub(names, "", notice.body, flags=re.S)), notice.body
    assert notices[-1].english.startswith("@lin [Task Completed]")
    assert all(told.text.isascii() for told in books.find(Pending))


def test_a_shared_room_follows_the_addressee_or_else_most_of_its_people(books, lin):
    def said(**how):
        books.run(messages.notice, "worker-ann", phrase("No open tasks."), **how)
        return "Chinese" if "没有" in books.said("worker-ann")[-1] else "English"

    assert (said(to="lin"), said(to="admin"), said()) == ("Chinese", "English", "English")
    books.create("Human", "wei", displayName="wei", permissionLevel=1)
    books.run(preferences.choose, books.actor("wei"), "zh", None)
    assert (said(), said(to="ann"), said(reader="admin")) == ("Chinese", "Chinese", "English")


def test_a_schedule_takes_its_persons_zone_and_an_approval_hides_nothing_in_chinese(books, lin):
    job = {"title": "甲\u202e", "spec": "乙", "assignee": "ann"}
    request = ScheduleRequest.parse({"name": "news", "cron": "0 9 * * *", "task": job})
    manager = books.actor("manager", person="lin", room="dm-lin")
    with pytest.raises(NeedsApproval) as need:
        books.run(schedules.put, manager, request)
    approval = books.run(approvals.request, manager, need.value)
    assert "next due at 2027-01-05T01:00:00Z" in approval.summary
    shown = books.said("dm-lin")[-1]
    assert "下次运行时间为 2027-01-05 09:00 Asia/Shanghai" in shown
    assert "甲\\u202e" in shown
    assert books.run(schedules.put, lin, request).timezone == "Asia/Shanghai"


def test_agents_are_told_the_language_and_the_time_by_appending(books, lin):
    def heard(words):
        books.run(chat.say, lin, "dm-lin", words)
        return [entry.content["text"] for entry in books.run(turns.begin_step, lease, 0).entries]

    books.run(chat.say, lin, "dm-lin", "一")
    (lease,) = books.run(dispatch.claim_turns, "test", "manager", True)
    first = heard("二")
    told = "Monday 2027-01-04 16:00 for lin (Asia/Shanghai). Write to them in Simplified Chinese"
    assert told in "".join(first)
    assert heard("三") == [*first, "[lin] 三"]
    books.now += 20
    books.run(preferences.choose, lin, "en", None)
    *before, clock, _ = heard("四")
    assert (before, "in English" in clock) == ([*first, "[lin] 三"], True)
    books.new_task("ann", by=lin)
    lease, _ = books.claim("ann")
    assert "16:00 for lin" in books.run(turns.begin_step, lease, 0).entries[0].content["text"]
