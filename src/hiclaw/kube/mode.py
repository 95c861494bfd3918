"""The server's one handle on Kubernetes. Outside a cluster it adds nothing and imports nothing."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from importlib.util import find_spec

from starlette.types import ASGIApp

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.ledger.database import Ledger
from hiclaw.sandbox.choice import open_sandboxes
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.settings import Settings


class Embedded:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def open_sandboxes(self) -> Sandboxes:
        return await open_sandboxes(self._settings)

    def attach(self, ledger: Ledger) -> None:
        pass

    async def run(self, ledger: Ledger) -> None:
        pass

    def in_front_of(self, app: ASGIApp, ledger: Ledger) -> ASGIApp:
        return app


@asynccontextmanager
async def entered(settings: Settings) -> AsyncIterator[Embedded]:
    if not settings.in_cluster:
        yield Embedded(settings)
        return
    if not find_spec("kr8s"):
        raise CannotStart(f"HICLAW_KUBE_MODE needs kr8s. {install_hint('kubernetes')}")
    if not settings.k8s_namespace:
        raise CannotStart("With HICLAW_KUBE_MODE=incluster, set HICLAW_K8S_NAMESPACE.")
    from hiclaw.kube.client import Client
    from hiclaw.kube.cluster import InCluster

    async with aclosing(await Client.open(settings.k8s_namespace)) as client:
        yield InCluster(client, settings)
