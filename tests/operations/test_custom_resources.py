"""The ledger's side of Kubernetes. `scripts/test cluster` has the rest."""

from pathlib import Path

import pytest

from hiclaw.domain import blueprints
from hiclaw.domain.cluster_records import Binding
from hiclaw.domain.errors import Conflict
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Account, Event, Resource
from hiclaw.kube import crds
from hiclaw.kube.pod_specs import PodSpecs
from hiclaw.operations.cluster import custom_resources, origins
from hiclaw.operations.cluster.custom_resources import Wanted
from hiclaw.operations.overview import organisation
from hiclaw.operations.staff import resources, worker_state
from hiclaw.sandbox.stream import SandboxLost
from tests.support.books import Books


@pytest.fixture
def books(tmp_path):
    with Books(tmp_path, kube_mode="incluster", k8s_namespace="ai") as books:
        yield books


def wanted(kind, name, **spec):
    metadata = {"labels": {"from": name}}
    return Wanted(Binding(kind, name, f"uid-{name}", "1"), Document(kind, name, spec, metadata))


def team(name, leader, *workers):
    return wanted("Team", name, leader={"name": leader}, workers=[{"name": w} for w in workers])


def take_in(books, *all_):
    return books.run(custom_resources.take_in, list(all_), claims(*all_))


def claims(*all_):
    return custom_resources.claims_of(
        {(o.document.kind, o.document.name): o.document.spec for o in all_}
    )


def workers(books):
    return {worker.name for worker in books.find(Resource, kind="Worker")}


def test_the_charts_definitions_are_what_the_models_generate():
    folder = Path(__file__).parents[2] / "charts/hiclaw/crds"
    kept = {path.name: path.read_text() for path in folder.iterdir()}
    assert kept == crds.files(), "run `python -m hiclaw.kube.crds charts/hiclaw/crds`"


def test_every_other_way_to_change_a_spec_names_the_kubectl_command(books):
    assert not take_in(books, team("web", "lea", "dev"), wanted("Worker", "ann", state="Stopped"))
    admin, lea = books.admin, books.actor("lea", person="admin")
    manager = books.actor("manager", person="admin")
    poach = Document("Team", "other", {"leader": {"name": "ann", "state": "Stopped"}})
    for command, *attempt in [
        ("edit workers.hiclaw.io ann", resources.update, manager, "Worker", "ann", {"soul": "x"}),
        ("edit workers.hiclaw.io ann", worker_state.act, admin, "ann", "wake"),
        ("edit workers.hiclaw.io ann", resources.apply, admin, [Document("Worker", "ann", {})]),
        ("delete workers.hiclaw.io ann", resources.delete, manager, "Worker", "ann"),
        ("delete workers.hiclaw.io ann", resources.apply, admin, [poach]),
        ("edit teams.hiclaw.io web", resources.delete, admin, "Worker", "dev"),
        ("edit teams.hiclaw.io web", resources.create, lea, "Worker", {"name": "new"}),
        ("edit teams.hiclaw.io web", organisation.edit, admin, "Worker", "dev", {"soul": "x"}),
        ("edit teams.hiclaw.io web", organisation.edit, admin, "Team", "web", {"workers": []}),
    ]:
        with pytest.raises(Conflict, match=f"kubectl -n ai {command}$"):
            books.run(*attempt)
    books.run(resources.apply, admin, [Document("Worker", "free", {})], prune=True)
    assert workers(books) == {"lea", "dev", "ann", "free"}


def test_an_override_outlives_a_change_to_another_field(books):
    take_in(books, wanted("Worker", "ann"))
    books.run(worker_state.act, books.admin, "ann", "sleep")
    assert not take_in(books, wanted("Worker", "ann", soul="Changed."))
    assert books.find(Account, name="ann")[0].asleep


def test_a_member_moves_between_teams_whatever_else_is_refused(books):
    take_in(books, team("a", "al", "dev"), team("b", "bo"))
    before = books.find(Resource, name="dev")[0].created_at
    books.now += 60
    refused = take_in(books, team("a", "al"), wanted("Worker", "admin"), team("b", "bo", "dev"))
    assert refused == {("Worker", "admin"): "The name 'admin' is taken."}
    (dev,) = books.find(Resource, name="dev")
    assert (dev.owner, dev.created_at) == ("b", before)
    origin = books.run(origins.of, "dev")
    assert (origin.owner.uid, origin.labels) == ("uid-b", {"from": "b"})


def test_a_worker_that_a_team_declares_is_not_taken_from_it(books):
    take_in(books, team("web", "lea", "dev"))
    for spec in ({}, {"soul": "Mine."}):
        assert ("Worker", "dev") in take_in(books, wanted("Worker", "dev", **spec))
    books.run(custom_resources.remove, "Worker", "dev", "uid-dev", claims())
    books.run(custom_resources.remove, "Team", "web", "the-uid-of-a-namesake", claims())
    assert workers(books) == {"lea", "dev"}
    books.run(custom_resources.remove, "Team", "web", "uid-web", claims())
    assert (workers(books), books.find(Binding)) == (set(), [])


@pytest.mark.parametrize("how", ["dropped", "deleted"])
def test_a_member_outlives_its_old_team_while_its_new_one_is_refused(books, how):
    take_in(books, team("a", "al", "dev", "gone"))
    before, faulty = books.find(Resource, name="dev")[0].created_at, team("b", "admin", "dev")
    books.now += 60
    if how == "dropped":
        assert list(take_in(books, team("a", "al"), faulty)) == [("Team", "b")]
    else:
        books.run(custom_resources.remove, "Team", "a", "uid-a", claims(faulty))
    assert workers(books) - {"al"} == {"dev"}
    assert books.find(Account, name="dev")[0].team is None
    assert not take_in(books, team("b", "bo", "dev"))
    (dev,) = books.find(Resource, name="dev")
    assert (dev.owner, dev.created_at) == ("b", before)
    assert not books.find(Event, type="account.removed", subject="dev")


def test_a_template_cannot_unconfine_a_sandbox_or_hand_it_a_token(books):
    def pod(worker, *others, **spec):
        template = {"spec": {"containers": [{"name": "worker", **worker}, *others], **spec}}
        blueprint = blueprints.from_spec("ann", {})
        return PodSpecs(books.settings).pod("p", blueprint, origins.Origin(), template)

    loose, mounts = {"type": "Unconfined"}, {"volumeMounts": [{"name": "t", "mountPath": "/t"}]}
    volumes = [{"name": "t", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}]
    for worker, spec in [
        ({"securityContext": {"seccompProfile": loose}}, {}),
        ({"securityContext": {"procMount": "Unmasked"}}, {}),
        ({}, {"securityContext": {"appArmorProfile": loose}}),
        (mounts, {"volumes": volumes}),
    ]:
        with pytest.raises(SandboxLost, match="may not"):
            pod(worker, **spec)
    assert len(pod({}, {"name": "agent", **mounts}, volumes=volumes)["spec"]["containers"]) == 2


def test_a_worker_that_is_deleted_to_let_a_team_declare_it_is_kept_for_that_team(books):
    listing = wanted("Team", "ops", workerMembers=[{"name": "bob", "role": "team_leader"}])
    take_in(books, wanted("Worker", "ann"), wanted("Worker", "bob"))
    web = team("web", "ann")
    assert "delete workers.hiclaw.io ann" in take_in(books, web)["Team", "web"]
    before = books.run(custom_resources.standing).organisation
    books.run(custom_resources.remove, "Worker", "ann", "uid-ann", claims(web, listing))
    assert books.run(custom_resources.standing).organisation != before
    books.run(custom_resources.remove, "Worker", "bob", "uid-bob", claims(web, listing))
    assert not take_in(books, web)
    assert [event.subject for event in books.find(Event, type="account.removed")] == ["bob"]
