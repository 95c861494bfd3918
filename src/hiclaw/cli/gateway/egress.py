"""`hiclaw egress`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format, given

egress = typer.Typer(help="Decide which hosts sandboxes may reach.")

Host = Annotated[
    str, typer.Argument(metavar="HOST", help="example.com, example.com:8443 or '*.example.com'.")
]
Task = Annotated[str | None, typer.Option(help="Only for this task and its subtasks.")]
Project = Annotated[str | None, typer.Option(help="Only for this project's tasks.")]
Agent = Annotated[str | None, typer.Option(help="Only for this agent, service or MCP server.")]
_COLUMNS = ("host", "scope", "allowed", "private", "by", "at")


@egress.command("list")
def list_rules(form: Format = None) -> None:
    """List the hosts that are allowed, and the denials that are remembered."""
    nothing = "No host is allowed yet. Use `hiclaw egress allow HOST`."
    output.show_list(form, rest.get("egress"), "rules", _COLUMNS, nothing)


@egress.command()
def allow(
    host: Host,
    task: Task = None,
    project: Project = None,
    agent: Agent = None,
    private: Annotated[
        bool, typer.Option("--private", help="Also at a private or loopback address.")
    ] = False,
    form: Format = None,
) -> None:
    """Allow a host, for everyone unless a flag narrows it."""
    body = given(host=host, task=task, project=project, agent=agent, private=private)
    rule = rest.post("egress", body=body)
    if not output.as_data(form, rule):
        output.say(f"egress/{rule['host']} allowed ({rule['scope']})")


@egress.command()
def revoke(host: Host, task: Task = None, project: Project = None, agent: Agent = None) -> None:
    """Remove a rule or a denial. Connections that relied on the rule are closed."""
    rest.call("DELETE", ("egress", host), query={"task": task, "project": project, "agent": agent})
    output.say(f"egress/{host} revoked")
