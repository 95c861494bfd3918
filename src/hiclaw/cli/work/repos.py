"""`hiclaw repo`."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Repeated, given
from hiclaw.cli.output import Json

repo = typer.Typer(help="Register git repositories for tasks to work on, and take in the results.")

RepoName = Annotated[str, typer.Argument(metavar="NAME")]
ResultId = Annotated[str, typer.Argument(metavar="TASK|PROJECT")]
Setup = Annotated[str | None, typer.Option(help="A command to run before its tasks' checks.")]
Checks = Annotated[
    list[str] | None,
    typer.Option("--test", "--check", help="A default check of its tasks. Repeatable."),
]
DefaultBranch = Annotated[str | None, typer.Option(help="Where tasks start from.")]
Agents = Annotated[Repeated, inputs.names("Only these Workers and Teams may use it.")]
People = Annotated[Repeated, inputs.names("Who may, besides the admin and level 1.")]
Branches = Annotated[
    Repeated, inputs.names("Further branches that Workers may push, such as 'fix/*'.")
]
PullRequests = Annotated[
    Literal["github", "gitlab", "gitea", "off"] | None,
    typer.Option(help="Open a pull request for each result."),
]
ApiUrl = Annotated[str | None, typer.Option(help="The forge's API, if not at its usual address.")]
Username = Annotated[str | None, typer.Option(help="For the token, where the host needs one.")]
TokenFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="The token for HTTPS and pull requests, or -.")
]
KeyFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="A private SSH key without a passphrase, or -.")
]
HostKeysFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="The SSH host's lines from known_hosts.")
]
Wait = Annotated[bool, typer.Option("--wait/--no-wait", help="Wait for the outcome.")]
_COLUMNS = ("name", "BRANCH=defaultBranch", "source", "checks")
FETCH_SECONDS = 1900


def _fields(ctx: typer.Context) -> Json:
    """Secrets come from files, because anyone on the host can read a command line."""
    flags = ctx.params
    plain = ("setup", "default_branch", "pull_requests", "api_url", "username")
    fields = {name: flags[name] for name in plain}
    fields |= {name: inputs.split(flags[name]) for name in ("agents", "people", "branches")}
    for name in ("token", "ssh_key", "host_keys"):
        filename = flags[f"{name}_file"]
        fields[name] = filename and inputs.read_text(filename)
    if flags["checks"]:
        fields["checks"] = [check for check in flags["checks"] if check]
    if (source := flags["source"]) is not None:
        path = Path(source).expanduser()
        is_path = source and (":" not in source or path.exists())
        fields["source"] = str(path.resolve()) if is_path else source.removeprefix("file://")
    return given(**fields)


@repo.command()
def add(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="PATH|URL")],
    name: Annotated[str | None, typer.Option(help="By default the folder's name.")] = None,
    setup: Setup = None,
    checks: Checks = None,
    default_branch: DefaultBranch = None,
    agents: Agents = None,
    people: People = None,
    branches: Branches = None,
    pull_requests: PullRequests = None,
    api_url: ApiUrl = None,
    username: Username = None,
    token_file: TokenFile = None,
    ssh_key_file: KeyFile = None,
    host_keys_file: HostKeysFile = None,
    form: Format = None,
) -> None:
    """Register a repository: a folder on the server's machine, or an HTTPS or SSH address."""
    added = rest.call("POST", ["repos"], _fields(ctx) | given(name=name), timeout=FETCH_SECONDS)
    if not output.as_data(form, added):
        at = added["head"][:12] or "no commit yet"
        output.say(f"repo/{added['name']} added ({added['defaultBranch']}, {at})")
        if not added["checks"]:
            output.remark(
                f"It has no checks. Set them: `hiclaw repo update {added['name']} --test`."
            )


@repo.command()
def update(
    ctx: typer.Context,
    name: RepoName,
    source: Annotated[str | None, typer.Option(metavar="PATH|URL", help="Where it is now.")] = None,
    setup: Setup = None,
    checks: Checks = None,
    default_branch: DefaultBranch = None,
    agents: Agents = None,
    people: People = None,
    branches: Branches = None,
    pull_requests: PullRequests = None,
    api_url: ApiUrl = None,
    username: Username = None,
    token_file: TokenFile = None,
    ssh_key_file: KeyFile = None,
    host_keys_file: HostKeysFile = None,
    form: Format = None,
) -> None:
    """Change what is given. An empty value clears a setting."""
    body = inputs.changes(_fields(ctx))
    if not output.as_data(form, rest.call("PATCH", ["repos", name], body, timeout=FETCH_SECONDS)):
        output.say(f"repo/{name} updated")


@repo.command("list")
def list_repos(form: Format = None) -> None:
    """List the repositories that you may use."""
    nothing = "There is no repository yet. Use `hiclaw repo add PATH`."
    output.show_list(form, rest.get("repos"), "repos", _COLUMNS, nothing)


@repo.command()
def show(name: RepoName, form: Format = None) -> None:
    """Show a repository's settings, without its secrets."""
    output.show_details(form, rest.get("repos", name))


@repo.command()
def remove(name: RepoName) -> None:
    """Forget a repository. Its source, and the branches delivered there, stay as they are."""
    rest.delete("repos", name)
    output.say(f"repo/{name} removed")


@repo.command()
def diff(result: ResultId, form: Format = None) -> None:
    """Show what a task or a project changed."""
    found = rest.get("projects" if result.startswith("proj-") else "tasks", result, "diff")
    if not output.as_data(form, found):
        output.say(found["patch"].rstrip("\n"))
        if found["truncated"]:
            output.warn(f"This is only its start. The branch {found['branch']} has it all.")


@repo.command()
def merge(result: ResultId, wait: Wait = True) -> None:
    """Merge a result into the default branch, and into the working tree that has it checked out."""
    _follow(result, "merge", wait)


@repo.command()
def deliver(result: ResultId, wait: Wait = True) -> None:
    """Push a result's branch and open its pull request, after that failed."""
    _follow(result, "deliver", wait)


def _follow(result: str, action: str, wait: bool) -> None:
    delivery = rest.post("repos", "results", result, action)["delivery"]
    with output.busy(f"Waiting to {action} {result}"):
        while wait and delivery["state"] in ("pending", "merging"):
            time.sleep(0.2)
            delivery = rest.get("repos", "results", result)["delivery"]
    if delivery["state"] == "failed":
        raise Failure(delivery["problem"])
    output.say(f"{result} {delivery['state']} {delivery['pullRequest']}".strip())
