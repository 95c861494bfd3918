"""The fields of a spec in which people may have put a secret. No agent is shown them."""

from collections.abc import Callable

from hiclaw.domain.records import Json
from hiclaw.domain.specs import inline_members

FIELDS = ("env", "channels")


def without(spec: Json) -> Json:
    """Also without those of a Team's members."""
    return _each_member({k: v for k, v in spec.items() if k not in FIELDS}, without)


def kept(before: Json, after: Json) -> Json:
    """An agent cannot repeat what it never saw. Each member keeps its own, by name."""
    held = _of_members(before)
    return _each_member(_of(before) | after, lambda member: held.get(member["name"], {}) | member)


def changes(before: Json, after: Json) -> Json:
    """The fields that differ. A member's unseen ones are there only if they differ too."""
    held = _of_members(before)

    def shown(member: Json) -> Json:
        former = held.get(member["name"], {}).items()
        return {k: v for k, v in member.items() if (k, v) not in former}

    return _each_member({k: v for k, v in after.items() if before.get(k) != v}, shown)


def _of(spec: Json) -> Json:
    return {field: spec[field] for field in FIELDS if field in spec}


def _of_members(team: Json) -> dict[str, Json]:
    return {name: _of(member) for name, member in inline_members(team).items()}


def _each_member(spec: Json, change: Callable[[Json], Json]) -> Json:
    leader: Json = {"leader": change(spec["leader"])} if spec.get("leader") else {}
    workers: Json = {"workers": list(map(change, spec["workers"]))} if "workers" in spec else {}
    return spec | leader | workers
