"""The `remoteSkills` of Workers: what each wishes for, and how far that has got."""

from collections.abc import Iterator

from hiclaw.domain import skills
from hiclaw.domain.access import SERVER
from hiclaw.domain.records import SYSTEM, Account, Approval, Json, Resource, Setting
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.library import skill_versions
from hiclaw.operations.library.skill_installs import wishes_key
from hiclaw.operations.upkeep import switches

# A Setting holds, by skill name, {"wish", "state", "message", "approval"}.
FETCHING, WAITING, INSTALLED = "fetching", "waiting", "installed"
FAILED, BLOCKED = "failed", "blocked"


def follow(tx: Tx, agents: list[Resource]) -> None:
    """Note new wishes for the fetcher, and remove the skills that a spec no longer names."""
    if not agents:
        return
    known = {setting.name: setting for setting in tx.find(Setting, name=under(wishes_key("")))}
    for agent in agents:
        setting, wishes = known.get(wishes_key(agent.name)), _wishes(agent.spec)
        before = setting.value if setting else {}
        after = {name: {"wish": wish, "state": FETCHING} for name, wish in wishes.items()}
        for name, entry in before.items():
            if entry["wish"] == wishes.get(name):
                after[name] = entry
                continue
            if approval := tx.first(Approval, id=entry.get("approval", ""), state="pending"):
                tx.change(approval, state="withdrawn")
            if name not in wishes:
                _drop(tx, tx.one(Account, name=agent.name), name)
        if after != before:
            switches.store(tx, wishes_key(agent.name), after)
            tx.signal("skills", agent.name)


def _wishes(spec: Json) -> dict[str, Json]:
    return {
        skill["name"]: {
            "source": group["source"],
            "authType": group.get("authType", "nacos"),
            "version": skill.get("version") or (skill.get("label") and f"label:{skill['label']}"),
        }
        for group in spec.get("remoteSkills", ())
        for skill in group["skills"]
    }


def _drop(tx: Tx, agent: Account, name: str) -> None:
    """What was installed over it by hand stays."""
    folder = skills.agent_skills(agent)
    last = skill_versions.newest(tx, folder, name)
    if last and last.config["origin"].get("declared"):
        skill_versions.remove(tx, SYSTEM, folder, name, last.config["scope"])
        tx.log(SERVER, "skill.removed", name, scope=last.config["scope"])


def unfetched(tx: Tx) -> dict[tuple[str, str], Json]:
    """Entries by agent and skill."""
    prefix = wishes_key("")
    return {
        (setting.name.removeprefix(prefix), name): entry
        for setting in tx.find(Setting, name=under(prefix))
        for name, entry in setting.value.items()
        if entry["state"] in (FETCHING, FAILED)
    }


def stands(tx: Tx, agent: str, name: str, wish: Json) -> bool:
    setting = tx.first(Setting, name=wishes_key(agent))
    return setting is not None and setting.value.get(name, {}).get("wish") == wish


def record(tx: Tx, /, agent: str, name: str, wish: Json, state: str, **more: str) -> None:
    if stands(tx, agent, name, wish):
        setting = tx.one(Setting, name=wishes_key(agent))
        tx.change(setting, value=setting.value | {name: {"wish": wish, "state": state, **more}})


def notes_on(tx: Tx, resource: Resource) -> Iterator[str]:
    if not resource.spec.get("remoteSkills"):
        return
    setting = tx.first(Setting, name=wishes_key(resource.name))
    for name, entry in setting.value.items() if setting else ():
        if note := _note(tx, entry):
            yield f"remote skill {name} {note}"


def _note(tx: Tx, entry: Json) -> str:
    if entry["state"] == FETCHING:
        return "is being fetched"
    if entry["state"] == WAITING:
        approval = tx.one(Approval, id=entry["approval"])
        if approval.state == "pending":
            return f"waits for approval {approval.id}"
        if approval.state != "used":
            return f"was {approval.state} ({approval.id})"
        return "" if _was_installed(tx, approval) else f"failed to install after {approval.id}"
    return "" if entry["state"] == INSTALLED else f"is not installed: {entry['message']}"


def _was_installed(tx: Tx, approval: Approval) -> bool:
    folder = skills.agent_skills(tx.one(Account, name=approval.agent))
    known = skill_versions.history(tx, folder, approval.arguments["name"])
    return any(skill_versions.content_hash(v.files) == approval.arguments["sha256"] for v in known)
