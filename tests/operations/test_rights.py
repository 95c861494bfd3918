"""Each role and level against rooms, resources, tasks and files."""

import pytest

from hiclaw.agents.tools import coordinating
from hiclaw.domain.errors import Forbidden, NeedsApproval, NotFound
from hiclaw.domain.records import Account, Pending, Resource
from hiclaw.domain.requests import ProjectRequest
from hiclaw.operations import audit
from hiclaw.operations.authority import approvals, credentials
from hiclaw.operations.messaging import chat, messages, rooms
from hiclaw.operations.staff import resource_views, resources, worker_state
from hiclaw.operations.storage import file_access, file_rights
from hiclaw.operations.work import projects, task_views

EVERYONE = ("admin", "one", "two", "three", "manager", "lead", "dev", "solo")


@pytest.fixture(autouse=True)
def organisation(books):
    workers = [{"name": "dev", "toolRules": {"bash": "ask"}}, {"name": "qa"}]
    books.create("Team", "web", leader={"name": "lead"}, workers=workers)
    books.create("Worker", "solo", env={"TOKEN": "t0p"})
    lists = {"accessibleTeams": ["web"]}
    books.create("Human", "one", displayName="One", permissionLevel=1)
    books.create("Human", "two", displayName="Two", permissionLevel=2, **lists)
    lists["accessibleWorkers"] = ["solo"]
    books.create("Human", "three", displayName="Three", permissionLevel=3, **lists)


def allowed(books, operation, *args, **kwargs):
    """Who can do it, each with their own token."""

    def can(name):
        try:
            books.run(operation, books.actor(name), *args, **kwargs)
        except (Forbidden, NotFound):
            return False
        except NeedsApproval:
            pass
        return True

    return " ".join(filter(can, EVERYONE))


def approval_for(books, operation, actor, *args):
    with pytest.raises(NeedsApproval) as need:
        books.run(operation, actor, *args)
    return need.value


@pytest.mark.parametrize(
    ("room", "readers"),
    [
        ("worker-solo", "admin one three manager solo"),
        ("worker-lead", "admin one two manager lead"),
        ("worker-dev", "admin one two lead dev"),
        ("team-web", "admin one two lead dev"),
        ("leader-dm-lead", "admin lead"),
        ("dm-two", "two manager"),
    ],
)
def test_rooms(books, room, readers):
    assert allowed(books, messages.history, room, 10, None, None) == readers
    assert allowed(books, chat.say, room, "hello") == readers


@pytest.mark.parametrize(
    ("operation", "args", "callers"),
    [
        (resource_views.get, ("Worker", "solo"), "admin one three manager solo"),
        (resource_views.get, ("Worker", "dev"), "admin one two manager lead dev"),
        (resource_views.get, ("Team", "web"), "admin one two manager lead"),
        (resource_views.get, ("Human", "two"), "admin two manager"),
        (resource_views.manifests, ("Worker", None), "admin manager"),
        (resources.update, ("Worker", "solo", {"model": "x"}), "admin manager"),
        (resources.update, ("Human", "two", {"permissionLevel": 1}), "admin manager"),
        (resources.update, ("Team", "web", {"description": "x"}), "admin manager"),
        (worker_state.act, ("dev", "sleep"), "admin one two manager lead"),
        (worker_state.act, ("solo", "wake"), "admin one three manager"),
        (worker_state.act, ("dev", "ready"), "admin manager dev"),
        (worker_state.act, ("dev", "reset"), "admin"),
        (credentials.invite, ("two",), "admin"),
        (credentials.issue_gateway_key, ("dev",), "admin"),
    ],
)
def test_operations(books, operation, args, callers):
    assert allowed(books, operation, *args) == callers


def test_only_those_who_govern_see_a_spec(books):
    assert "t0p" in str(books.run(resource_views.listing, books.admin, "Worker"))
    (solo,) = books.run(resource_views.listing, books.actor("three"), "Worker")
    assert "t0p" not in str(solo)


@pytest.mark.parametrize(
    ("key", "writers", "readers"),
    [
        ("agents/solo/MEMORY.md", "admin solo", "one three manager"),
        ("agents/dev/MEMORY.md", "admin dev", "one two manager lead"),
        ("manager/SOUL.md", "admin manager", ""),
        ("teams/web/shared/a.md", "admin one two manager lead dev", ""),
        ("shared/knowledge/a.md", "admin manager", "one two three lead dev solo"),
        ("shared/tasks/{}/out.md", "admin one two manager lead dev", ""),
        ("shared/tasks/{}/base/in.md", "admin one two manager lead", "dev"),
    ],
)
def test_files(books, key, writers, readers):
    key = key.format(books.new_task("dev"))
    rights = {name: books.run(file_rights.right_to, books.actor(name), key) for name in EVERYONE}
    expected = dict.fromkeys(writers.split(), "write") | dict.fromkeys(readers.split(), "read")
    assert rights == dict.fromkeys(EVERYONE, "none") | expected


def test_the_manager_has_only_its_persons_rights(books):
    manager = books.actor("manager", person="one", room="dm-one")
    with pytest.raises(Forbidden):
        books.run(resources.create, manager, "Worker", {"name": "solo"})
    with pytest.raises(Forbidden):
        books.run(resources.delete, manager, "Worker", "solo")
    assert books.run(file_rights.right_to, manager, "manager/SOUL.md") == "none"


def test_a_refused_mention_is_answered_and_reaches_no_model(books):
    books.run(chat.say, books.actor("three"), "worker-solo", "@manager hire someone")
    assert "three has permission level 3" in books.said("worker-solo")[-1]
    policy = {"groupDenyExtra": ["@Two:hiclaw.local"]}
    change = {"peerMentions": False, "channelPolicy": policy}
    books.run(resources.update, books.admin, "Team", "web", change)
    for sender, why in (("dev", "peerMentions off"), ("two", "channelPolicy denies two")):
        books.run(chat.say, books.actor(sender), "team-web", "@qa look")
        assert why in books.said("team-web")[-1]
    assert books.find(Pending) == []


def test_the_manager_hires_freely_but_widens_access_only_with_approval(books):
    manager = books.actor("manager", person="admin", room="manager")
    assert books.run(resources.create, manager, "Worker", {"name": "new"}).action == "created"
    without_rules = {"workers": [{"name": "dev"}]}
    for operation, args, routine in [
        (resources.update, ("Worker", "solo", {"soul": "Calm."}), True),
        (resources.delete, ("Worker", "solo"), True),
        (resources.create, ("Worker", {"name": "x", "env": {"A": "1"}}), False),
        (resources.update, ("Human", "two", {"permissionLevel": 1}), False),
        (resources.update, ("Team", "web", without_rules), False),
    ]:
        assert approval_for(books, operation, manager, *args).routine == routine, args
    need = approval_for(books, resources.update, manager, "Team", "web", without_rules)
    assert need.summary.endswith("This deletes qa.\n\nThis clears `dev.toolRules`.")


def test_a_leader_adds_and_changes_its_own_workers_with_approval(books):
    lead = books.actor("lead", person="two", room="team-web")
    for operation, args in [
        (resources.create, ("Worker", {"name": "new"})),
        (resources.update, ("Worker", "new", {"model": "small"})),
    ]:
        asked = books.run(approvals.request, lead, approval_for(books, operation, lead, *args))
        with pytest.raises(Forbidden):
            books.run(approvals.decide, books.actor("two"), asked.id, True)
        books.run(approvals.decide, books.admin, asked.id, True)
    (new,) = books.find(Account, name="new")
    assert (new.team, new.model) == ("web", "small")
    assert books.find(Resource, name="web")[0].spec["workers"][-1]["model"] == "small"
    for actor, name in (
        (lead, "solo"),
        (lead, "lead"),
        (books.actor("lead", person="three"), "qa"),
    ):
        with pytest.raises(Forbidden):
            books.run(resources.update, actor, "Worker", name, {"model": "x"})


def test_project_rooms_follow_a_change_of_level(books):
    plan = {"title": "Site", "tasks": [{"title": "Page", "spec": "Do it.", "assignee": "web"}]}
    room = rooms.project_room(
        books.run(projects.create, books.admin, ProjectRequest.parse(plan)).id
    )
    for name, level in (("one", 3), ("three", 1)):
        books.run(resources.update, books.admin, "Human", name, {"permissionLevel": level})
    assert allowed(books, messages.history, room, 10, None, None) == "admin three manager lead"


def traces(books, actor, task):
    """The places where the actor comes across the task."""
    status = coordinating.Status()
    found = {
        "list": books.run(task_views.listing, actor),
        "files": books.run(file_access.listing, actor, ""),
        "events": books.run(audit.following, actor, 0),
        "workers": books.run(resource_views.listing, actor, "Worker"),
        "tool": books.run(coordinating.status.run, actor, status),
        "rooms": [
            books.run(messages.history, actor, room["id"], 100, None, None)
            for room in books.run(rooms.listing, actor)
        ],
    }
    return {place for place, seen in found.items() if task in str(seen)}


@pytest.fixture
def private_task(books):
    asking = books.actor("manager", person="three", room="dm-three")
    task = books.new_task("solo", by=asking, inputs={"pay.csv": "1"})
    books.claim("solo")
    return task


def test_a_private_task_is_seen_by_its_requester_and_the_admin_alone(books, private_task):
    everywhere = {"list", "files", "events", "workers", "tool", "rooms"}
    for name in ("three", "admin"):
        assert traces(books, books.actor(name), private_task) == everywhere
    for name in ("one", "two", "lead", "dev"):
        assert traces(books, books.actor(name), private_task) == set()
    with pytest.raises(NotFound):
        books.run(messages.history, books.actor("one"), "dm-three.solo", 10, None, None)


@pytest.mark.parametrize(
    ("person", "room", "sees"),
    [
        ("three", "dm-three", True),
        ("admin", "manager", True),
        ("three", "worker-solo", False),
        ("admin", "worker-solo", False),
        ("one", "dm-one", False),
    ],
)
def test_the_manager_speaks_of_private_work_only_in_private(
    books, private_task, person, room, sees
):
    plan = {"title": "Pay", "tasks": [{"title": "Sum", "spec": "Do it.", "assignee": "solo"}]}
    asking = books.actor("manager", person="three", room="dm-three")
    project = books.run(projects.create, asking, ProjectRequest.parse(plan))
    manager = books.actor("manager", person=person, room=room)
    assert ("tool" in traces(books, manager, private_task)) == sees
    for key in (f"shared/tasks/{private_task}/spec.md", f"shared/projects/{project.id}/plan.md"):
        assert (books.run(file_rights.right_to, manager, key) != "none") == sees


def test_a_leaders_subtasks_of_private_work_stay_private(books):
    books.new_task("web", by=books.actor("manager", person="two", room="dm-two"))
    _, lead = books.claim("lead")
    first = books.new_task("dev", by=lead)
    books.new_task("qa", by=lead, dependsOn=[first])
    assert books.work("dev", writes={"out.md": "x"}).state == "done"
    assert traces(books, books.actor("one"), "task-") == set()
    assert books.run(task_views.listing, books.actor("two"))["total"] == 3
