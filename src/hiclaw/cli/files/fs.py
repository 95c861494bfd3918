"""`hiclaw fs`."""

import codecs
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.files import transfer
from hiclaw.cli.inputs import Format, given
from hiclaw.cli.output import Json
from hiclaw.cli.paths import checked, files_in
from hiclaw.cli.work import task_files
from hiclaw.domain import keys

fs = typer.Typer(help="Read and change the file store, or keep a folder in sync with it.")

Key = Annotated[str, typer.Argument(metavar="KEY")]
Place = Annotated[str, typer.Argument(metavar="PATH", show_default=False)]
Version = Annotated[int | None, typer.Option(min=1, help="An older one; `history` lists them.")]
Recursive = Annotated[bool, typer.Option("--recursive", "-r", help="All that a folder holds.")]


def _path(written: str) -> str:
    """As people type it, or copy it from a sandbox."""
    path = written.removeprefix(keys.SANDBOX_ROOT).strip("/")
    return path and checked(path)


def _found(path: str) -> list[Json]:
    if found := transfer.below(path):
        return found
    raise Failure(f"There is no file or folder {path} that you may read. See `hiclaw fs ls`.")


def _entries(path: str) -> list[Json]:
    """What lies directly in a folder."""
    entries: list[Json] = []
    after: str | None = ""
    while after is not None:
        page = rest.get("folders", prefix=path and f"{path}/", after=after, limit=10_000)
        entries += page["entries"]
        after = page["next"]
    return entries


def _name(file: Json, path: str) -> str:
    return str(file["key"].removeprefix(f"{path}/") if path else file["key"])


@fs.command()
def ls(place: Place = "", recursive: Recursive = False, form: Format = None) -> None:
    """List a folder."""
    path = _path(place)
    found = ([] if recursive or form in ("json", "yaml") else _entries(path)) or _found(path)
    if output.as_data(form, {"files": found, "total": len(found)}):
        return
    names = [_name(file, path) + "*" * bool(file.get("executable")) for file in found]
    cells = [[f.get("size", ""), f.get("version") or None, f.get("author")] for f in found]
    widest = max(len(str(author or "")) for *_, author in cells)
    # Not a table, which would shorten long names.
    for name, (size, version, author) in zip(names, cells, strict=True):
        output.say(
            f"{size:>12}  {f'v{version}' if version else '':6}{author or '':{widest}}  {name}"
        )


@fs.command()
def cat(key: Key, version: Version = None) -> None:
    """Print a file. A pipe gets its exact bytes."""
    if not sys.stdout.isatty():
        transfer.download(_path(key), sys.stdout.buffer, version)
        return
    with rest.opened("GET", transfer.route(_path(key)), query={"version": version}) as response:
        chunks = iter(lambda: response.read(transfer.CHUNK_BYTES), b"")
        for text in codecs.iterdecode(chunks, "utf-8", "replace"):
            print(output.safe(text), end="", flush=True)


@fs.command()
def put(
    source: Annotated[str, typer.Argument(help="A file, a folder, or - for standard input.")],
    key: Annotated[str, typer.Argument(help="With a final /, a file keeps its name there.")],
) -> None:
    """Store a file, or what a folder holds."""
    path, local = _path(key), Path(source).expanduser()
    if source == "-":
        _show_stored(transfer.upload(path, sys.stdin.buffer, None))
        return
    if local.is_dir():
        files = {f"{path}/{name}": file for name, file in files_in(local)}
    else:
        files = {f"{path}/{local.name}" if key.endswith("/") else path: local}
    for target, file in {checked(k.lstrip("/")): f for k, f in files.items()}.items():
        with file.open("rb") as body:
            executable = bool(os.fstat(body.fileno()).st_mode & 0o100)
            _show_stored(transfer.upload(target, body, executable))


def _show_stored(saved: Json) -> None:
    output.say(saved["key"] + (f" (version {saved['version']})" if "version" in saved else ""))


@fs.command()
def get(
    key: Key,
    target: Annotated[Path | None, typer.Argument(help="By default, its name here.")] = None,
    version: Version = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Save a file, or a folder with all that it holds."""
    path = _path(key)
    name, found = path.rpartition("/")[2], [{"key": path}] if version else _found(path)
    if found[0]["key"] != path:
        folder = target or Path(name)
        kept = [f for f in found if ".git" not in _name(f, path).casefold().split("/")]
        if len(kept) < len(found):
            output.warn("The insides of git repositories are left out: their hooks run programs.")
        places = {f["key"]: task_files.place(folder, _name(f, path), force) for f in kept}
    elif target is None or target.is_dir():
        places = {path: task_files.place(target or Path(), name, force)}
    else:
        places = {path: task_files.place(target.parent, target.name, force)}
    for stored, place in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        with transfer.staged(stored, place.parent, version) as (fetched, _):
            fetched.replace(place)
        output.say(str(place))


@fs.command()
def rm(
    wanted: Annotated[list[str], typer.Argument(metavar="KEY...")], recursive: Recursive = False
) -> None:
    """Delete files. Their versions stay in the history."""
    doomed = []
    for path in (checked(_path(key)) for key in wanted):
        found = [file["key"] for file in _found(path)]
        if found != [path] and not recursive:
            raise Failure(f"{path} is a folder. Add -r to delete all that it holds.")
        doomed += [key for key in found if key == path or not keys.is_document(key)]
    for key in dict.fromkeys(doomed):
        rest.delete(*transfer.route(key))
        output.say(f"{key} deleted")


@fs.command()
def history(
    key: Key,
    before: Annotated[int | None, typer.Option(min=1, help="Versions older than this.")] = None,
    form: Format = None,
) -> None:
    """List a file's versions, newest first."""
    answer = rest.get(*transfer.route(_path(key), "file-history"), before=before)
    if not output.as_data(form, answer):
        output.table(
            ["VERSION", "AT", "AUTHOR", "SIZE"],
            (
                [f["version"], f["at"], f["author"], f["size"] if f["hash"] else "deleted"]
                for f in answer["versions"]
            ),
        )


@fs.command()
def du(place: Place = "", form: Format = None) -> None:
    """Show how much of its quota each folder uses."""
    answer = rest.get("file-usage", prefix=_path(place))
    if not output.as_data(form, answer):
        rows = (
            [
                f["folder"],
                f["files"],
                output.size(f["size"]),
                f["quota"] and output.size(f["quota"]),
            ]
            for f in answer["folders"]
        )
        output.table(["FOLDER", "FILES", "SIZE", "QUOTA"], rows)


@fs.command()
def sync(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    prefix: Annotated[
        str | None, typer.Option(help="The store's folder, such as agents/alice. DIR remembers it.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Go on until Ctrl-C.")] = False,
    delete_all: Annotated[
        bool, typer.Option("--delete-all", help="Let an emptied DIR empty the store's folder.")
    ] = False,
) -> None:
    """Sync a folder with the store, both ways. By default, all that you may read."""
    from hiclaw.cli.files import local_folder, syncing

    followed = prefix and _path(prefix) and f"{_path(prefix)}/"
    with local_folder.held(folder, followed) as local:
        rounds = syncing.Sync(local, delete_all)
        if watch:
            from hiclaw.cli.files.following import Watch

            Watch(rounds).run()
        else:
            rounds.run()
    if rounds.problems:
        raise typer.Exit(1)


@fs.command()
def lease(
    place: Place,
    minutes: Annotated[float | None, typer.Option(help="15 unless given.")] = None,
    reason: Annotated[str | None, typer.Option(help="Shown to those it stops.")] = None,
    form: Format = None,
) -> None:
    """Keep others from writing to a file or folder. Run it again to renew the lease."""
    body = given(prefix=_path(place), seconds=minutes and minutes * 60, reason=reason)
    held = rest.post("file-leases", body=body)
    if not output.as_data(form, held):
        output.say(f"{held['prefix']} is yours until {held['expiresAt']}")


@fs.command()
def release(place: Place) -> None:
    """End a lease."""
    rest.delete(*transfer.route(_path(place), "file-leases"))
    output.say(f"{_path(place)} released")


@fs.command()
def leases(form: Format = None) -> None:
    """List the leases in force."""
    columns = ("prefix", "holder", "EXPIRES=expiresAt", "reason")
    output.show_list(form, rest.get("file-leases"), "leases", columns)
