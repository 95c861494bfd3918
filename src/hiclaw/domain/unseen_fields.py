"""The parts of a spec in which people may have put a secret. No agent is shown them."""

from collections.abc import Callable

from hiclaw.domain import package_uris
from hiclaw.domain.records import Json
from hiclaw.domain.specs import inline_members

FIELDS = ("env", "channels")


def without(spec: Json) -> Json:
    """Also without those of a Team's members."""
    return _each_member(_seen(spec), _seen)


def kept(before: Json, after: Json) -> Json:
    """An agent cannot repeat what it never saw. Each member keeps its own, by name."""
    former = inline_members(before)
    return _each_member(
        _restored(before, after), lambda member: _restored(former.get(member["name"], {}), member)
    )


def changes(before: Json, after: Json) -> Json:
    """The fields that differ. A member's unseen ones are there only if they differ too."""
    former = inline_members(before)

    def shown(member: Json) -> Json:
        held = _held(former.get(member["name"], {})).items()
        return {k: v for k, v in member.items() if (k, v) not in held}

    return _each_member({k: v for k, v in after.items() if before.get(k) != v}, shown)


def _seen(spec: Json) -> Json:
    seen = {k: v for k, v in spec.items() if k not in FIELDS}
    if "package" in spec:
        seen["package"] = package_uris.shown(spec["package"])
    if "mcpServers" in spec:
        seen["mcpServers"] = [{"name": server["name"]} for server in spec["mcpServers"]]
    return seen


def _held(spec: Json) -> Json:
    """The fields that are not seen whole."""
    seen = _seen(spec)
    return {k: v for k, v in spec.items() if seen.get(k) != v}


def _restored(before: Json, after: Json) -> Json:
    seen = _seen(before)
    return after | {k: v for k, v in _held(before).items() if after.get(k) == seen.get(k)}


def _each_member(spec: Json, change: Callable[[Json], Json]) -> Json:
    leader: Json = {"leader": change(spec["leader"])} if spec.get("leader") else {}
    workers: Json = {"workers": list(map(change, spec["workers"]))} if "workers" in spec else {}
    return spec | leader | workers
