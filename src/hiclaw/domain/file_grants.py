"""What `accessEntries` add to an agent's rights in the file store."""

from collections.abc import Iterator
from dataclasses import dataclass

from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid, choices
from hiclaw.domain.records import Account, Json

STORAGE = "object-storage"
PERMISSIONS = frozenset({"read", "write", "list", "delete"})
_UNLESS_STATED = ("read", "list")
_VARIABLES = ("name", "kind", "namespace", "team")


@dataclass(frozen=True, slots=True)
class Grant:
    """`folder` ends in a slash, or is empty for the whole store."""

    folder: str
    permissions: frozenset[str]


def grants_of(agent: Account) -> list[Grant]:
    kind = "Manager" if agent.role == "manager" else "Worker"
    values = dict(zip(_VARIABLES, (agent.handle, kind, "default", agent.team), strict=True))
    grants = []
    for entry in agent.access_entries:
        if _why_unused(entry):
            continue
        permissions = PERMISSIONS.intersection(entry.get("permissions") or _UNLESS_STATED)
        for prefix in _prefixes(entry):
            if (folder := _folder(prefix, values)) is not None:
                grants.append(Grant(folder, permissions))
    return grants


def permissions_on(agent: Account, key: str) -> frozenset[str]:
    covering = (grant for grant in grants_of(agent) if key.startswith(grant.folder))
    return frozenset(name for grant in covering for name in grant.permissions)


def notes_on(spec: Json) -> Iterator[str]:
    """One line for each part of a stored spec's entries that has no effect."""
    for index, entry in enumerate(spec.get("accessEntries", ())):
        field = f"accessEntries.{index}"
        if why := _why_unused(entry):
            yield f"{field} has no effect: {why}"
            continue
        for name in sorted(set(entry.get("permissions", ())) - PERMISSIONS):
            yield f"{field}: {name} has no effect: permissions are {choices(name, PERMISSIONS)}"
        for prefix in _prefixes(entry):
            folder = _folder(prefix, dict.fromkeys(_VARIABLES, "x"))
            if folder is None:
                yield f"{field}: {prefix} has no effect: name a folder, such as shared/data/*"
            elif folder.startswith(keys.PRIVATE):
                yield f"{field}: {prefix} has no effect: private files are never granted"


def _why_unused(entry: Json) -> str:
    if entry["service"] != STORAGE:
        return f"{entry['service']} is a cloud service, and only {STORAGE} applies here"
    scope = entry.get("scope", {})
    if scope.get("bucketRef", "workspace") != "workspace" or (
        "bucketRef" not in scope and scope.get("bucket", "hiclaw-storage") != "hiclaw-storage"
    ):
        return "agents reach no bucket but the file store; use `bucketRef: workspace`"
    return "" if _prefixes(entry) else "scope.prefixes lists no folder"


def _prefixes(entry: Json) -> list[str]:
    listed = entry.get("scope", {}).get("prefixes", [])
    return [str(prefix) for prefix in (listed if isinstance(listed, list) else [listed])]


def _folder(prefix: str, values: dict[str, str | None]) -> str | None:
    """None for what names no folder, as a Team's folder does for an agent without a Team."""
    if prefix == "*":
        return ""
    for name, value in values.items():
        if value:
            prefix = prefix.replace(f"${{self.{name}}}", value)
    path = prefix.removesuffix("/*").removesuffix("/")
    try:
        return None if "*" in path or "${" in path else f"{keys.checked(path)}/"
    except Invalid:
        return None
