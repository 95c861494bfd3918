"""Grants and rules decide each MCP call."""

import pytest

from hiclaw.domain.errors import Forbidden, Invalid, NeedsApproval, NotFound, Refusal
from hiclaw.operations.authority import credentials
from hiclaw.operations.mcp import mcp_calls, mcp_grants, mcp_servers
from hiclaw.operations.staff import resources


def add(books, name="git"):
    tools = [{"name": tool, "inputSchema": {}} for tool in ("read", "write", "erase")]
    books.run(mcp_servers.put, books.admin, name, {"kind": "http"}, "sealed", tools)


def tools(books, name, **more):
    return sorted(books.run(mcp_calls.tools_of, books.actor(name, **more)))


def begin(books, name, tool, native=False):
    return books.run(mcp_calls.begin, books.actor(name), None, "git", tool, {}, native)


def notes(books, name, **spec):
    return books.run(lambda tx: " ".join(mcp_grants.notes_on(tx, name, spec)))


def test_a_spec_grants_a_registered_server_until_the_admin_says_otherwise(books):
    spec = {"mcpServers": [{"name": "mcp-git"}]}
    books.create("Worker", "ann", **spec)
    assert tools(books, "ann") == []
    assert "git is not registered" in notes(books, "ann", **spec)
    add(books)
    assert (len(tools(books, "ann")), notes(books, "ann", **spec)) == (3, "")
    books.run(mcp_grants.revoke, books.admin, "git", "worker-ann", ["erase"])
    assert tools(books, "ann") == ["git/read", "git/write"]
    books.run(mcp_grants.revoke, books.admin, "git", "ann", None)
    assert "was revoked" in notes(books, "ann", **spec)
    with pytest.raises(Forbidden):
        begin(books, "ann", "read")


def test_a_teams_members_and_each_manager_have_their_own_grants(books):
    add(books)
    leader = {"name": "lea", "mcpServers": ["git"]}
    books.create("Team", "web", leader=leader, workers=[{"name": "bob"}])
    books.create("Manager", "second", model="any", mcpServers=["git"])
    held = books.run(mcp_servers.get, books.admin, "git")["grants"]
    assert held == {"lea": ["*"], "manager-second": ["*"]}


def test_the_manager_lends_its_tools_only_to_those_who_oversee_it(books):
    add(books)
    books.create("Human", "guest", displayName="Guest", permissionLevel=3)
    books.run(mcp_grants.grant, books.admin, "git", "manager", ["read"])
    assert tools(books, "manager", person="admin") == ["git/read"]
    assert tools(books, "manager", person="guest") == []
    with pytest.raises(Forbidden):
        books.run(mcp_grants.grant, books.actor("manager", person="admin"), "git", "manager", None)


def test_the_most_specific_rule_wins(books):
    add(books)
    rules = {"git/*": "ask", "git/read": "allow", "mcp-git/erase": "deny"}
    books.create("Worker", "ann", mcpServers=["git"], toolRules=rules)
    assert tools(books, "ann") == ["git/read", "git/write"]
    begin(books, "ann", "read")
    for tool, outcome in (("write", NeedsApproval), ("erase", Forbidden), ("other", NotFound)):
        with pytest.raises(outcome):
            begin(books, "ann", tool)
    assert "no such tool" in notes(books, "ann", toolRules={"git/eraze": "deny"})


def test_call_tools_rule_holds_at_the_endpoint_and_asks_only_once(books):
    add(books)
    books.create("Worker", "ann", mcpServers=["git"], toolRules={"call_tool": "ask"})
    begin(books, "ann", "read", native=True)
    with pytest.raises(NeedsApproval):
        begin(books, "ann", "read")


def test_a_mistyped_grant_names_the_valid_choices(books):
    add(books)
    with pytest.raises(Invalid, match="erase, read, write"):
        books.run(mcp_grants.grant, books.admin, "git", "manager", ["raed"])
    with pytest.raises(NotFound, match="Valid names: manager"):
        books.run(mcp_grants.grant, books.admin, "git", "admin", None)


def test_a_reused_name_inherits_nothing(books):
    def create_both():
        books.create("Worker", "ann")
        books.run(credentials.issue_gateway_key, books.admin, "app")

    add(books)
    create_both()
    for name in ("ann", "app"):
        books.run(mcp_grants.grant, books.admin, "git", name, None)
    books.run(resources.delete, books.admin, "Worker", "ann")
    books.run(credentials.revoke_gateway_key, books.admin, "app")
    create_both()
    assert tools(books, "ann") == tools(books, "app") == []


def test_no_agent_shares_a_servers_name_and_so_its_hosts(books):
    add(books)
    with pytest.raises(Refusal, match="taken"):
        books.create("Worker", "mcp-git")
    books.create("Worker", "mcp-tester")
    with pytest.raises(Refusal, match="would share the hosts"):
        add(books, "tester")
