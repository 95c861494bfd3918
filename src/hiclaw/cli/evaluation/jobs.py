"""A job's folder, read and vetted before anything is started or spent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hiclaw import builtin
from hiclaw.cli import inputs, yaml_files
from hiclaw.cli.failures import Failure
from hiclaw.domain.chat import MAX_MESSAGE_CHARS
from hiclaw.domain.errors import Invalid, choices
from hiclaw.domain.fields import Body, Name, Prose, Text, Title

BUILTIN = Path(builtin.__file__).with_name("jobs")
JOB_FILE = "job.yaml"
MAX_JOB_FILE_BYTES, MAX_FILES, MAX_BYTES, MAX_ATTACHMENTS = 256 << 10, 2000, 50 << 20, 20
_FOLDERS = ("files", "repo", "knowledge", "checks")
_LITTER = {"__pycache__", ".git", ".DS_Store", "Thumbs.db", "desktop.ini"}


def found(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.IGNORECASE | re.MULTILINE)


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
    return pattern


Pattern = Annotated[Prose, AfterValidator(_compiles)]
Words = Annotated[Prose, Field(max_length=MAX_MESSAGE_CHARS)]
# Nothing here reaches beyond the throwaway server, except a host that `egress` lets in.
Consent = Literal[
    "plan", "replan", "review", "publish", "schedule", "merge_result", "put", "delete", "egress"
]


class Check(Body):
    name: Title
    run: Prose | None = None
    file: Title | None = None
    text: Literal["final", "chat", "requests"] | None = None
    has: list[Pattern] = []
    lacks: list[Pattern] = []

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if sum(subject is not None for subject in (self.run, self.file, self.text)) != 1:
            raise ValueError("give exactly one of run, file and text")
        if self.text and not (self.has or self.lacks):
            raise ValueError("text needs has or lacks")
        return self


class Step(Body):
    """Something that the person does later."""

    when: Literal["working", "idle"] = "idle"
    say: Words | None = None
    attach: Title | None = None
    knowledge: Title | None = None
    run_schedules: bool = False

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.say or self.attach or self.knowledge or self.run_schedules):
            raise ValueError("give say, attach, knowledge or runSchedules")
        return self


class Answer(Body):
    about: Pattern
    say: Words


class Person(Body):
    approves: list[Consent] = ["plan", "replan", "review"]
    answers: list[Answer] = []
    otherwise: Words = "I have nothing to add. Use your best judgement and go ahead."
    max_answers: Annotated[int, Field(ge=0, le=100)] = 3


class Repo(Body):
    name: Name
    setup: Text = ""
    test: Text = ""


class Spec(Body):
    request: Words
    language: Literal["en", "zh"] = "en"
    repo: Repo | None = None
    then: Annotated[list[Step], Field(max_length=50)] = []
    person: Person = Person()
    may_stay_unfinished: bool = False
    checks: Annotated[list[Check], Field(min_length=1, max_length=100)]


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    folder: Path
    spec: Spec

    def files(self, part: str) -> dict[str, Path]:
        """Those in one of its folders, by their path there."""
        top = self.folder / part
        return {path.relative_to(top).as_posix(): path for path in _walk(top)}


def load(folder: Path, wanted: list[str]) -> list[Job]:
    """A job, or the jobs in a folder. Every fault of theirs is reported at once."""
    if not folder.is_dir():
        hint = "Name the folder that holds it." if folder.exists() else "For one job, use --job."
        raise Failure(f"{folder} is not a folder. {hint}")
    inner = [path for path in sorted(folder.iterdir()) if path.is_dir() and not _is_aside(path)]
    places = {path.name: path for path in inner}
    if not any((path / JOB_FILE).exists() for path in inner) or (folder / JOB_FILE).exists():
        places = {folder.resolve().name: folder}
    for name in wanted:
        if name not in places:
            raise Failure(f"There is no job {name!r}. Jobs: {choices(name, places)}.")
    jobs, faults = [], []
    for name in dict.fromkeys(wanted or places):
        try:
            jobs.append(_read(name, places[name]))
        except Failure as fault:
            faults.append(str(fault))
    if faults:
        raise Failure("\n".join(faults))
    return jobs


def _is_aside(path: Path) -> bool:
    return path.name.startswith((".", "_"))


def _read(name: str, folder: Path) -> Job:
    path = folder / JOB_FILE
    if not path.is_file():
        near = next((other.name for other in folder.glob("[Jj]ob*.*")), None)
        raise Failure(f"{folder} has no {JOB_FILE}." + (f" Rename {near}." if near else ""))
    if path.stat().st_size > MAX_JOB_FILE_BYTES:
        raise Failure(f"{path} is over 256 KiB. Put long material in files/ or checks/.")
    try:
        fields = yaml_files.mapping(str(path), inputs.read_text(str(path)))
        job = Job(name, folder, Spec.parse(fields))
    except Invalid as error:
        raise Failure(f"{path}: {error}") from None
    except RecursionError:
        raise Failure(f"{path} is nested too deeply.") from None
    if fault := next(_faults(job), None):
        raise Failure(f"{folder}: {fault}.")
    return job


def _faults(job: Job) -> Iterator[str]:
    size = 0
    for count, path in enumerate(_walk(job.folder), 1):
        if path.is_symlink() or not path.is_file():
            yield f"{path.relative_to(job.folder)} is a link or a special file; put a copy there"
        if count > MAX_FILES or (size := size + path.stat().st_size) > MAX_BYTES:
            yield f"a job holds at most {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
    attached = job.files("files")
    if len(attached) > MAX_ATTACHMENTS or any("/" in name for name in attached):
        yield f"files/ is attached in chat, so it holds up to {MAX_ATTACHMENTS} files and no folder"
    if bool(job.spec.repo) != bool(job.files("repo")):
        yield f"a repository needs both files in repo/ and `repo: {{name: ...}}` in {JOB_FILE}"
    used = set(_FOLDERS)
    for step in job.spec.then:
        for named, is_there in ((step.attach, Path.is_file), (step.knowledge, Path.is_dir)):
            if named is None:
                continue
            parts = Path(named).parts
            is_outside = named.startswith("/") or ".." in parts
            if is_outside or not parts or parts[0].lower() in ("checks", JOB_FILE):
                yield f"a step cannot give away {named}; keep its files in a folder of the job's"
            if _LITTER & {*parts} or not is_there(job.folder / named):
                yield f"a step names {named}, but there is no such {is_there.__name__[3:]}"
            used.add(parts[0])
    for path in sorted(job.folder.iterdir()):
        if path.is_dir() and path.name not in used and not _is_aside(path):
            yield f"nothing uses {path.name}/. A job's folders are {', '.join(_FOLDERS)}"


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name in _LITTER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        else:
            yield path
