"""`hiclaw skill`."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, given
from hiclaw.cli.output import Json
from hiclaw.cli.paths import files_in

skill = typer.Typer(help="Find, install and share skills.")

INSTALLS = "skill-installs"
MAX_UPLOAD_BYTES = 32 << 20
_SCOPES = "agent:NAME, team:NAME, runtime:NAME or everyone."

Name = Annotated[str, typer.Argument(metavar="NAME")]
Scope = Annotated[str, typer.Option("--for", metavar="SCOPE", help=_SCOPES)]
Version = Annotated[
    str | None, typer.Option(help="A branch, tag or commit; in Nacos a version or label:NAME.")
]
Accept = Annotated[
    str, typer.Option(metavar="SHA256", help="Accept the medium risk of exactly this content.")
]


@skill.command()
def search(words: list[str], form: Format = None) -> None:
    """Search the configured registry."""
    found = rest.get("skill-registry", q=" ".join(words))
    columns = ("source", "installs", "description")
    output.show_list(form, found, "skills", columns, "No skill matches.")


@skill.command()
def install(
    source: Annotated[
        str, typer.Argument(help="A search result, git URL, nacos:// URI, ./folder or ZIP file.")
    ],
    scope: Scope,
    name: Annotated[str, typer.Option("--skill", help="Which, if the source has several.")] = "",
    version: Version = None,
    accept: Accept = "",
    form: Format = None,
) -> None:
    """Vet and install a skill. A login is read from HICLAW_SOURCE_LOGIN, as user:password."""
    asked = {"scope": scope, "skill": name}
    if ":" not in source and (source.startswith((".", "/", "~")) or source.endswith(".zip")):
        if version:
            raise Failure("A folder has no versions to choose from. Leave out --version.")
        archive = _archive(source)
        _confirmed(
            lambda sha: rest.call("POST", ["skill-uploads"], archive, query=asked | sha),
            accept,
            form,
        )
        return
    if Path(source, "SKILL.md").is_file():
        raise Failure(f"For the folder, write ./{source}. A bare name is sought in the registry.")
    body = asked | given(source=source, version=version, login=_login())
    _confirmed(lambda sha: rest.post(INSTALLS, body=body | sha), accept, form)


@skill.command("list")
def list_installs(
    name: Annotated[str | None, typer.Argument(help="Show this skill's versions.")] = None,
    scope: Annotated[str | None, typer.Option("--for", metavar="SCOPE", help=_SCOPES)] = None,
    form: Format = None,
) -> None:
    """List installed skills, or the versions of one."""
    if name and not scope:
        raise Failure(f"Say whose {name} with --for: {_SCOPES}")
    found = rest.get(INSTALLS, *filter(None, [name]), scope=scope)
    if not output.as_data(form, found):
        rows = [row | {"pin": _pin(row)} for row in found["versions" if name else "skills"]]
        columns = ("id", "at", "by") if name else ("name", "scope", "edited")
        output.records(rows, (*columns, "pin", "risk", "source"), "No skill was installed.")


@skill.command()
def update(
    name: Name, scope: Scope, version: Version = None, accept: Accept = "", form: Format = None
) -> None:
    """Replace a skill whole with what its source has now."""
    body = given(scope=scope, version=version, login=_login())
    _confirmed(lambda sha: rest.post(INSTALLS, name, "update", body=body | sha), accept, form)


@skill.command()
def rollback(
    name: Name,
    scope: Scope,
    to: Annotated[int | None, typer.Option(help="An id from `skill list NAME`.")] = None,
    form: Format = None,
) -> None:
    """Restore a skill's previous version."""
    _show(rest.post(INSTALLS, name, "rollback", body=given(scope=scope, to=to)), form)


@skill.command()
def remove(name: Name, scope: Scope) -> None:
    """Remove a skill. A rollback brings it back."""
    rest.call("DELETE", [INSTALLS, name], query={"scope": scope})
    output.say(f"skill/{name} removed for {scope}")


@skill.command()
def promote(
    name: Name,
    agent: Annotated[str, typer.Option("--from", metavar="AGENT", help="Whose skill it is.")],
    scope: Scope = "everyone",
    accept: Accept = "",
    form: Format = None,
) -> None:
    """Copy an agent's own skill to the shared library, a Team or a runtime."""
    body = {"agent": agent, "scope": scope}
    _confirmed(lambda sha: rest.post(INSTALLS, name, "promote", body=body | sha), accept, form)


def _login() -> str | None:
    return os.environ.get("HICLAW_SOURCE_LOGIN") or None


def _confirmed(send: Callable[[Json], Json], accept: str, form: str | None) -> None:
    """What is accepted is a hash, so content that changed meanwhile is asked about again."""
    while (outcome := send({"accept": accept}))["state"] == "unconfirmed":
        output.remark("\n  ".join([f"{outcome['name']} has medium risk:", *outcome["reasons"]]))
        accept = outcome["sha256"]
        if not (sys.stdin.isatty() and typer.confirm("Install it?", err=True)):
            raise Failure(f"Not installed. To accept the risk, repeat with --accept {accept}")
    _show(outcome, form)


def _show(outcome: Json, form: str | None) -> None:
    if not output.as_data(form, outcome):
        name, state, scope = outcome["name"], outcome["state"], outcome["scope"]
        output.say(f"skill/{name} {state} for {scope} ({_pin(outcome)})")


def _pin(version: Json) -> str:
    commit, content = version.get("commit", "")[:12], f"sha256:{version['sha256'][:12]}"
    return " ".join(filter(None, (version.get("version"), commit, content)))


def _archive(source: str) -> bytes:
    """A ZIP as it is, or one of a folder."""
    import zipfile

    root = Path(source).expanduser()
    if not root.is_dir():
        return inputs.read_bytes(source)
    archive, size = io.BytesIO(), 0
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as writer:
        for name, path in files_in(root):
            if (size := size + path.stat().st_size) > MAX_UPLOAD_BYTES:
                raise Failure(f"{source} holds over {MAX_UPLOAD_BYTES >> 20} MiB.")
            try:
                writer.write(path, name)
            except (OSError, UnicodeError) as error:
                raise Failure(f"Cannot read {path}: {error}") from None
    return archive.getvalue()
