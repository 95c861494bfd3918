"""Takes custom resources into the ledger and writes their status. One server runs it at a time."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from datetime import datetime

import orjson
import structlog

from hiclaw.domain import text
from hiclaw.domain.cluster_records import GROUP, Binding, plural
from hiclaw.domain.errors import Refusal
from hiclaw.domain.manifests import API_VERSION, Document, Metadata
from hiclaw.domain.records import Json, Kind
from hiclaw.domain.specs import SPECS
from hiclaw.files.store import digest
from hiclaw.kube.client import Client, KubeError
from hiclaw.kube.pod_specs import SANDBOXES
from hiclaw.kube.pods import START_SECONDS
from hiclaw.ledger.database import Ledger
from hiclaw.operations.cluster import custom_resources
from hiclaw.operations.cluster.custom_resources import Claims, Wanted
from hiclaw.operations.staff.reconcile import Name

log = structlog.get_logger()
FINALIZER = f"{GROUP}/cleanup"
GATHER_SECONDS = 0.3  # so that the documents of one `kubectl apply` arrive together
BUSY_SECONDS = 2
RETRY_SECONDS = 5
_PODS = "Pod"
_READY = ("Running", "Sleeping", "Active")


class Controller:
    def __init__(self, client: Client, ledger: Ledger) -> None:
        self._client, self._ledger = client, ledger
        self._seen: dict[str, dict[str, Json]] = {}  # by kind, then by name
        self._refused: dict[Name, str] = {}
        self._tried: object = None
        self._look_again: float | None = None

    async def run(self) -> None:
        signals = self._ledger.signals
        with signals.flag("event", "outbox", "work", "service", "machine") as woken:
            async with asyncio.TaskGroup() as group:
                for kind in SPECS:
                    group.create_task(self._mirror(kind, self._path(kind), woken))
                pods = self._mirror(_PODS, self._client.pods, woken, labelSelector=SANDBOXES)
                group.create_task(pods)
                await self._keep_in_step(woken)

    async def _mirror(self, kind: str, path: str, woken: asyncio.Event, **query: str) -> None:
        while True:
            try:
                async for objects in self._client.follow(path, **query):
                    self._seen[kind] = objects
                    woken.set()
            except KubeError as error:
                self._seen.pop(kind, None)
                log.warning("cannot watch the cluster", kind=kind, problem=str(error))
                await asyncio.sleep(RETRY_SECONDS)

    async def _keep_in_step(self, woken: asyncio.Event) -> None:
        pause = GATHER_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), self._look_again)
            await asyncio.sleep(pause)
            woken.clear()
            self._look_again, began = None, time.process_time()
            try:
                if len(self._seen) > len(SPECS):
                    await self._look()
            except Exception:
                log.exception("could not follow the custom resources")
                self._again_in(RETRY_SECONDS)
            # However many resources there are, this takes a small share of the server.
            pause = min(max(GATHER_SECONDS, 5 * (time.process_time() - began)), RETRY_SECONDS)

    async def _look(self) -> None:
        found = {(kind, name): item for kind in SPECS for name, item in self._seen[kind].items()}
        pods, living = list(self._seen[_PODS].values()), {}
        staying = (pair for pair in found.items() if "deletionTimestamp" not in pair[1]["metadata"])
        claims = custom_resources.claims_of({name: item.get("spec", {}) for name, item in staying})
        for name, item in found.items():
            if "deletionTimestamp" in item["metadata"]:
                await self._unless_refused(self._finalize(name, item, pods, claims))
            # Nothing enters the ledger before its deletion is sure to be seen.
            elif held := await self._unless_refused(self._hold(name, item)):
                living[name] = held
        bindings = await self._take_in(living, found, claims)
        kinds = {kind for kind, _ in living}
        is_busy = await self._ledger.read(custom_resources.is_busy)  # first, or its end is missed
        statuses = await self._ledger.read(custom_resources.statuses, kinds)
        for name, item in living.items():
            known = statuses.get(name, {}) if name in bindings else {}
            status = _status(item, known, self._refused.get(name))
            if status != item.get("status"):
                await self._unless_refused(self._report(name, item, status))
        if living and is_busy:
            self._again_in(BUSY_SECONDS)
        await self._sweep(pods)

    async def _take_in(
        self, living: dict[Name, Json], found: dict[Name, Json], claims: Claims
    ) -> set[Name]:
        """Returns those that the ledger has."""
        standing = await self._ledger.read(custom_resources.standing)
        if vanished := [one for name, one in standing.bindings.items() if name not in found]:
            await self._ledger.write(custom_resources.release, vanished)
        current = {name: _binding(name, item) for name, item in living.items()}
        changed = {name: one for name, one in current.items() if standing.bindings.get(name) != one}
        if (changed, standing.organisation) != self._tried:
            wanted, refused = [], {}
            for name, binding in changed.items():
                try:
                    wanted.append(Wanted(binding, _document(name, living[name])))
                except Refusal as refusal:
                    refused[name] = str(refusal)
            if wanted:
                refused |= await self._ledger.write(custom_resources.take_in, wanted, claims)
            self._refused, self._tried = refused, (changed, standing.organisation)
        return standing.bindings.keys() | (changed.keys() - self._refused.keys())

    async def _hold(self, name: Name, item: Json) -> Json:
        finalizers = item["metadata"].get("finalizers", [])
        if FINALIZER in finalizers:
            return item
        return await self._set_finalizers(name, item, [*finalizers, FINALIZER])

    async def _finalize(self, name: Name, item: Json, pods: list[Json], claims: Claims) -> None:
        uid, finalizers = item["metadata"]["uid"], item["metadata"].get("finalizers", [])
        if FINALIZER not in finalizers:
            return
        try:
            await self._ledger.write(custom_resources.remove, *name, uid, claims)
        except Refusal as refusal:
            await self._report(name, item, _status(item, {}, str(refusal)))
            self._again_in(RETRY_SECONDS)
            return
        owned = [
            pod["metadata"]
            for pod in pods
            if any(owner["uid"] == uid for owner in pod["metadata"].get("ownerReferences", ()))
        ]
        for pod in owned:
            if "deletionTimestamp" not in pod:
                await self._client.delete_pod(pod["name"])
        await self._set_finalizers(name, item, [one for one in finalizers if one != FINALIZER])

    async def _set_finalizers(self, name: Name, item: Json, finalizers: list[str]) -> Json:
        change = {"resourceVersion": item["metadata"]["resourceVersion"], "finalizers": finalizers}
        return await self._client.call("PATCH", self._path(*name), {"metadata": change})

    async def _report(self, name: Name, item: Json, status: Json) -> None:
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": item["metadata"]["uid"]},
            {"op": "add", "path": "/status", "value": status},
        ]
        await self._client.call("PATCH", f"{self._path(*name)}/status", patch)

    async def _sweep(self, pods: list[Json]) -> None:
        """A server deletes its own Pods, unless it was killed first."""
        for pod in pods:
            metadata, phase = pod["metadata"], pod["status"]["phase"]
            if phase == "Running" or "deletionTimestamp" in metadata:
                continue
            age = time.time() - datetime.fromisoformat(metadata["creationTimestamp"]).timestamp()
            if phase == "Pending" and age < 2 * START_SECONDS:
                self._again_in(2 * START_SECONDS - age)
            else:
                await self._unless_refused(self._client.delete_pod(metadata["name"]))

    async def _unless_refused(self, request: Awaitable[Json | None]) -> Json | None:
        try:
            return await request
        except KubeError as error:
            if not error.status:
                raise
            if error.status not in (404, 409):  # it changed meanwhile, and the watch will say so
                log.warning("the cluster refused a change", problem=str(error))
                self._again_in(RETRY_SECONDS)
            return None

    def _again_in(self, seconds: float) -> None:
        self._look_again = min(self._look_again or seconds, seconds)

    def _path(self, kind: Kind, *name: str) -> str:
        parts = (API_VERSION, "namespaces", self._client.namespace, plural(kind), *name)
        return "/".join(("/apis", *parts))


def _binding(name: Name, item: Json) -> Binding:
    """A change of labels leaves the generation as it is."""
    metadata = item["metadata"]
    labels = orjson.dumps(metadata.get("labels", {}), option=orjson.OPT_SORT_KEYS)
    return Binding(*name, metadata["uid"], f"{metadata['generation']}-{digest(labels)[:16]}")


def _document(name: Name, item: Json) -> Document:
    labels = item["metadata"].get("labels") or None
    metadata = Metadata.parse({"name": name[1], "labels": labels}).given()
    del metadata["name"]
    return Document(*name, SPECS[name[0]].parse(item.get("spec", {})).given(), metadata)


def _status(item: Json, known: Json, problem: str | None) -> Json:
    status = known | ({"phase": "Failed", "message": problem} if problem else {})
    phase, generation = status.setdefault("phase", "Pending"), item["metadata"]["generation"]
    ready = {"type": "Ready", "status": str(phase in _READY), "observedGeneration": generation}
    ready |= {"reason": "Refused" if problem else phase, "message": status.get("message", "")}
    before: Json = next(iter(item.get("status", {}).get("conditions", ())), {})
    since = before.get("status") == ready["status"] and before.get("lastTransitionTime")
    ready["lastTransitionTime"] = since or text.timestamp(time.time())
    return status | {"observedGeneration": generation, "conditions": [ready]}
