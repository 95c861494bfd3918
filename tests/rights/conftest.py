import time

import pytest
import pytest_asyncio
from argon2 import PasswordHasher

from hiclaw.api import logins
from hiclaw.matrix.synapse import Synapse
from hiclaw.operations.authority import credentials
from tests.rights.world import World
from tests.support.books import Books
from tests.support.in_process import in_process
from tests.support.mcp_servers import Service, web_server
from tests.support.registries import Registry, skill_md
from tests.support.server import Model


@pytest_asyncio.fixture(scope="package", loop_scope="package")
async def world(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("host"), Model("sk-SECRET")
    with (
        pytest.MonkeyPatch.context() as patch,
        Registry(folder / "registry") as registry,
        web_server(Service()) as service,
    ):
        cheap = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
        for module in (credentials, logins):
            patch.setattr(module, "chosen_passwords", cheap)
        patch.setenv("SKILLS_API_URL", registry.url)
        registry.publish("pdf", {"SKILL.md": skill_md("pdf")})
        data = tmp_path_factory.mktemp("data")
        # People link Matrix accounts only on an existing homeserver. Nothing here calls it.
        matrix = {"matrix_url": service, "matrix_domain": "hiclaw.local"}
        matrix |= {"matrix_as_token": "as-SECRET" * 4, "matrix_hs_token": "hs-SECRET" * 4}
        with Books(
            data, sandbox="bubblewrap", nacos_registry_uri=registry.nacos, **matrix
        ) as books:
            books.now = time.time()
            async with in_process(books.settings) as server:
                server.services.ledger.clock = lambda: books.now  # so that no lease lapses
                # The embedded homeserver's routes are walked as well.
                embedded = Synapse(books.settings, "hiclaw.local", server.services.session)
                server.services.homeserver = embedded
                world = World(books, server, folder, model, service)
                await world.build()
                yield world
                world.close()
    model.close()
