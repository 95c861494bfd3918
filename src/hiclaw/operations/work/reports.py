"""What code says about a task, in rooms and to models."""

from urllib.parse import quote

from hiclaw.domain import access, documents, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Attachment, Event, HandedIn, Project, Room, Task
from hiclaw.domain.words import Words, joined, phrase, term, verbatim
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import branches
from hiclaw.operations.storage import files

MAX_ATTACHMENTS = 10
MAX_LISTED_FILES = 30
MAX_QUOTED_CHARS = 4000


def label(task: Task) -> str:
    return f"[{task.id}] {task.title}"


def announce(tx: Tx, actor: Actor, task: Task) -> None:
    """The hand-off itself, in the room where the work will happen."""
    parts: list[str] = [
        phrase(
            "@{assignee} New task [{task}]: {title}",
            assignee=task.assignee,
            task=task.id,
            title=task.title,
        )
    ]
    parts.append(text.clipped(task.spec, MAX_QUOTED_CHARS))
    if task.repo:
        parts.append(phrase("Repository: {repo}", repo=task.repo))
    if task.deliverables:
        parts.append(
            phrase("Deliverables: {items}", items=_listed(list(map(text.code, task.deliverables))))
        )
    if task.checks:
        parts.append(phrase("Checks: {items}", items=_listed(list(map(text.code, task.checks)))))
    if needs := directory.needs_of(tx, task.id):
        parts.append(phrase("Starts after: {needs}", needs=_listed(needs)))
    if task.project and tx.one(Project, id=task.project).state == "planning":
        parts.append(
            phrase(
                "It is part of {project}, and starts once that plan is confirmed.",
                project=task.project,
            )
        )
    if actor.name not in tx.one(Room, id=task.work_room).members:
        parts.append(phrase("Asked by {person}.", person=actor.person.name))
        actor = access.SERVER
    body = joined("\n\n", parts)
    messages.post(tx, actor, task.work_room, body, mentions=[task.assignee], task=task.id)


def brief(tx: Tx, task: Task) -> str:
    """The first thing that the assignee's model reads."""
    folder = keys.task_folder(task.id)
    parts = [f"New task [{task.id}] from {task.requester}.", documents.spec_markdown(task).strip()]
    if task.schedule:
        parts.append(f"It is one run of the schedule {task.schedule}; the server starts the next.")
    if task.repo:
        parts.append(branches.brief(tx, task))
    paths_held = [file.key.removeprefix(folder) for file in files.live(tx, folder, 200)]
    if present := [path for path in paths_held if not path.startswith(".git/")]:
        parts.append(f"Already in the task's folder: {_listed(present)}")
    if task.parent:
        parts.append(f"It is part of the task in ../{task.parent}/spec.md.")
        if earlier := files.freeze(tx, tx.one(Task, id=task.parent)):
            paths = _listed([text.code(file["path"]) for file in keys.presentable(earlier)])
            parts.append(f"That folder has: {paths}. To change one, hand in your own copy of it.")
    needs = tuple(directory.needs_of(tx, task.id)[:MAX_LISTED_FILES])
    for other in tx.find(Task, id=needs) if needs else ():
        parts.append(
            f"It builds on {label(other)}, whose files are in ../{other.id}/ (read-only): "
            f"{_paths(other)}\n{text.quote(text.clipped(other.summary, 1000))}"
        )
    for told in tx.find(Event, task=task.id, type="task.told", order="seq"):
        if tx.first(Event, task=task.id, type="task.reassigned", seq=above(told.seq)):
            parts.append(f"{told.actor} said earlier:\n{text.quote(told.data['text'])}")
    if task.return_to:
        parts.append(f"If {task.return_to} needs more work, call request_revision.")
    return "\n\n".join(parts)


def completed(task: Task) -> Words:
    prefix = phrase("[Project Task Completed]") if task.project else phrase("[Task Completed]")
    parts = [
        phrase("{prefix} {task}: {title}", prefix=prefix, task=task.id, title=task.title),
        phrase(
            "{assignee} reports:\n{summary}", assignee=task.assignee, summary=_quoted(task.summary)
        ),
        documents.verification(task),
    ]
    if task.files:
        parts.append(
            phrase(
                "Files in {task_folder}: {paths}",
                task_folder=text.code(keys.task_folder(task.id)),
                paths=_paths(task),
            )
        )
    return joined("\n\n", parts)


def halted(task: Task) -> Words:
    """Why a task is blocked, failed or cancelled."""
    if task.state == "cancelled":
        return phrase("{task} was cancelled. {why}", task=label(task), why=task.why).strip()
    if task.state == "failed":
        return phrase("{task} failed. {why}", task=label(task), why=task.why)
    if task.reason == "question":
        return phrase(
            "{assignee} has a question about {task}\n\n{detail}",
            assignee=task.assignee,
            task=label(task),
            detail=_quoted(task.detail),
        )
    return phrase(
        "{task} is blocked ({reason}). {why}",
        task=label(task),
        reason=term(task.reason),
        why=task.why,
    )


def advice(task: Task) -> Words:
    if task.state == "failed":
        return phrase("`/retry {task} <advice>` gives it new attempts.", task=task.id)
    match task.reason:
        case "question":
            return phrase("Reply to this message, or write `/answer {id} <text>`.", id=task.id)
        case "stuck":
            return phrase(
                "`/resume {id} <advice>` continues it; `/cancel {id}` drops it.", id=task.id
            )
        case "provider":
            return phrase(
                "`/model <name>` switches the model; `/resume {id}` tries again.", id=task.id
            )
        case "dependency":
            return phrase("Retry that task, or `/resume {id}` to go on without it.", id=task.id)
        case "paused":
            return phrase("`/resume {id}` continues it; `/cancel {id}` drops it.", id=task.id)
    return verbatim("")


def attach_files(tx: Tx, task: Task, room_id: str) -> None:
    """Deliverables first. If there are too many to attach one by one, an archive has them all."""
    shown = sorted(keys.presentable(task.files), key=lambda f: f["path"] not in task.deliverables)
    if len(shown) > MAX_ATTACHMENTS:
        named = [file for file in shown if file["path"] in task.deliverables][:MAX_ATTACHMENTS]
        archive = Attachment(name=f"{task.id}.zip", url=f"/api/v1/tasks/{task.id}/archive")
        attachments = [*(attachment(task, file) for file in named), archive]
    else:
        attachments = [attachment(task, file) for file in shown]
    for item in attachments:
        messages.post(
            tx, access.SERVER, room_id, item["name"], kind="file", task=task.id, attachment=item
        )


def attachment(task: Task, file: HandedIn) -> Attachment:
    url = f"/api/v1/tasks/{task.id}/files/{quote(file['path'])}"
    return Attachment(name=file["path"], url=url, size=file["size"], hash=file["hash"])


def _quoted(untrusted: str) -> str:
    return text.quote(text.clipped(untrusted, MAX_QUOTED_CHARS))


def _paths(task: Task) -> str:
    return _listed([text.code(file["path"]) for file in keys.presentable(task.files)]) or phrase(
        "none"
    )


def _listed(names: list[str]) -> str:
    more = len(names) - MAX_LISTED_FILES
    listed = ", ".join(names[:MAX_LISTED_FILES])
    return listed + phrase(" and {more} more", more=more) if more > 0 else listed
