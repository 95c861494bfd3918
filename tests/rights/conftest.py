import pytest
import pytest_asyncio
from argon2 import PasswordHasher

from hiclaw.api import logins
from hiclaw.operations.authority import credentials
from tests.rights.building import built, outside_services


@pytest_asyncio.fixture(scope="package", loop_scope="package")
async def world(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        outside_services(tmp_path_factory.mktemp("host")) as outside,
    ):
        cheap = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
        for module in (credentials, logins):
            patch.setattr(module, "chosen_passwords", cheap)
        async with built(outside, tmp_path_factory.mktemp("data")) as world:
            yield world
