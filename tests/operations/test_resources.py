"""Applying, changing and deleting resources."""

import itertools

import pytest
import yaml

from hiclaw.domain import access, manifests
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from hiclaw.domain.records import Account, Credential, Event, Lease, Resource, Room, Task
from hiclaw.domain.requests import ProjectRequest, TaskRequest
from hiclaw.domain.specs import SPECS
from hiclaw.operations import repeats
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import messages
from hiclaw.operations.staff import reconcile, resource_views, resources, worker_state
from hiclaw.operations.storage import file_access, files
from hiclaw.operations.work import projects, steering, task_views, tasks
from tests.support.books import Books


def document(kind, name, **spec):
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def by_reference(leader, *workers):
    return [{"name": leader, "role": "team_leader"}, *({"name": name} for name in workers)]


def apply(books, *documents, **options):
    parsed = manifests.parse("org.yaml", yaml.safe_dump_all(documents).encode())
    return {o.name: o for o in books.run(resources.apply, books.admin, parsed, **options)}


def actions(outcomes):
    return {name: outcome.action for name, outcome in outcomes.items()}


def get(books, kind, name):
    return books.run(resource_views.get, books.admin, kind, name)


def update(books, kind, name, **body):
    return books.run(resources.update, books.admin, kind, name, body)


def delete(books, kind, name):
    books.run(resources.delete, books.admin, kind, name)


def names(books, kind):
    return [resource.name for resource in books.find(Resource, kind=kind, order="name")]


def writes(books):
    return books.changes()


WEB = document("Team", "web", leader={"name": "lead"}, workers=[{"name": "dev", "soul": "Code."}])
OPS = document("Team", "ops", workerMembers=by_reference("chief"), admin={"name": "pat"})
CHIEF = document("Worker", "chief", channelPolicy={"groupDenyExtra": ["dev"]})
PAT = document("Human", "pat", displayName="Pat", permissionLevel=2, accessibleTeams=["web"])
ORGANISATION = (WEB, OPS, CHIEF, PAT)


def test_any_order_gives_the_same_organisation(tmp_path):
    def result(number, batches):
        (folder := tmp_path / str(number)).mkdir()
        with Books(folder) as books:
            for batch in batches:
                apply(books, *batch)
            rooms = [(room.id, room.members, room.host) for room in books.find(Room, order="id")]
            return rooms, [books.run(resource_views.listing, books.admin, kind) for kind in SPECS]

    orders = list(itertools.permutations(ORGANISATION))[::4]
    batchings = [[ORGANISATION[::-1]], *([[one] for one in order] for order in orders)]
    expected = result("first", [ORGANISATION])
    assert ("leader-dm-chief", ["admin", "chief", "pat"], "chief") in expected[0]
    for number, batches in enumerate(batchings):
        assert result(number, batches) == expected


def test_applying_or_reconciling_again_writes_nothing(books):
    assert set(actions(apply(books, *ORGANISATION)).values()) == {"created"}
    before = writes(books)
    assert set(actions(apply(books, *ORGANISATION)).values()) == {"unchanged"}
    books.run(reconcile.everything)
    assert writes(books) == before


def test_what_get_prints_applies_unchanged(books):
    apply(books, *ORGANISATION)
    books.create("Worker", "api", channels={"chat": {"on": True, "port": 80}}, env={"DEBUG": 1})
    printed = [m for k in SPECS for m in books.run(resource_views.manifests, books.admin, k, None)]
    printed += books.run(resource_views.manifests, books.admin, "Worker", "dev")
    assert list(actions(apply(books, *printed)).values()) == ["unchanged"] * 7


def test_a_dry_run_tells_what_would_happen_and_leaves_nothing(books):
    apply(books, WEB, CHIEF)
    events = books.find(Event)
    smaller = document("Team", "web", leader={"name": "lead"})
    outcomes = apply(books, smaller, PAT, prune=True, dry_run=True)
    assert actions(outcomes) == {"web": "configured", "pat": "created", "chief": "deleted"}
    assert outcomes["web"].notes == ["Worker dev is deleted"]
    assert outcomes["pat"].password is None
    assert books.find(Event) == events
    assert names(books, "Worker") == ["chief", "dev", "lead"]


def test_prune_spares_what_apply_did_not_make(books):
    apply(books, *ORGANISATION, document("Manager", "default"))
    books.create("Worker", "hired")
    outcomes = apply(books, CHIEF, document("Worker", "pat"), prune=True)
    assert sorted(outcomes) == ["chief", "ops", "pat", "web"]
    assert names(books, "Worker") == ["chief", "hired", "pat"]
    assert (names(books, "Team"), names(books, "Human")) == ([], [])
    assert get(books, "Worker", "chief")["role"] == "standalone"


@pytest.mark.parametrize(
    ("clashing", "message"),
    [
        (document("Worker", "pat"), "The name 'pat' is taken"),
        (document("Worker", "web"), "The name 'web' is taken"),
        (document("Worker", "x", workerName="hiclaw"), "The name 'hiclaw' is taken"),
        (document("Team", "admin", leader={"name": "x"}), "The name 'admin' is taken"),
        (document("Team", "b", workerMembers=by_reference("dev")), "dev cannot be in both"),
        (document("Team", "b", leader={"name": "dev"}), "exists already in Team web"),
        (document("Worker", "dev"), "declared differently in Team web"),
    ],
)
def test_a_clash_names_its_place_and_nothing_is_applied(books, clashing, message):
    with pytest.raises(Conflict, match=rf"^org.yaml:\d+: .*{message}"):
        apply(books, WEB, PAT, clashing)
    assert names(books, "Team") == []


def test_a_worker_keeps_its_files_across_both_team_shapes(books):
    apply(books, document("Worker", "dev"))
    books.run(files.write_text, "dev", "agents/dev/MEMORY.md", "tabs")
    adopted = apply(books, WEB, prune=True)
    assert list(adopted) == ["web"]
    assert "Worker dev existed" in adopted["web"].notes[0]

    apply(books, document("Worker", "dev", model="small"))
    assert get(books, "Team", "web")["workers"] == [{"name": "dev", "model": "small"}]

    apply(books, document("Team", "web", workerMembers=by_reference("dev", "lead")))
    assert get(books, "Worker", "dev")["role"] == "team_leader"
    delete(books, "Team", "web")
    assert books.run(files.text_of, "agents/dev/MEMORY.md") == "tabs"


def test_put_keeps_omitted_and_empty_fields(books):
    books.create("Worker", "w", model="big", soul="Calm.", skills=["a"], env={"A": "1"})
    update(books, "Worker", "w", model="small", soul="", skills=[], env={}, image=None)
    spec = {"model": "small", "soul": "Calm.", "skills": ["a"], "env": {"A": "1"}}
    assert books.find(Resource, name="w")[0].spec == spec
    with pytest.raises(Invalid, match="did you mean 'model'"):
        update(books, "Worker", "w", modle="")

    apply(books, WEB, PAT)
    update(books, "Team", "web", leader={"heartbeat": {"every": "5m"}}, workers=[])
    team = get(books, "Team", "web")
    assert (team["leaderHeartbeat"], team["workerNames"]) == ({"every": "5m"}, ["dev"])
    with pytest.raises(Conflict, match="declared in Team web"):
        update(books, "Worker", "dev", model="small")


def test_put_can_take_the_last_team_from_a_person(books):
    apply(books, WEB, PAT)
    update(books, "Human", "pat", accessibleTeams=[])
    assert [room.id for room in books.find(Room) if "pat" in room.members] == ["dm-pat"]


@pytest.mark.parametrize(
    ("state", "action", "phase"),
    [
        ("Running", "sleep", "Sleeping"),
        ("Sleeping", "wake", "Running"),
        ("Sleeping", "ensure-ready", "Running"),
        ("Stopped", "ensure-ready", "Stopped"),
        ("Stopped", "wake", "Running"),
    ],
)
def test_waking_and_resting(books, state, action, phase):
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "w", "state": state}])
    assert get(books, "Worker", "w")["phase"] == state
    assert books.run(worker_state.act, books.admin, "w", action) == {"name": "w", "phase": phase}
    books.run(reconcile.everything)
    assert get(books, "Worker", "w")["state"] == phase


def test_a_busy_worker_is_not_put_to_sleep_but_can_be_stopped(books):
    books.create("Worker", "w")
    task = books.new_task("w")
    books.claim("w")
    with pytest.raises(Conflict, match="work in hand"):
        books.run(worker_state.act, books.admin, "w", "sleep")
    update(books, "Worker", "w", state="stopped")
    assert (books.task(task).state, books.find(Lease)) == ("queued", [])


def test_reset_renews_a_worker_and_keeps_its_memory(books):
    books.create("Worker", "w")
    books.run(files.write_text, "w", "agents/w/MEMORY.md", "tabs")
    key = books.run(credentials.issue_gateway_key, books.admin, "w")["api_key"]
    task = books.new_task("w")
    books.claim("w")
    books.run(worker_state.act, books.admin, "w", "reset")
    with pytest.raises(Unauthenticated):
        books.run(credentials.authenticate, key)
    assert books.run(files.text_of, "agents/w/MEMORY.md") == "tabs"
    assert books.work("w").id == task


def test_a_gateway_consumer_cannot_take_a_teams_name(books):
    apply(books, WEB)
    with pytest.raises(Conflict, match="taken"):
        books.run(credentials.issue_gateway_key, books.admin, "web")


def test_deleting_leaves_nothing_and_hands_tasks_back(books):
    apply(books, WEB, PAT, CHIEF)
    books.run(credentials.issue_gateway_key, books.admin, "dev")
    books.run(files.write_text, "dev", "teams/web/shared/notes.md", "ours")
    running, paused = (books.new_task("dev", by=books.actor("pat")) for _ in range(2))
    books.claim("dev")
    books.run(steering.pause, books.admin, paused)
    delete(books, "Team", "web")
    assert books.find(Account, name=("dev", "lead")) == books.find(Credential) == []
    assert books.find(Lease) == []
    assert not [room for room in books.find(Room) if {"dev", "lead"} & set(room.members)]
    assert books.run(files.live, "agents/dev/") == books.run(files.live, "teams/web/") == []
    for task in (running, paused):
        assert any(task in said and "dev was deleted" in said for said in books.said("dm-pat"))
        assert books.run(steering.reassign, books.admin, task, "chief").state == "queued"


def test_a_project_outlives_the_leader_that_hosted_it(books):
    apply(books, WEB, PAT)
    plan = {"title": "Site", "tasks": [{"title": "Page", "spec": "Do it.", "assignee": "dev"}]}
    asking = books.actor("lead", person="pat", room="team-web")
    project = books.run(projects.create, asking, ProjectRequest.parse(plan))
    delete(books, "Team", "web")
    assert books.run(projects.cancel, books.actor("pat"), project.id).state == "cancelled"


def test_a_new_person_inherits_nothing_from_a_namesake(books):
    apply(books, WEB, PAT)
    request = TaskRequest.parse({"title": "Salary", "spec": "Do it.", "assignee": "dev"})
    keyed = ("key", request, Task, lambda tx, actor: tasks.create(tx, actor, request))
    asked = books.run(repeats.once, books.actor("pat", room="dm-pat"), *keyed)
    books.run(steering.take_over, books.actor("pat"), asked.id)
    books.run(steering.cancel, books.actor("pat"), asked.id)
    delete(books, "Human", "pat")
    apply(books, PAT)
    pat = books.actor("pat")
    assert books.run(task_views.listing, pat)["total"] == 0
    assert len(books.run(messages.history, pat, "manager", 50, None, None)) == 1  # the greeting
    assert not any(access.sees_room(pat, r) for r in books.find(Room, id=("dm-pat", "dm-pat.dev")))
    assert books.run(repeats.once, pat, *keyed).id != asked.id


def test_a_new_worker_inherits_nothing_from_a_namesake(books):
    books.create("Worker", "w")
    books.run(files.write_text, "w", "agents/w/MEMORY.md", "secret")
    task = books.new_task("w")
    books.work("w", writes={"out.txt": "x"})
    delete(books, "Worker", "w")
    books.create("Worker", "w")
    for version in (None, 1):
        with pytest.raises(NotFound):
            books.run(file_access.fetch, books.actor("w"), "agents/w/MEMORY.md", version)
    with pytest.raises(Forbidden):
        books.run(file_access.fetch, books.actor("w"), f"shared/tasks/{task}/out.txt")
    assert books.run(file_access.fetch, books.admin, "agents/w/MEMORY.md", 1).size == 6
