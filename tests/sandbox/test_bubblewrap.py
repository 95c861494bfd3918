import asyncio

import pytest

from hiclaw.domain.blueprints import DEFAULT_LIMITS, Blueprint
from hiclaw.sandbox.bubblewrap import Bubblewrap
from hiclaw.sandbox.sandboxes import Sandboxes
from tests.sandbox.conformance import Conformance


@pytest.fixture
async def sandboxes(tmp_path):
    sandboxes = Sandboxes(Bubblewrap(tmp_path))
    yield sandboxes
    await sandboxes.close()
    assert not [path for path in (tmp_path / "sandboxes").iterdir() if path.is_dir()]


class TestBubblewrap(Conformance):
    pass


async def test_a_sandbox_that_is_ended_as_it_starts_leaves_nothing(tmp_path):
    backend = Bubblewrap(tmp_path)
    for step in range(30):
        started = await backend.start(Blueprint(limits=DEFAULT_LIMITS))
        await asyncio.sleep(step / 3000)
        started.writer.close()
        await asyncio.wait_for(started.destroy(), 30)
    assert not list(tmp_path.glob("sandboxes/tmp*"))
