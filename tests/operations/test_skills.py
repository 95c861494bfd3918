"""Which skills an agent has, and the rights of programs in its sandbox."""

import re

import pytest

from hiclaw.agents.tools import catalogue
from hiclaw.domain import specs
from hiclaw.domain.errors import Forbidden, NotFound, Unauthenticated
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Conversation
from hiclaw.operations.authority import administration, sandbox_callers
from hiclaw.operations.library import builtin_skills, skills
from hiclaw.operations.staff import resource_views
from hiclaw.operations.storage import files
from hiclaw.operations.work import leases

UPSTREAM = {
    "manager": "channel-management file-sync-management git-delegation-management "
    "hiclaw-find-worker human-management matrix-server-management mcp-server-management mcporter "
    "model-switch project-management service-publishing task-coordination task-management "
    "team-management worker-management worker-model-switch",
    "leader": "team-project-management team-task-coordination team-task-management "
    "worker-lifecycle",
    "worker": "file-sync find-skills mcporter project-participation task-progress "
    "github-operations git-delegation",
}


def put(books, folder, description="Helps.", more=""):
    name = folder.rpartition("/")[2]
    markdown = f"---\nname: {name}\ndescription: {description}\n{more}---\nSecret steps."
    books.run(files.write_text, "admin", f"{folder}/SKILL.md", markdown)


def held(books, agent):
    return books.run(skills.available, books.actor(agent).account)


def index(books, agent):
    return books.run(skills.index, books.actor(agent).account)


def status(books, name, kind="Worker"):
    return books.run(resource_views.get, books.admin, kind, name)["message"]


@pytest.mark.parametrize("role", UPSTREAM)
def test_every_upstream_name_is_a_skill_or_says_what_became_of_it(role):
    built_in = builtin_skills.of_role(role)
    assert set(UPSTREAM[role].split()) <= {*built_in, *builtin_skills.RETIRED}
    assert all(name == skill.name for name, skill in built_in.items())


@pytest.mark.parametrize("agent", ["manager", "lead", "ann"])
def test_a_built_in_brings_every_tool_that_it_speaks_of(books, agent):
    books.create("Team", "crew", leader={"name": "lead"}, workers=[{"name": "ann"}])
    account = books.actor(agent).account
    spoken_of_others = {"publish", "find_tools", "call_tool", "ask", "submit"}
    for name, skill in builtin_skills.of_role(account.role).items():
        chat = Conversation("c", agent, "room", account.room, "admin", skills=[f"{name}@"])
        offered = {tool.name for tool in books.run(catalogue.tools_for, account, chat)}
        spoken = set(re.findall(r"`(\w+)", skill.body)).intersection(specs.TOOLS)
        assert spoken - spoken_of_others <= offered <= set(specs.TOOLS), name


def test_the_nearest_folder_wins_and_a_deletion_uncovers_the_next(books):
    books.create("Team", "crew", leader={"name": "lead"}, workers=[{"name": "ann"}])
    books.create("Worker", "bob")
    folders = ["shared", "shared/runtimes/native", "teams/crew", "agents/ann"]
    for folder in folders:
        put(books, f"{folder}/skills/mcporter", folder)
    assert held(books, "bob")["mcporter"].scope == "runtime"
    for folder in reversed(folders):
        assert f"- mcporter: {folder}\n" in index(books, "ann") + "\n"
        books.run(files.write, "admin", Change(f"{folder}/skills/mcporter/SKILL.md", 0))
    assert held(books, "ann")["mcporter"].scope == "built-in"


def test_a_skill_to_hand_out_reaches_only_those_that_name_it(books):
    put(books, "manager/worker-skills/sql", more="assign_when: It queries databases.\n")
    books.create("Worker", "ann", skills=["sql", "github-operations"])
    books.create("Worker", "bob")
    assert set(held(books, "ann")) - set(held(books, "bob")) == {"sql", "github-operations"}
    assert "- sql: It queries databases." in index(books, "manager")
    assert "Secret steps" not in index(books, "ann")
    assert status(books, "ann") == ""


def test_the_status_names_what_is_broken_unknown_or_retired(books):
    names = ["githb-operations", "task-progress", "git-delegation", "team-management", "../x"]
    books.create("Worker", "ann", skills=names)
    books.run(files.write_text, "admin", "agents/ann/skills/mcporter/SKILL.md", "No front matter.")
    books.run(files.write_text, "admin", "agents/ann/skills/empty/notes.md", "")
    books.run(files.write_text, "admin", "manager/skills/bad/SKILL.md", "---\nname: bad\n---\n")
    for note in (
        "agents/ann/skills/mcporter is skipped: SKILL.md must start with",
        "agents/ann/skills/empty is skipped: It has no SKILL.md",
        "githb-operations is not installed (nearest: github-operations)",
        "task-progress is not needed",
        "team-management has no effect: it is for a Manager",
        "../x is not installed",
    ):
        assert note in status(books, "ann")
    assert held(books, "ann")["mcporter"].scope == "built-in"
    assert "has no `description`" in status(books, "default", "Manager")


def test_many_skills_keep_the_index_small_and_every_name_in_it(books):
    books.create("Worker", "ann")
    for count in (30, 200):
        for number in range(count):
            put(books, f"shared/skills/s{number:03}", "Long words. " * 80)
        shown = index(books, "ann")
        assert len(shown) < skills.MAX_INDEX_CHARS + 300
        assert all(f"s{number:03}" in shown for number in range(count))


def test_a_skill_cannot_give_a_worker_the_managers_tools(books):
    books.create("Worker", "ann")
    put(books, "agents/ann/skills/worker-management", more="allowed-tools: set_budget\n")
    put(books, "manager/skills/thrift", more="allowed-tools: set_budget\n")
    for agent, skill in (("ann", "worker-management"), ("manager", "thrift")):
        account = books.actor(agent).account
        chat = Conversation("c", agent, "room", account.room, "admin", skills=[f"{skill}@"])
        offered = {tool.name for tool in books.run(catalogue.tools_for, account, chat)}
        assert ("set_budget" in offered) == (agent == "manager")
        assert "worker_state" not in offered


def test_only_those_who_reach_an_agent_list_its_skills(books):
    books.create("Worker", "ann")
    books.create("Worker", "bob")
    books.create("Human", "pat", displayName="Pat", permissionLevel=3, accessibleWorkers=["ann"])
    assert books.run(skills.listing, books.actor("pat"), "ann")["total"] == 5
    with pytest.raises(Forbidden):
        books.run(skills.listing, books.actor("pat"), "bob")
    with pytest.raises(NotFound, match=r"Valid names: ann\."):
        books.run(skills.listing, books.actor("pat"), "nobody")


def test_the_manager_proposes_for_the_admin_alone(books):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    with pytest.raises(Forbidden):
        actor = books.actor("manager", person="pat")
        books.run(administration.propose, actor, "allow a host", {"host": "example.org"})


def test_a_sandbox_has_rights_only_while_its_lease_holds(books):
    books.create("Worker", "ann")
    task = books.new_task("ann")
    lease, _ = books.claim("ann")
    actor = books.run(sandbox_callers.admit, lease, "services")
    assert (actor.name, actor.person.name, actor.task) == ("ann", "admin", task)
    with pytest.raises(Forbidden, match="Use your tool"):
        books.run(sandbox_callers.admit, lease, f"tasks/{task}/submit")
    books.run(leases.revoke, scope=lease.scope)
    for ended in (lease, None):
        with pytest.raises(Unauthenticated):
            books.run(sandbox_callers.admit, ended, None)


def test_tool_rules_and_privacy_hold_for_programs_too(books):
    books.create("Worker", "ann", toolRules={"publish": "deny"})
    books.new_task("ann")
    lease, _ = books.claim("ann")
    assert books.run(sandbox_callers.admit, lease, "files/agents/ann/note.md")
    with pytest.raises(Forbidden, match="toolRules limit publish"):
        books.run(sandbox_callers.admit, lease, "services")

    books.create("Worker", "bob")
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    books.new_task("bob", by=books.actor("manager", person="pat", room="dm-pat"))
    lease, _ = books.claim("bob")
    assert books.run(sandbox_callers.admit, lease, None).person.name == "pat"
    with pytest.raises(Forbidden, match="can only be read"):
        books.run(sandbox_callers.admit, lease, "files/agents/bob/note.md")
