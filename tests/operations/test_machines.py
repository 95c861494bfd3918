"""Who may give a Worker a machine, and what a machine's coming and going does to its work."""

import pytest

from hiclaw.domain.errors import Conflict, Forbidden, LeaseLost, Unauthenticated
from hiclaw.operations.sandboxing import blueprints, machines
from hiclaw.operations.staff import resource_views, resources
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import dispatch, leases


@pytest.fixture
def token(books):
    books.create("Worker", "far", containerManaged=False)
    return books.run(machines.issue_token, books.admin, "far")["token"]


@pytest.fixture
def connected(books, token):
    books.run(machines.join, token, "key", "laptop")
    books.run(machines.connect, "key", "first")


def shown(books):
    return books.run(resource_views.get, books.admin, "Worker", "far")


def test_a_token_works_once_and_only_for_an_hour(books, token):
    for _ in range(2):  # the same machine may ask again
        assert books.run(machines.join, token, "key", "laptop") == "far"
    with pytest.raises(Unauthenticated):
        books.run(machines.join, token, "another key", "thief")
    late = books.run(machines.issue_token, books.admin, "far")["token"]
    books.now += machines.TOKEN_SECONDS + 1
    for refused in (late, ""):
        with pytest.raises(Unauthenticated):
            books.run(machines.join, refused, "another key", "thief")


def test_only_the_admin_gives_machines_and_only_to_remote_workers(books, token):
    for operation in (machines.issue_token, machines.revoke):
        with pytest.raises(Forbidden):
            books.run(operation, books.actor("manager", person="admin"), "far")
    books.create("Worker", "near")
    with pytest.raises(Conflict, match="containerManaged: false"):
        books.run(machines.issue_token, books.admin, "near")


@pytest.mark.parametrize("event", ["disconnect", "reconnect", "revoke", "restart"])
def test_work_is_put_back_and_its_holder_fenced(books, connected, event):
    task = books.new_task("far")
    lease, _ = books.claim("far")
    books.run(
        *{
            "disconnect": (machines.disconnect, "far", "first"),
            "reconnect": (machines.connect, "key", "second"),
            "revoke": (machines.revoke, books.admin, "far"),
            "restart": (system.start,),
        }[event]
    )
    with pytest.raises(LeaseLost):
        books.run(leases.require, lease)
    assert books.task(task).state == "queued"
    is_there = event == "reconnect"
    assert shown(books)["machine"]["connected"] == is_there
    assert bool(books.run(dispatch.claim_turns, "test", "far", True)) == is_there


def test_the_end_of_an_old_link_leaves_the_new_one(books, connected):
    books.run(machines.connect, "key", "second")
    books.run(machines.disconnect, "far", "first")
    assert shown(books)["phase"] == "Running"


def test_a_successor_of_the_same_name_inherits_no_machine(books, connected):
    books.run(resources.delete, books.admin, "Worker", "far")
    books.create("Worker", "far", containerManaged=False)
    with pytest.raises(Unauthenticated):
        books.run(machines.connect, "key", "second")


def test_a_spec_becomes_a_blueprint(books):
    limits = {"memory": "1.5Gi", "cpu": "500m", "pids": "64", "ephemeral-storage": "lots"}
    spec = {"image": "tools:1", "resources": {"limits": limits}, "containerManaged": False}
    books.create("Worker", "far", **spec)
    made = books.run(blueprints.for_turns, "far")
    assert (made.image, made.remote) == ("tools:1", True)
    assert (made.limits.memory, made.limits.cpus, made.limits.processes) == (3 << 29, 0.5, 64)
    assert made.limits.disk == 0
    assert "ephemeral-storage has no effect: 'lots' is not" in shown(books)["message"]
    assert not books.run(blueprints.on_the_server, "far").remote
