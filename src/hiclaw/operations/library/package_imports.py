"""Storing an uploaded package, and putting a fetched one in place."""

from dataclasses import dataclass

from hiclaw.domain import access, keys, package_jobs, package_uris, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Invalid, NeedsApproval, NotFound, Refusal
from hiclaw.domain.library_records import PackageUse
from hiclaw.domain.mounts import Change
from hiclaw.domain.packages import PROMPTS, Entries, Package, own_text, parse
from hiclaw.domain.records import Account, Approval, HandedIn, Json, Resource, Schedule
from hiclaw.domain.vetting import vet
from hiclaw.domain.words import phrase
from hiclaw.files.store import BodyStore, Stored, digest
from hiclaw.files.unzip import read_archive
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.library import package_logins, packages
from hiclaw.operations.messaging import messages
from hiclaw.operations.staff import prompt_files, reconcile, resource_views, resources
from hiclaw.operations.storage import files
from hiclaw.operations.work import schedules

MAX_REASONS = 5


@dataclass(frozen=True, slots=True)
class Unpacked:
    """A vetted package whose files are in the store."""

    package: Package
    digest: str
    home: list[HandedIn]
    skills: dict[str, list[HandedIn]]
    doubts: dict[str, list[str]]  # why a person must approve a skill


def examine(content: bytes) -> tuple[Package, dict[str, list[str]]]:
    """One dangerous skill condemns the package, whose soul has the same author."""
    package, doubts = parse(read_archive(content)), {}
    for name, entries in package.skills.items():
        verdict = vet({path: body for path, (body, _) in entries.items()})
        reasons = [text.one_line(reason, 200) for reason in verdict.reasons][:MAX_REASONS]
        if verdict.risk == "high":
            raise Invalid(f"The package's skill {name} is blocked: {'; '.join(reasons)}")
        if verdict.risk == "medium":
            doubts[name] = reasons
    return package, doubts


def unpack(bodies: BodyStore, content: bytes) -> Unpacked:
    """Slow, so it runs outside any transaction."""

    def stored(folder: str, entries: Entries) -> list[HandedIn]:
        return [
            HandedIn(
                path=folder + path,
                hash=bodies.put(body).hash,
                size=len(body),
                executable=executable,
                version=0,
            )
            for path, (body, executable) in entries.items()
        ]

    package, doubts = examine(content)
    skills = {name: stored(f"skills/{name}/", found) for name, found in package.skills.items()}
    return Unpacked(package, digest(content), stored("", package.home), skills, doubts)


def require_uploader(actor: Actor) -> None:
    access.require_governing(actor, "upload a package")


def upload_key(name: str, body_hash: str) -> str:
    return f"{package_uris.STORE_ROOT}packages/{name}-{body_hash[:16]}.zip"


def upload(tx: Tx, actor: Actor, name: str, body: Stored) -> None:
    require_uploader(actor)
    key = upload_key(name, body.hash)
    files.write(tx, actor.name, Change(key, 0, body.hash, body.size))
    tx.log(actor, "package.uploaded", key)


def stored_body(tx: Tx, key: str) -> Stored:
    file = files.latest(tx, key)
    if file is None or file.hash is None:
        raise NotFound(f"The store has no file {key}.")
    return Stored(file.hash, file.size)


def status(tx: Tx, actor: Actor, name: str) -> Json:
    message = resource_views.get(tx, actor, "Worker", name)["message"]
    use = tx.first(PackageUse, agent=name)
    return {"state": use.state if use and use.uri else "none", "message": message}


def awaited(tx: Tx) -> dict[str, str]:
    """For each agent that waits for a package, its URI with any login."""
    uses = tx.find(PackageUse, state="fetching")
    return {use.agent: _uri(tx, use.agent) for use in uses}


def _uri(tx: Tx, agent: str) -> str:
    return package_logins.restored(tx, agent, _resource(tx, agent).spec["package"])


def _resource(tx: Tx, agent: str) -> Resource:
    return directory.resource_of(tx, agent) or resources.existing(tx, "Worker", agent)


def _still_wanted(tx: Tx, agent: str, uri: str) -> PackageUse | None:
    use = tx.first(PackageUse, agent=agent, state="fetching")
    return use if use and _uri(tx, agent) == uri else None


def fail(tx: Tx, agent: str, uri: str, problem: str) -> None:
    if not (use := _still_wanted(tx, agent, uri)):
        return
    problem = text.one_line(text.storable(problem), 1200)
    packages.hold_back(tx, use, "its package failed; apply it again to retry")
    tx.change(use, state="failed", config=use.config | {"error": problem}, at=tx.now)
    tx.log(SERVER, "package.failed", agent, uri=package_uris.shown(uri))
    if problem != use.config.get("error"):
        admin = directory.admin(tx)
        body = phrase(
            "The package of {agent} failed: {problem}", agent=agent, problem=text.code(problem)
        )
        messages.notice(tx, admin.room, body, to=admin.name, news="failed")


def install(tx: Tx, name: str, uri: str, unpacked: Unpacked) -> None:
    if not (use := _still_wanted(tx, name, uri)):
        return
    package, before = unpacked.package, use.config
    agent, resource = tx.one(Account, name=name), _resource(tx, name)
    placed = before.get("files", {})
    held = {
        skill: unpacked.skills[skill]
        for skill in unpacked.doubts
        if {f["path"]: f["hash"] for f in unpacked.skills[skill]}
        != packages.of_skills(placed, [skill])
    }
    # The approved version of a skill stays until its successor is approved.
    staying = packages.of_skills(placed, list(held))
    cleared = [f for skill, found in unpacked.skills.items() if skill not in held for f in found]
    replaced = {path: body for path, body in placed.items() if path not in staying}
    placed, spared = packages.place(tx, agent, unpacked.home + cleared, replaced)
    packages.hold(tx, name, [file for skill in held.values() for file in skill])
    prompts = _prompts(tx, agent, resource, before.get("prompts", {}), package.prompts, spared)
    notes = package.notes + packages.spared_notes(spared)
    config = {
        "digest": unpacked.digest,
        "settings": package.settings,
        "needs": package.needs,
        "prompts": prompts,
        "files": staying | placed,
        "schedules": _schedules(tx, name, package.jobs, before.get("schedules", {}), notes),
        "held": held,
        "approval": _ask(tx, agent, unpacked, list(held)),
        "notes": notes,
    }
    tx.change(use, state="ready", config=config, at=tx.now)
    tx.log(SERVER, "package.installed", name, uri=package_uris.shown(uri), digest=unpacked.digest)
    reconcile.reconcile(tx, [(resource.kind, resource.name)])
    if obstacle := tx.one(Account, name=name).obstacle:
        body = phrase(
            "{name} has its package, but cannot work: {obstacle}.", name=name, obstacle=obstacle
        )
        messages.notice(tx, directory.admin(tx).room, body)


def _prompts(
    tx: Tx, agent: Account, resource: Resource, old: Json, new: Json, spared: list[str]
) -> Json:
    """A changed prompt is written over its file, so for an edited file the old one stays."""
    prompts = {}
    for field, filename in PROMPTS.items():
        current = authored(tx, agent, filename).strip()
        unedited = current in ("", old.get(field, "").strip(), new.get(field, "").strip())
        prompts[field] = (new if unedited or field in resource.spec else old).get(field)
        if field in new and prompts[field] != new[field]:
            spared.append(filename)
    return {field: prompt for field, prompt in prompts.items() if prompt}


def authored(tx: Tx, agent: Account, filename: str) -> str:
    """What a prompt file holds besides built-in text."""
    written = own_text(files.text_of(tx, keys.home(agent) + filename) or "")
    return "" if written == prompt_files.builtin(f"{agent.role}-soul.md") else written


def _schedules(tx: Tx, agent: str, jobs: list[Json], before: Json, notes: list[str]) -> Json:
    """Like files, schedules that someone changed or deleted stay so."""
    admin = access.acting_alone(directory.admin(tx))
    made: Json = {}

    def untouched(name: str) -> bool:
        schedule = tx.first(Schedule, name=name)
        return (schedule and _definition(schedule)) == before.get(name)

    for number, job in enumerate(jobs, 1):
        try:
            request = package_jobs.as_schedule(job, number, agent)
            if request.name in made:
                request.name = f"{request.name[:60]}-{number}"
            if untouched(request.name):
                with tx.attempt():
                    made[request.name] = _definition(schedules.put(tx, admin, request))
            elif request.name in before:
                made[request.name] = before[request.name]
            else:
                raise Invalid(f"the schedule {request.name} exists already")
        except Refusal as refusal:
            notes.append(f"its job {package_jobs.label(job, number)} is not scheduled: {refusal}")
    for name in filter(untouched, before.keys() - made.keys()):
        schedules.delete(tx, admin, name)
    return made


def _definition(schedule: Schedule) -> list[object]:
    return [schedule.cron, schedule.timezone, schedule.request, schedule.next_at is not None]


def _ask(tx: Tx, agent: Account, unpacked: Unpacked, held: list[str]) -> str | None:
    for earlier in tx.find(Approval, state="pending", agent=agent.name, action=packages.ACTION):
        tx.change(earlier, state="withdrawn")
    if not held:
        return None
    arguments = {
        "agent": agent.name,
        "digest": unpacked.digest,
        "skills": {skill: unpacked.doubts[skill] for skill in held},
    }
    need = NeedsApproval(packages.ACTION, arguments, phrase("use these skills of its package"))
    return approvals.request(tx, Actor(agent, directory.admin(tx)), need).id
