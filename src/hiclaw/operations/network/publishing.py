"""Publishing a service: freezing its files, and asking a person where an agent wants it."""

import posixpath
import secrets
from dataclasses import asdict, dataclass

import orjson

from hiclaw.domain import access, keys, publishing, text
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import SERVICE_PREFIX
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, TooLarge
from hiclaw.domain.gateway_records import Service
from hiclaw.domain.publishing import ServiceRequest
from hiclaw.domain.records import Conversation, HandedIn, Json, Resource, Task
from hiclaw.domain.words import counted, phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.network import egress_rules, services
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from hiclaw.settings import Settings

FILES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class _Release:
    """All that an approval binds."""

    worker: str
    task: str | None
    command: str
    port: int
    setup: str
    public: bool
    folder: str
    manifest: str  # the hash of the stored list of files, which can be too long to show

    @property
    def name(self) -> str:
        return publishing.service_name(self.worker, self.port)


def publish(tx: Tx, actor: Actor, request: ServiceRequest) -> Json:
    """A person publishes a done task's hand-in; a Worker, its own files as they are now."""
    source = _handed_in if actor.account.is_person else _at_hand
    worker, task, folder, found = source(tx, actor, request)
    frozen = _within_limits(folder, keys.presentable(found))
    manifest = tx.bodies.put(orjson.dumps(frozen)).hash
    release = _Release(
        worker, task, request.command, request.port, request.setup, request.public, folder, manifest
    )
    return services.view(tx, _put(tx, actor, release, frozen))


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    release = _Release(**arguments)
    service = _put(tx, actor, release, orjson.loads(tx.bodies.read(release.manifest)))
    if conversation := tx.first(Conversation, id=actor.conversation or ""):
        address = services.url_of(tx.settings, service.name)
        told = f"[server] It is published at {address} {reach(tx.settings, release.public)}"
        conversations.deliver(tx, conversation, told, actor.person.name, wakes=False)


def reach(settings: Settings, is_public: bool) -> str:
    """Who can open a service, for the model that will tell a person."""
    login = "People log in, and programs send `Authorization: Bearer <HiClaw token>`."
    said = "It needs no login." if is_public else login
    if settings.services_domain == "localhost":
        said += " It opens only on the server's machine until HICLAW_SERVICES_DOMAIN is set."
    return said


_Source = tuple[str, str | None, str, list[HandedIn]]  # Worker, task, folder and its files


def _handed_in(tx: Tx, actor: Actor, request: ServiceRequest) -> _Source:
    if not request.task:
        raise Invalid("task: name the done task whose files are to be published.")
    task = directory.steerable_task(tx, actor, request.task)
    if task.state != "done":
        raise Conflict(f"{task.id} is {task.state}. Only a done task's files can be published.")
    if request.public:
        access.require_admin(actor, "make a service public")
    root = keys.task_folder(task.id)
    folder = _resolved(root, request.folder)
    if not folder.startswith(root):
        raise Invalid(f"folder: {request.folder!r} is outside the task's folder.")
    return task.assignee, task.id, folder, _below(folder.removeprefix(root), task.files)


def _at_hand(tx: Tx, actor: Actor, request: ServiceRequest) -> _Source:
    if actor.account.role != "worker":
        raise Forbidden("Only a Worker or a person can publish a service.")
    if request.task not in (None, actor.task):
        raise Forbidden("A Worker can publish only from the task that it is working on.")
    home = keys.home(actor.account)
    root = keys.task_folder(actor.task) if actor.task else home
    folder = _resolved(root, request.folder)
    if actor.task and folder.startswith(root):
        found = _below(folder.removeprefix(root), files.freeze(tx, tx.one(Task, id=actor.task)))
    elif folder.startswith(home) and folder != home:
        stored = files.live(tx, folder, publishing.MAX_FILES + 1)
        found = [files.as_handed_in(file, folder) for file in stored]
    else:
        raise Invalid(
            "folder: give one in your task's folder or below your home. The home itself holds "
            "your prompts and notes, so it is never published whole."
        )
    return actor.name, actor.task, folder, found


def _resolved(root: str, folder: str) -> str:
    """The prefix in the store of a folder as a sandbox would name it."""
    path = posixpath.normpath(posixpath.join(keys.SANDBOX_ROOT, root, folder))
    return path.removeprefix(f"{keys.SANDBOX_ROOT}/") + "/"


def _below(prefix: str, found: list[HandedIn]) -> list[HandedIn]:
    inside = (file for file in found if file["path"].startswith(prefix))
    return [file | {"path": file["path"].removeprefix(prefix)} for file in inside]


def _within_limits(folder: str, frozen: list[HandedIn]) -> list[HandedIn]:
    if not frozen:
        raise Invalid(f"There are no files to publish in {folder}.")
    size = sum(file["size"] for file in frozen)
    if len(frozen) > publishing.MAX_FILES or size > publishing.MAX_TOTAL_BYTES:
        raise TooLarge(
            f"A service has at most {publishing.MAX_FILES:,} files and "
            f"{publishing.MAX_TOTAL_BYTES >> 30} GiB. Give a smaller `folder`."
        )
    return frozen


def _put(tx: Tx, actor: Actor, release: _Release, frozen: list[HandedIn]) -> Service:
    granted = _is_granted(tx, release)
    former = _replaced(tx, actor, release)
    wanted = asdict(release)
    if former and wanted.items() <= former.config.items():
        return former
    if actor.lacks_approval and (release.public or not granted):
        summary = _summary(tx, release, frozen, replaces=former is not None)
        routine = not release.public
        raise NeedsApproval("publish", wanted, summary, routine, admin_only=release.public)
    room = _report_room(tx, actor)
    identity = former.config["id"] if former else secrets.token_hex(8)
    config = wanted | {"id": identity, "granted": granted, "room": room}
    tx.remove(Service, name=release.name)
    service = tx.add(
        Service(
            release.name,
            release.worker,
            actor.person.name,
            config,
            tx.now,
            release.task,
            frozen,
            former.generation + 1 if former else 1,
        )
    )
    if former and former.person != service.person:
        egress_rules.forget(tx, SERVICE_PREFIX + service.name)
    egress_rules.hand_down(tx, actor, release.worker, release.task, SERVICE_PREFIX + service.name)
    services.announce(tx, actor, "published", service, public=release.public)
    messages.notice(
        tx,
        room,
        phrase(
            "{name} published {whereabouts}.",
            name=actor.name,
            whereabouts=_whereabouts(tx, release),
        ),
    )
    return service


def _is_granted(tx: Tx, release: _Release) -> bool:
    worker = tx.first(Resource, kind="Worker", name=release.worker)
    if worker is None:
        raise Conflict(f"A service belongs to a Worker, and {release.worker} is gone.")
    protocol = services.granted_ports(worker.spec).get(release.port)
    if reason := publishing.why_not_served(release.port, protocol or "http"):
        raise Invalid(f"The {reason}. Choose another.")
    return protocol is not None


def _replaced(tx: Tx, actor: Actor, release: _Release) -> Service | None:
    """The service that this one would replace. Without one, there must be room for another."""
    if former := tx.first(Service, name=release.name):
        person = access.acting_alone(actor.person)
        if former.agent != release.worker or not services.sees(tx, person, former):
            raise Conflict(f"Port {release.port} of {release.worker} is taken. Choose another.")
        return former
    for count, most, whose in (
        (tx.count(Service, agent=release.worker), publishing.MAX_SERVICES_PER_WORKER, "A Worker"),
        (tx.count(Service), publishing.MAX_SERVICES, "A server"),
    ):
        if count >= most:
            raise Conflict(
                f"{whose} has at most {most} services. Use the port of one to replace it, or "
                "have one removed with `hiclaw service remove`."
            )
    return None


def _report_room(tx: Tx, actor: Actor) -> str:
    if not actor.task:
        return actor.room or actor.account.room
    return directory.root_task(tx, actor.task).report_room


def _whereabouts(tx: Tx, release: _Release) -> str:
    audience = phrase("PUBLIC, without login") if release.public else phrase("behind login")
    return phrase(
        "{url_of} ({audience})",
        url_of=services.url_of(tx.settings, release.name),
        audience=audience,
    )


def _summary(tx: Tx, release: _Release, frozen: list[HandedIn], *, replaces: bool) -> str:
    shown = ", ".join(text.code(text.one_line(f["path"], 100)) for f in frozen[:FILES_SHOWN])
    more = (
        phrase(" and {count} more", count=len(frozen) - FILES_SHOWN)
        if len(frozen) > FILES_SHOWN
        else ""
    )
    verb = phrase("replace the service at") if replaces else phrase("publish a service at")
    return phrase(
        "{verb} {whereabouts}, with {count} ({shown}{more})",
        verb=verb,
        whereabouts=_whereabouts(tx, release),
        count=counted(len(frozen), "file"),
        shown=shown,
        more=more,
    )
