"""A Worker as a package. Only what is named here leaves, so memory and secrets stay."""

import re
from dataclasses import asdict, dataclass
from fnmatch import fnmatch

from hiclaw.domain import access, keys, package_jobs
from hiclaw.domain.access import Actor
from hiclaw.domain.documents import as_json
from hiclaw.domain.errors import Conflict, TooLarge
from hiclaw.domain.library_records import PackageUse
from hiclaw.domain.packages import JOBS, MANIFEST, PROMPTS, SETTINGS, Entries, is_memory
from hiclaw.domain.records import Account, Json, Schedule
from hiclaw.files.unzip import MAX_UNPACKED_BYTES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import package_imports, packages
from hiclaw.operations.sandboxing import blueprints
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import files

_SECRET_FILES = (
    *(".env", ".env.*", "*.pem", "*.key", "id_*sa", "id_ed25519", ".netrc", ".npmrc"),
    *(".git", ".git-credentials", ".pypirc", ".ssh", ".aws", "credentials*"),
)
_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.I)
_SECRET = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY-----\s+[\w+/]{40}"
    rb"|\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{50}|sk-[\w-]{32}|AKIA(?!\w{9}EXAMPLE)\w{16}\b)"
)
_SHORTEST_SECRET = 6


@dataclass(frozen=True, slots=True)
class Export:
    entries: Entries
    left_out: list[str]  # fields of the spec


def gather(tx: Tx, actor: Actor, name: str) -> Export:
    access.require_admin(actor, "export a Worker")
    spec = packages.completed_spec(tx, resources.existing(tx, "Worker", name))
    agent, use = tx.one(Account, name=name), tx.first(PackageUse, agent=name)
    if "package" in spec and use and "files" not in use.config:
        raise Conflict(f"The package of {name} is not in place, so there is nothing to export.")
    worker = {"suggested_name": name} | {field: spec[field] for field in SETTINGS if field in spec}
    if agent.model_override or agent.model:
        worker["model"] = agent.model_override or agent.model
    needs = blueprints.for_turns(tx, name).needs
    worker |= {f"{tool}_packages": names for tool, names in asdict(needs).items() if names}
    entries = {MANIFEST: _as_json({"version": "1.0", "worker": worker})}
    for filename in PROMPTS.values():
        if written := package_imports.authored(tx, agent, filename):
            entries[f"config/{filename}"] = written.encode(), False
    entries |= _home(tx, agent, use.config.get("files", {}) if use else {})
    # Another person's schedules are their private business.
    own = tx.find(Schedule, person=directory.admin(tx).name, order="name")
    if jobs := [package_jobs.as_job(s, name) for s in own if s.request["assignee"] == name]:
        entries[JOBS] = _as_json({"version": 1, "jobs": jobs})
    _require_no_secret(entries, agent)
    return Export(entries, sorted(spec.keys() - {*SETTINGS, *PROMPTS, "package", "modelProvider"}))


def record(tx: Tx, actor: Actor, name: str) -> None:
    tx.log(actor, "package.exported", name)


def _home(tx: Tx, agent: Account, brought: Json) -> Entries:
    home = keys.home(agent)
    chosen = {
        path: file
        for file in files.live(tx, home)
        if ((path := file.key.removeprefix(home)) in brought or path.startswith("skills/"))
        and not is_memory(path)
        and not any(fnmatch(part, secret) for part in path.split("/") for secret in _SECRET_FILES)
    }
    if sum(file.size for file in chosen.values()) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"A package holds at most {MAX_UNPACKED_BYTES >> 20} MiB.")
    return {
        (path if path.startswith("skills/") else f"config/{path}"): (
            tx.bodies.read(file.hash or ""),
            file.executable,
        )
        for path, file in chosen.items()
    }


def _require_no_secret(entries: Entries, agent: Account) -> None:
    secrets = [
        value.encode()
        for variable, value in agent.env.items()
        if _SECRET_VARIABLE.search(variable) and len(value) >= _SHORTEST_SECRET
    ]
    for path, (content, _) in entries.items():
        if _SECRET.search(content) or any(secret in content for secret in secrets):
            raise Conflict(f"{path} holds a key or a password. Take it out, then export again.")


def _as_json(document: Json) -> tuple[bytes, bool]:
    return as_json(document).encode(), False
