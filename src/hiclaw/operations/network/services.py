"""Published services: who sees them, and what happens to them once they exist."""

from dataclasses import dataclass

from hiclaw.domain import access, publishing, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.egress import SERVICE_PREFIX
from hiclaw.domain.errors import Forbidden, NotFound, Unauthenticated, choices
from hiclaw.domain.gateway_records import Service
from hiclaw.domain.records import Account, Credential, Json, Resource, Task
from hiclaw.domain.shared_records import SERVICES_JOB, Job
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import messages
from hiclaw.operations.network import egress_rules
from hiclaw.operations.upkeep import switches
from hiclaw.settings import Settings

NO_OUTPUT = "(no output)"
MAX_REPORTED_CHARS = 3000


@dataclass(frozen=True, slots=True)
class Pass:
    """What a browser holds for one service. It is worth as much as the login it came from."""

    service_id: str
    login: str  # the fingerprint of a session or token


def host_of(settings: Settings, name: str) -> str:
    return f"{name}.{settings.services_domain}"


def url_of(settings: Settings, name: str) -> str:
    return publishing.address(host_of(settings, name), settings.url)


def sees(tx: Tx, actor: Actor, service: Service) -> bool:
    if service.task:
        return access.sees_task(actor, tx.one(Task, id=service.task))
    return access.sees_agent(actor, directory.account(tx, service.agent))


def visible(tx: Tx, actor: Actor, name: str) -> Service:
    service = tx.first(Service, name=name)
    if service is None or not sees(tx, actor, service):
        valid = choices(name, (other["name"] for other in listing(tx, actor)))
        raise NotFound(f"There is no service {name!r}. Yours: {valid}.")
    return service


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [view(tx, found) for found in tx.find(Service, order="name") if sees(tx, actor, found)]


def get(tx: Tx, actor: Actor, name: str) -> Json:
    return view(tx, visible(tx, actor, name))


def state_of(tx: Tx, service: Service) -> str:
    return "paused" if switches.is_on(tx, "paused") else service.status.get("state", "starting")


def view(tx: Tx, service: Service) -> Json:
    return {
        "name": service.name,
        "url": url_of(tx.settings, service.name),
        "state": state_of(tx, service),
        "worker": service.agent,
        "person": service.person,
        "task": service.task,
        **{key: service.config[key] for key in ("public", "port", "command", "setup", "folder")},
        "files": len(service.files),
        "failures": service.status.get("failures", 0),
        "problem": service.status.get("problem", ""),
        "updatedAt": text.timestamp(service.updated_at),
    }


def admit(tx: Tx, name: str, proof: str | Pass | None) -> tuple[Service, str]:
    """The service and its state, if the holder of this token or pass may visit it."""
    service = tx.first(Service, name=name)
    if service is None:
        raise NotFound(f"Nothing is published as {name}.")
    if not service.config["public"] and not sees(tx, _visitor(tx, service, proof), service):
        raise Forbidden(f"You have no access to {name}.")
    return service, state_of(tx, service)


def _visitor(tx: Tx, service: Service, proof: str | Pass | None) -> Actor:
    if isinstance(proof, str):
        return credentials.authenticate(tx, proof)
    if proof and proof.service_id == service.config["id"]:
        login = tx.first(Credential, hash=proof.login, kind=("session", "token"))
        if login and (login.expires_at or tx.now) >= tx.now:
            return access.acting_alone(tx.one(Account, name=login.account))
    raise Unauthenticated(
        "This service is behind login. Open it in a browser, or send "
        "`Authorization: Bearer <token>`."
    )


def restart(tx: Tx, actor: Actor, name: str) -> Json:
    service = _steerable(tx, actor, name)
    announce(tx, actor, "restarted", service)
    return view(tx, tx.change(service, generation=service.generation + 1, status={}))


def set_public(tx: Tx, actor: Actor, name: str, public: bool) -> Json:
    service = _steerable(tx, actor, name)
    if public:
        access.require_admin(actor, "make a service public")
    announce(tx, actor, "made_public" if public else "made_private", service)
    return view(tx, tx.change(service, config=service.config | {"public": public}))


def remove(tx: Tx, actor: Actor, name: str) -> None:
    _remove(tx, actor, _steerable(tx, actor, name))


def _remove(tx: Tx, actor: Actor, service: Service) -> None:
    tx.remove(Service, name=service.name)
    egress_rules.forget(tx, SERVICE_PREFIX + service.name)
    announce(tx, actor, "removed", service)


def _steerable(tx: Tx, actor: Actor, name: str) -> Service:
    service = visible(tx, actor, name)
    if not actor.account.is_person:
        raise Forbidden("Only a person can restart, remove, open or close a service.")
    return service


def announce(tx: Tx, actor: Actor, verb: str, service: Service, **data: object) -> None:
    tx.log(actor, f"service.{verb}", service.name, task=service.task, room=None, **data)
    tx.signal("service", service.name)


def granted_ports(spec: Json) -> dict[int, str]:
    """The protocol of each port in a Worker's `expose`."""
    return {entry["port"]: entry.get("protocol", "http") for entry in spec.get("expose", ())}


def exposed_ports(tx: Tx, worker: Resource) -> list[Json]:
    return [
        {"port": port, "domain": host_of(tx.settings, publishing.service_name(worker.name, port))}
        for port, protocol in granted_ports(worker.spec).items()
        if not publishing.why_not_served(port, protocol)
    ]


def notes_on(spec: Json) -> list[str]:
    reasons = (publishing.why_not_served(*entry) for entry in granted_ports(spec).items())
    return [f"expose: {reason}" for reason in reasons if reason]


def follow_resources(tx: Tx) -> None:
    """A service goes with its Worker or its granted port. A deleted person's go to the admin."""
    for service in tx.find(Service):
        worker = tx.first(Resource, kind="Worker", name=service.agent)
        granted = bool(worker and granted_ports(worker.spec).get(service.config["port"]) == "http")
        if worker is None or (service.config["granted"] and not granted):
            _remove(tx, SERVER, service)
            continue
        config, person = service.config | {"granted": granted}, service.person
        if person != service.agent and not directory.account(tx, person).is_person:
            admin = directory.admin(tx)
            config, person = config | {"room": admin.room}, admin.name
        tx.ensure(service, config=config, person=person)
        tx.signal("service", service.name)  # its visitors' rights may have changed


def to_run(tx: Tx) -> list[Service]:
    return [] if switches.is_on(tx, "paused") else tx.find(Service)


def edition(service: Service) -> tuple[str, int]:
    """Differs whenever what runs must be started anew."""
    return service.config["id"], service.generation


def acting_for(tx: Tx, service: Service) -> Actor:
    person = directory.account(tx, service.person)
    return egress_rules.program(SERVICE_PREFIX + service.name, person, service.config["room"])


def record_start(tx: Tx, started: Service, *, listening: bool) -> None:
    service = _still(tx, started)
    if service and (listening or service.status.get("state") != "failing"):
        state = "running" if listening else "starting"
        if listening and service.status.get("state") != state:
            announce(tx, SERVER, "started", service)
        tx.ensure(service, status=service.status | {"state": state})


def record_end(tx: Tx, ended: Service, problem: str, output: str, *, was_steady: bool) -> int:
    """Returns the failures in a row. The count outlasts the server, so a report is made once."""
    service = _still(tx, ended)
    if service is None:
        return 0
    failures: int = 1 if was_steady else service.status.get("failures", 0) + 1
    state = "failing" if failures >= publishing.FAILURES_BEFORE_REPORT else "starting"
    tx.change(service, status={"state": state, "failures": failures, "problem": problem})
    if failures == publishing.FAILURES_BEFORE_REPORT:
        announce(tx, SERVER, "failing", service, problem=problem)
        shown = text.block(text.clipped(output, MAX_REPORTED_CHARS).strip() or NO_OUTPUT)
        body = phrase(
            "Service {service} has failed {failures} times in a row: "
            "{problem}\n\n{shown}\n\nIt is tried again at growing intervals. To end that,"
            " publish it anew or run `hiclaw service remove {service}`.",
            service=service.name,
            failures=failures,
            problem=text.code(problem),
            shown=shown,
        )
        messages.notice(tx, service.config["room"], body, to=service.person, news="failed")
    return failures


def _still(tx: Tx, earlier: Service) -> Service | None:
    job = tx.first(Job, name=SERVICES_JOB)
    if job and job.holder != tx.server:
        return None  # another server runs them now
    service = tx.first(Service, name=earlier.name)
    return service if service and edition(service) == edition(earlier) else None
