"""What a person has stopped stays stopped."""

import pytest

from hiclaw.operations.messaging import chat
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import patrol


@pytest.mark.parametrize("failure", ["outage", "budget"])
def test_stop_holds_a_task_that_would_start_again_by_itself(books, failure):
    books.create("Worker", "ada")
    task_id = books.new_task("ada")
    lease, _ = books.claim("ada")
    books.run(turns.fail, lease, failure, "Not now.", books.now + 60)
    books.run(chat.say, books.admin, "worker-ada", "/stop")
    assert "Paused 1 task" in books.said("worker-ada")[-1]
    books.now += 61
    books.run(patrol.tick)
    assert books.task(task_id).reason == "paused"
    books.run(chat.say, books.admin, "worker-ada", "/resume")
    assert books.task(task_id).state == "queued"
