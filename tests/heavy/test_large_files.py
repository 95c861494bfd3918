"""A file of 1 GiB, in bounded memory."""

from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest

from tests.support.large_files import round_trip
from tests.support.minio import Minio, as_environment
from tests.support.server import Server


@pytest.mark.timeout(900)
@pytest.mark.parametrize("store", ["folder", "bucket"])
def test_the_largest_file_costs_a_fraction_of_its_size(store, model):
    with ExitStack() as stack:
        folder, env = stack.enter_context(TemporaryDirectory()), {}
        if store == "bucket":
            env = as_environment(stack.enter_context(Minio(f"{folder}/minio")).new_bucket("large"))
        rises = round_trip(stack.enter_context(Server(folder, model, env)))
    print(f"MiB with a {store}:", {leg: round(rise) for leg, rise in rises.items()})
    assert max(rises.values()) < 200, rises
