"""Who may install a skill where, and what its vetting asks of a person."""

from dataclasses import dataclass

from hiclaw.domain import access, memory, skills, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NeedsApproval,
    NotFound,
    TooFast,
)
from hiclaw.domain.keys import QUARANTINE
from hiclaw.domain.library_records import SkillVersion
from hiclaw.domain.records import SYSTEM, Account, Approval, HandedIn, Json, Resource, Setting
from hiclaw.domain.vetting import Verdict
from hiclaw.domain.words import phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import skill_versions
from hiclaw.operations.library.skill_versions import EDITED, REMOVED
from hiclaw.operations.runtimes import status as runtime_status
from hiclaw.operations.storage import files

ACTION = "install_skill"
EVERYONE = "everyone"
MAX_QUARANTINED = 50
_QUARANTINE_GRACE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Scope:
    """Whom a skill is installed for."""

    label: str  # agent:NAME, team:NAME, runtime:NAME or everyone
    folder: str
    agent: Account | None = None
    team: str | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A vetted skill whose bodies are stored. `origin` says where it is from, without a login."""

    name: str
    files: list[HandedIn]
    verdict: Verdict
    origin: Json


def scope_of(tx: Tx, label: str) -> Scope:
    kind, _, name = label.partition(":")
    if label == EVERYONE:
        return Scope(label, skills.SHARED_SKILLS)
    if kind == "agent":
        agent = directory.lookup(tx, name)
        if agent is None or not agent.is_agent:
            raise NotFound(f"There is no agent named {name!r}.")
        return Scope(f"agent:{agent.name}", skills.agent_skills(agent), agent, agent.team)
    if kind == "team":
        if not tx.first(Resource, kind="Team", name=name):
            raise NotFound(f"There is no Team named {name!r}.")
        return Scope(label, skills.team_skills(name), team=name)
    if kind == "runtime":
        return Scope(label, skills.runtime_skills(runtime_status.named(tx, name)))
    raise Invalid("The scope is one of agent:NAME, team:NAME, runtime:NAME and everyone.")


def managed_scope(tx: Tx, actor: Actor, label: str) -> Scope:
    """The scope, if the actor may ask for a skill to be installed there."""
    scope = scope_of(tx, label)
    if not _manages(actor, scope):
        raise Forbidden(f"{actor.name} cannot manage the skills of {scope.label}.")
    return scope


def _manages(actor: Actor, scope: Scope) -> bool:
    account = actor.account
    if access.governs(actor) or _is_own(actor, scope):
        return True
    leads = account.role == "leader" and scope.team == account.team
    return leads and access.covers(actor.person, "", scope.team)


def _is_own(actor: Actor, scope: Scope) -> bool:
    return scope.agent is not None and scope.agent.name == actor.name


def _destination(tx: Tx, actor: Actor, label: str, origin: Json) -> Scope:
    if "promoted" not in origin:
        return managed_scope(tx, actor, label)
    scope = scope_of(tx, label)
    if scope.agent:
        raise Invalid("A skill is promoted to a Team, a runtime or everyone.")
    return scope


def install(
    tx: Tx, actor: Actor, label: str, candidate: Candidate, accepted: str = ""
) -> Json | NeedsApproval:
    """The admin confirms medium risk by giving the content's hash as `accepted`.

    A need for approval is returned and not raised, so that the quarantined copy is kept.
    """
    scope, name = _destination(tx, actor, label, candidate.origin), candidate.name
    risk, reasons = candidate.verdict.risk, candidate.verdict.reasons
    sha256 = skill_versions.content_hash(candidate.files)
    facts: Json = {"name": name, "scope": scope.label, "sha256": sha256}
    facts |= {"origin": candidate.origin, "risk": risk, "reasons": reasons}
    if risk == "high":
        del facts["sha256"]  # its files were not stored
        tx.log(actor, "skill.blocked", name, task=actor.task, **facts)
        return facts | {"state": "blocked"}
    current = skill_versions.present(tx, f"{scope.folder}{name}/")
    if skill_versions.content_hash(current) == sha256:
        last = skill_versions.newest(tx, scope.folder, name)
        pin = last and (skill_versions.content_hash(last.files), last.config["origin"])
        is_pinned = pin == (sha256, candidate.origin)
        if is_pinned or not (access.is_admin(actor) or _is_own(actor, scope)):
            return facts | {"state": "unchanged"}
    elif access.is_admin(actor):
        if risk == "medium" and accepted != sha256:
            return facts | {"state": "unconfirmed"}
    elif risk == "medium" or not _needs_nobody(actor, scope, replaces=bool(current)):
        _quarantine(tx, sha256, candidate.files)
        replacing = phrase(", in place of the one there") if current else ""
        summary = phrase(
            "install the skill {name} ({risk} risk) for {label}{replacing}. Its files"
            " can be read in {quarantine}{sha256}/",
            name=text.code(name),
            risk=term(risk),
            label=scope.label,
            replacing=replacing,
            quarantine=QUARANTINE,
            sha256=sha256,
        )
        return NeedsApproval(ACTION, facts, summary)
    return _put(tx, actor, scope, candidate.files, facts)


def _needs_nobody(actor: Actor, scope: Scope, *, replaces: bool) -> bool:
    """A skill guides its agent for everyone, so only the admin's word is enough for one."""
    is_modest = _is_own(actor, scope) or (scope.agent is not None and not replaces)
    return is_modest and memory.may_instruct(actor)


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    scope = _destination(tx, actor, arguments["scope"], arguments["origin"])
    vetted = skill_versions.present(tx, f"{QUARANTINE}{arguments['sha256']}/")
    if skill_versions.content_hash(vetted) != arguments["sha256"]:
        raise Conflict("The files changed after they were vetted. Ask for the install again.")
    _put(tx, actor, scope, vetted, arguments)


def _put(tx: Tx, actor: Actor, scope: Scope, contents: list[HandedIn], facts: Json) -> Json:
    config = {key: facts[key] for key in ("scope", "origin", "risk", "reasons")}
    version = skill_versions.replace(tx, actor.name, scope.folder, facts["name"], contents, config)
    tx.log(actor, "skill.installed", version.name, task=actor.task, **facts)
    return skill_versions.view(version) | {"state": "installed"}


def _quarantine(tx: Tx, sha256: str, contents: list[HandedIn]) -> None:
    """Keep a copy for a person to read, and drop those that nobody waits for."""
    pending = tx.find(Approval, state="pending", action=ACTION)
    awaited = {approval.arguments["sha256"] for approval in pending}
    kept, held = set(), set()
    for file in files.live(tx, QUARANTINE):
        held.add(copy := file.key.split("/")[1])
        # A fresh copy's approval may be a transaction behind.
        if copy in awaited or file.at > tx.now - _QUARANTINE_GRACE_SECONDS:
            kept.add(copy)
    if len(kept - {sha256}) >= MAX_QUARANTINED:
        raise TooFast(f"{MAX_QUARANTINED} skills already wait for approval. Try again later.")
    for copy in held - kept:
        skill_versions.set_files(tx, SYSTEM, f"{QUARANTINE}{copy}/", [])
    skill_versions.set_files(tx, SYSTEM, f"{QUARANTINE}{sha256}/", contents)


def own_files(tx: Tx, actor: Actor, agent: str, name: str) -> list[HandedIn]:
    """The files of an agent's own skill, for promoting it."""
    scope = managed_scope(tx, actor, f"agent:{agent}")
    if contents := skill_versions.present(tx, f"{scope.folder}{name}/"):
        return contents
    raise NotFound(f"{agent} has no skill of its own named {name!r}.")


def origin_of(tx: Tx, actor: Actor, label: str, name: str) -> Json:
    """Where an update comes from."""
    for version in reversed(_history(tx, managed_scope(tx, actor, label), name)):
        origin: Json = version.config["origin"]
        if origin["source"] == REMOVED:
            break
        if origin["source"] != EDITED:
            return origin
    raise NotFound(f"{name} is not installed for {label}.")


def roll_back(tx: Tx, actor: Actor, label: str, name: str, to: int | None = None) -> Json:
    """Each rollback goes one version further back."""
    access.require_admin(actor, "roll a skill back")
    scope = scope_of(tx, label)
    known = {version.seq: version for version in _history(tx, scope, name)}
    current = skill_versions.keep_edits(tx, actor.name, scope.folder, name, scope.label)
    target = known.get(to or (current and current.config["before"]) or 0)
    if target is None:
        which = f"version {to}" if to else "earlier version"
        raise NotFound(f"{name} has no {which}. Its versions: {', '.join(map(str, known))}.")
    restored = skill_versions.replace(
        tx, actor.name, scope.folder, name, target.files, target.config
    )
    tx.log(actor, "skill.rolled_back", name, scope=scope.label, to=target.seq)
    return skill_versions.view(restored) | {"state": "restored"}


def remove(tx: Tx, actor: Actor, label: str, name: str) -> None:
    access.require_admin(actor, "remove a skill")
    scope = scope_of(tx, label)
    if not files.live(tx, f"{scope.folder}{name}/", limit=1):
        raise NotFound(f"{name} is not installed for {scope.label}.")
    skill_versions.remove(tx, actor.name, scope.folder, name, scope.label)
    tx.log(actor, "skill.removed", name, scope=scope.label)


def listing(tx: Tx, actor: Actor, label: str | None = None) -> list[Json]:
    """Installed skills in the scopes that the actor manages."""
    where: Json = {"folder": managed_scope(tx, actor, label).folder} if label else {}
    newest = {(v.folder, v.name): v for v in tx.find(SkillVersion, order="seq", **where)}
    found = []
    for (folder, name), version in sorted(newest.items()):
        now = skill_versions.present(tx, f"{folder}{name}/")
        if now and (access.governs(actor) or _manages_still(tx, actor, version)):
            view = skill_versions.view(version)
            found.append(view | {"edited": skill_versions.content_hash(now) != view["sha256"]})
    return found


def _manages_still(tx: Tx, actor: Actor, version: SkillVersion) -> bool:
    try:
        return _manages(actor, scope_of(tx, version.config["scope"]))
    except NotFound:
        return False


def versions(tx: Tx, actor: Actor, label: str, name: str) -> list[Json]:
    return list(map(skill_versions.view, _history(tx, managed_scope(tx, actor, label), name)))


def _history(tx: Tx, scope: Scope, name: str) -> list[SkillVersion]:
    if found := skill_versions.history(tx, scope.folder, name):
        return found
    raise NotFound(f"{name} was never installed for {scope.label}.")


def wishes_key(agent: str) -> str:
    """The Setting that says how far an agent's `remoteSkills` have got."""
    return f"remote-skills/{agent}"


def forget_account(tx: Tx, account: Account) -> None:
    if account.is_agent:
        tx.remove(SkillVersion, folder=skills.agent_skills(account))
        tx.remove(Setting, name=wishes_key(account.name))


def forget_folder(tx: Tx, folder: str) -> None:
    tx.remove(SkillVersion, folder=folder)
    skill_versions.set_files(tx, SYSTEM, folder, [])
