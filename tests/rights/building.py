"""A world in a data folder, and the outside services that it knows."""

import time
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from hiclaw.matrix.synapse import Synapse
from tests.rights.world import World
from tests.support.books import Books
from tests.support.in_process import in_process
from tests.support.mcp_servers import Service, web_server
from tests.support.registries import Registry, skill_md
from tests.support.server import Model


@dataclass
class Outside:
    host: Path
    model: Model
    registry: Registry
    service: str


@contextmanager
def outside_services(host):
    with (
        closing(Model("sk-SECRET")) as model,
        Registry(host / "registry") as registry,
        web_server(Service()) as service,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SKILLS_API_URL", registry.url)
        registry.publish("pdf", {"SKILL.md": skill_md("pdf")})
        yield Outside(host, model, registry, service)


@asynccontextmanager
async def built(outside, data):
    # People link Matrix accounts only on an existing homeserver. Nothing here calls it.
    matrix = {"matrix_url": outside.service, "matrix_domain": "hiclaw.local"}
    matrix |= {"matrix_as_token": "as-SECRET" * 4, "matrix_hs_token": "hs-SECRET" * 4}
    nacos = outside.registry.nacos
    with Books(data, sandbox="bubblewrap", nacos_registry_uri=nacos, **matrix) as books:
        books.now = time.time()
        async with in_process(books.settings) as server:
            server.services.ledger.clock = lambda: books.now  # so that no lease lapses
            # The embedded homeserver's routes are walked as well.
            embedded = Synapse(books.settings, "hiclaw.local", server.services.session)
            server.services.homeserver = embedded
            world = World(books, server, outside.host, outside.model, outside.service)
            await world.build()
            yield world
            world.close()
