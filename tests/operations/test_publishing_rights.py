"""Who may publish what, and what an approval binds."""

import pytest

from hiclaw.domain.egress import RuleRequest, Target
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, NotFound, Refusal
from hiclaw.domain.gateway_records import EgressRule, Service
from hiclaw.domain.publishing import MAX_SERVICES_PER_WORKER, ServiceRequest
from hiclaw.gateway.doors import PROXY_PORT
from hiclaw.operations.authority import approvals
from hiclaw.operations.network import egress, egress_requests, egress_rules, publishing, services
from hiclaw.operations.staff import resource_views, resources
from hiclaw.operations.storage import files
from hiclaw.operations.upkeep import system

NAME = "worker-ada-8000"


def publish(books, actor, **fields):
    request = ServiceRequest.parse({"command": "serve", "port": 8000} | fields)
    return books.run(publishing.publish, actor, request)


def ask(books, actor, **fields):
    with pytest.raises(NeedsApproval) as need:
        publish(books, actor, **fields)
    return books.run(approvals.request, actor, need.value)


def write(books, key, content="x"):
    books.run(files.write_text, "ada", key, content)


def served(books):
    (service,) = books.find(Service)
    return {file["path"]: books.bodies.read(file["hash"]).decode() for file in service.files}


@pytest.fixture
def ada(books):
    books.create("Worker", "ada", expose=[{"port": 8001}, {"port": 8002, "protocol": "grpc"}])
    write(books, "agents/ada/site/index.html", "one")
    return books.actor("ada", person="admin", room="worker-ada")


@pytest.fixture
def done(books, ada):
    books.new_task("ada")
    return books.work("ada", writes={"web/a": "a", "notes": "n", "web/.git/config": "g"}).id


def test_an_approval_binds_the_files_and_the_command(books, ada):
    approval = ask(books, ada, folder="site")
    write(books, "agents/ada/site/index.html", "two")
    books.run(approvals.decide, books.admin, approval.id, True)
    assert served(books) == {"index.html": "one"}
    books.run(approvals.decide, books.admin, ask(books, ada, folder="site").id, True)
    assert served(books) == {"index.html": "two"}
    assert publish(books, ada, folder="/root/hiclaw-fs/agents/ada/site/")["name"] == NAME
    for change in ({"command": "other"}, {"setup": "make"}, {"public": True}):
        assert ask(books, ada, folder="site", **change).state == "pending"


def test_neither_yolo_nor_a_granted_port_makes_a_service_public(books, ada):
    assert not publish(books, ada, folder="site", port=8001)["public"]
    books.run(system.set_yolo, books.admin, True)
    assert ask(books, ada, folder="site").state == "used"
    for port in (8000, 8001):
        approval = ask(books, ada, folder="site", port=port, public=True)
        assert (approval.state, approval.admin_only) == ("pending", True)
        assert "PUBLIC" in approval.summary


def test_new_files_do_not_inherit_a_public_address(books, ada):
    name = publish(books, ada, folder="site", port=8001)["name"]
    books.run(services.set_public, books.admin, name, True)
    write(books, "agents/ada/site/more")
    assert not publish(books, ada, folder="site", port=8001)["public"]


@pytest.mark.parametrize("folder", ["", ".", "..", "../bob", "/etc", "site/../..", "absent"])
def test_a_worker_publishes_only_a_folder_below_its_home(books, ada, folder):
    write(books, "agents/bob/secret")
    with pytest.raises(Invalid):
        publish(books, ada, folder=folder, port=8001)


def test_a_person_publishes_a_done_hand_in(books, ada, done):
    publish(books, books.admin, task=done, folder="web")
    assert served(books) == {"a": "a"}
    with pytest.raises(Conflict, match="Only a done task"):
        publish(books, books.admin, task=books.new_task("ada"))
    for port, why in ((8002, "not grpc"), (80, "below 1024"), (PROXY_PORT, "egress proxy")):
        with pytest.raises(Invalid, match=why):
            publish(books, books.admin, task=done, port=port)
    for port in range(9001, 9000 + MAX_SERVICES_PER_WORKER):
        publish(books, books.admin, task=done, port=port)
    with pytest.raises(Conflict, match="at most 5 services"):
        publish(books, books.admin, task=done, port=9999)


def test_others_are_refused(books, ada, done):
    books.create("Human", "ines", displayName="I", permissionLevel=1)
    books.create("Human", "otto", displayName="O", permissionLevel=3)
    with pytest.raises(NotFound):
        publish(books, books.actor("otto"), task=done)
    for actor, fields in (
        (books.actor("ines"), {"public": True}),
        (books.actor("manager", person="admin"), {}),
        (ada, {}),
    ):
        with pytest.raises(Forbidden):
            publish(books, actor, task=done, **fields)
    publish(books, books.actor("ines"), task=done)
    with pytest.raises(Forbidden):
        books.run(services.remove, ada, NAME)
    books.run(resources.delete, books.admin, "Human", "ines")
    assert books.run(services.get, books.admin, NAME)["person"] == "admin"


def test_a_team_lists_the_exposed_ports_of_its_workers(books):
    workers = [{"name": "kim", "expose": [{"port": 8000}, {"port": 80}]}, {"name": "lee"}]
    books.create("Team", "crew", leader={"name": "boss"}, workers=workers)
    team = books.run(resource_views.get, books.admin, "Team", "crew")
    listed = [{"port": 8000, "domain": "worker-kim-8000.localhost"}]
    assert team["workerExposedPorts"] == {"kim": listed}
    assert "port 80 is not served" in team["message"]


def test_a_steady_run_starts_the_count_of_failures_anew(books, done):
    publish(books, books.admin, task=done)
    (service,) = books.find(Service)
    counts = [
        books.run(services.record_end, service, "it died", "```", was_steady=steady)
        for steady in (False, False, True, False, False, False)
    ]
    assert counts == [1, 2, 1, 2, 3, 4]
    assert sum("has failed" in body for body in books.said("manager")) == 1
    books.run(services.restart, books.admin, NAME)
    assert books.run(services.record_end, service, "too late", "", was_steady=False) == 0


def test_a_service_has_hosts_of_its_own(books, ada):
    def standings(actor):
        hosts = map(Target.parse, ("task.test", "db.internal", "own.test"))
        return [books.run(egress_rules.standing, actor, host) for host in hosts]

    def service():
        return books.run(services.acting_for, *books.find(Service))

    books.create("Human", "ines", displayName="I", permissionLevel=1)
    task = books.new_task("ada")
    for rule in ({"host": "task.test"}, {"host": "db.internal", "private": True}):
        books.run(egress.allow, books.admin, RuleRequest.parse(rule | {"task": task}))
    books.work("ada", writes={"a": "a"})
    books.run(egress_rules.sweep)
    publish(books, books.admin, task=task)
    asked = books.run(egress_requests.ask, service(), None, Target.parse("own.test"))
    books.run(approvals.decide, books.admin, asked.id, True)
    assert standings(service()) == ["public", "private", "public"]
    assert standings(ada) == ["unknown", "internal", "unknown"]
    with pytest.raises(Refusal, match="taken"):
        books.create("Worker", f"service-{NAME}")
    publish(books, books.actor("ines"), task=task, command="other")
    assert standings(service()) == ["public", "internal", "unknown"]
    books.run(services.remove, books.admin, NAME)
    books.now += egress_rules.KEPT_SECONDS + 1
    books.run(egress_rules.sweep)
    assert books.find(EgressRule) == []
