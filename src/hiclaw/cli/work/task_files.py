"""Moving a task's files to and from this machine."""

import hashlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import TaskId
from hiclaw.cli.output import Json
from hiclaw.cli.paths import checked, files_in
from hiclaw.domain import keys

Inputs = Annotated[
    list[Path] | None,
    typer.Option("--file", "-f", help="A file or folder for the task's base/. Repeatable."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
SENT_AT_ONCE = 8


def download(
    task_id: TaskId,
    wanted: Annotated[list[str] | None, typer.Argument(metavar="PATH...")] = None,
    folder: Annotated[
        Path | None, typer.Option("--to", "--dir", "-d", help="The folder (default ./TASK).")
    ] = None,
    force: Force = False,
) -> None:
    """Save the files that a task handed in, or those under the given paths."""
    task = rest.get("tasks", task_id)
    paths = [file["path"] for file in task["files"]]
    if not paths:
        raise Failure(f"{task_id} is {task['state']} and has handed in no files.")
    if wanted:
        paths = [path for prefix in wanted for path in _under(task_id, prefix, paths)]
    targets = {path: place(folder or Path(task_id), path, force) for path in paths}
    _fetch(task_id, targets, force)
    for target in targets.values():
        output.say(str(target))


def usable_folder(written: str) -> Path:
    """Checked before the work starts, and made only when there is something to save."""
    folder = Path(written).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (written and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise Failure(f"--output {written!r} is not a folder that you can write to.")
    return folder


def save(task_id: str, folder: Path, force: bool) -> None:
    """A file that is there already, with the same content, lets a script be run again."""
    files = rest.get("tasks", task_id)["files"]
    try:
        new = [f["path"] for f in files if _hash_of(place(folder, f["path"], True)) != f["hash"]]
        targets = {path: place(folder, path, force) for path in new}
    except Failure as failure:
        raise Failure(
            f"{failure}\nIt is done: `hiclaw task download {task_id}` saves it."
        ) from None
    folder.mkdir(parents=True, exist_ok=True)
    if targets:
        _fetch(task_id, targets, force)
    output.remark(f"Saved to {folder} (files: {len(files)}).")


def _hash_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch(task_id: str, targets: dict[str, Path], force: bool) -> None:
    # The archive is one request, and the only form that says which files are executable.
    with tempfile.TemporaryFile() as buffer:
        with rest.opened("GET", ["tasks", task_id, "archive"]) as response:
            shutil.copyfileobj(response, buffer)
        with zipfile.ZipFile(buffer) as archive:
            for path, target in targets.items():
                _extract(archive, archive.getinfo(f"{task_id}/{path}"), target, force)


def _under(task_id: str, prefix: str, paths: list[str]) -> list[str]:
    if found := [path for path in paths if PurePosixPath(path).is_relative_to(prefix)]:
        return found
    raise Failure(
        f"{task_id} handed in no {prefix!r}. `hiclaw task get {task_id}` lists its files."
    )


def place(folder: Path, path: str, force: bool) -> Path:
    """Where a file goes. An agent chose its name, so that must not lead out of the folder."""
    target = folder / checked(path)
    if ".git" in path.lower().split("/"):  # some file systems take .GIT for .git
        raise Failure(f"{path} could become a repository's hook or setting, and is not saved.")
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise Failure(f"{target} leads out of {folder} through a link. Choose another with --to.")
    if os.path.lexists(target) and not force:
        raise Failure(f"{target} exists. Choose another folder with --to, or add --force.")
    return target


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path, force: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if force:
        target.unlink(missing_ok=True)  # a link is replaced, not written through
    target.touch(0o777 if entry.external_attr >> 16 & 0o100 else 0o666, exist_ok=False)
    with archive.open(entry) as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)


def upload(task_id: str, sources: list[Path]) -> None:
    """Everything is checked first, so that a refusal leaves the task's folder as it was."""
    holder = rest.get("tasks", task_id)["heldBy"]
    if holder != rest.get("me")["name"]:
        raise Failure(f"{task_id} is assigned to {holder}. Run `hiclaw task takeover {task_id}`.")
    files = _by_name(sources)
    for path in files:
        if not keys.is_task_output(path):
            raise Failure(f"{path} is the server's or the requester's. Rename or leave it out.")
    for path, file in files.items():
        _send("PUT", ["files", *(keys.task_folder(task_id) + path).split("/")], file)


def send_inputs(sources: list[Path]) -> list[Json]:
    """What a new task's `uploads` names. A secret goes only if it is named itself."""
    from hiclaw.domain.requests import MAX_UPLOADS
    from hiclaw.domain.shares import is_secret

    files = _by_name(sources)
    for path in [path for path, file in files.items() if is_secret(path) and file not in sources]:
        output.warn(f"{files.pop(path)} may hold secrets, and is left out; name it to send it")
    if not 0 < len(files) <= MAX_UPLOADS:
        raise Failure(f"--file found {len(files):,} files, and takes 1 to {MAX_UPLOADS:,}.")
    for file in files.values():
        if file.stat().st_size > keys.MAX_FILE_BYTES:
            raise Failure(f"{file} is over {keys.MAX_FILE_BYTES >> 20} MiB.")
    with ThreadPoolExecutor(SENT_AT_ONCE) as pool:
        sent = list(pool.map(lambda file: _send("POST", ["uploads"], file), files.values()))
    return [
        {"path": path, "hash": body["hash"], "executable": bool(file.stat().st_mode & 0o100)}
        for (path, file), body in zip(files.items(), sent, strict=True)
    ]


def _send(method: str, route: list[str], file: Path) -> Json:
    with file.open("rb") as body:
        return rest.call(method, route, body, headers={"Content-Length": str(file.stat().st_size)})


def _by_name(sources: list[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for source in sources:
        for path, file in _named_files(source):
            if not files.setdefault(checked(path), file).samefile(file):
                raise Failure(f"{files[path]} and {file} would both be {path}. Rename one.")
    return files


def _named_files(source: Path) -> Iterator[tuple[str, Path]]:
    """A relative path keeps its folders. Any other is handed in under its last name."""
    is_below = not source.is_absolute() and ".." not in source.parts
    name = source if is_below else Path(os.path.abspath(source).rpartition("/")[2])  # noqa: PTH100
    if source.is_file():
        yield name.as_posix(), source
        return
    if not source.is_dir():
        raise Failure(f"{source} is not a file or folder. Check the path.")
    for path, file in files_in(source):
        yield (name / path).as_posix(), file
