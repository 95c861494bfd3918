import gc

import pytest
from hypothesis import settings

from tests.support.books import Books
from tests.support.matrix import MatrixUser
from tests.support.repos import Forge
from tests.support.server import Model, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Each process has imported every test's libraries, which no collection need walk again."""
    gc.freeze()


@pytest.fixture
def books(tmp_path):
    with Books(tmp_path) as books:
        yield books


@pytest.fixture(scope="module")
def model():
    model = Model()
    yield model
    model.close()


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    """One server for a module, so each of its tests hires Workers of its own."""
    with Server(tmp_path_factory.mktemp("server"), model) as server:
        yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    forge = Forge(tmp_path_factory.mktemp("forge"))
    yield forge
    forge.close()


@pytest.fixture(scope="module")
def matrix(server):
    with MatrixUser(server.url, "admin", server.password) as admin:
        yield admin
