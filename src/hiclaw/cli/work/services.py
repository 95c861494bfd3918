"""`hiclaw service`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format, TaskId, given
from hiclaw.cli.output import Json
from hiclaw.cli.server import installing

service = typer.Typer(help="Publish web services and look after them, or install HiClaw as one.")

Name = Annotated[str, typer.Argument(metavar="SERVICE")]
_COLUMNS = ("name", "state", "public", "task", "url")


def _show(found: Json, form: str | None) -> None:
    if not output.as_data(form, found):
        audience = "public" if found["public"] else "behind login"
        output.say(f"service/{found['name']} {found['state']} at {found['url']} ({audience})")


@service.command()
def publish(
    task: TaskId,
    command: Annotated[str, typer.Option(help="Starts the server, and stays in the foreground.")],
    port: Annotated[int, typer.Option(help="Where the command listens.")],
    setup: Annotated[str | None, typer.Option(help="Runs before every start.")] = None,
    folder: Annotated[str | None, typer.Option(help="Only this part of the files.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Serve it without login.")] = False,
    form: Format = None,
) -> None:
    """Serve a done task's files. This replaces its Worker's service on that port."""
    body = given(task=task, command=command, port=port, setup=setup, folder=folder, public=public)
    _show(rest.post("services", body=body), form)


@service.command("list")
def list_services(form: Format = None) -> None:
    """List services, with their addresses."""
    output.show_list(form, rest.get("services"), "services", _COLUMNS, "No services.")


@service.command()
def get(name: Name, form: Format = None) -> None:
    """Show a service, and why it last failed."""
    output.show_details(form, rest.get("services", name))


@service.command()
def logs(name: Name) -> None:
    """Print the end of a service's output."""
    output.say(rest.get("services", name, "logs")["output"].rstrip("\n"))


@service.command()
def restart(name: Name, form: Format = None) -> None:
    """Start a service again from its published files."""
    _show(rest.post("services", name, "restart"), form)


@service.command("private", help="Put a service behind login.")
@service.command("public", help="Let anyone who reaches this server use a service.")
def _set_audience(ctx: typer.Context, name: Name, form: Format = None) -> None:
    _show(rest.patch("services", name, body={"public": ctx.info_name == "public"}), form)


@service.command()
def remove(name: Name) -> None:
    """Stop a service and forget it. The task's files stay."""
    rest.delete("services", name)
    output.say(f"service/{name} removed")


service.command()(installing.install)
service.command()(installing.uninstall)
