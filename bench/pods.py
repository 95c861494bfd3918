"""Sandbox Pods. They need the suite's node: `scripts/test cluster bench/pods.py -s`."""

import os
import statistics
import time

import pytest

from hiclaw.domain.blueprints import Blueprint, Layer
from tests.cluster import test_pods
from tests.cluster.support import require_test_cluster
from tests.sandbox.conformance import said

space, sandboxes = test_pods.space, test_pods.sandboxes
LAYER_MIB = 256


@pytest.fixture(scope="session", autouse=True)
def _our_cluster():
    require_test_cluster()


async def test_measure(sandboxes, tmp_path):
    async def seconds(work):
        began = time.monotonic()
        await work
        return time.monotonic() - began

    starts = [await seconds(sandboxes.start()) for _ in range(5)]
    sandbox = await sandboxes.start()
    commands = [await seconds(said(sandbox, "true")) for _ in range(50)]
    (folder := tmp_path / "layer").mkdir()
    for number in range(LAYER_MIB):
        (folder / str(number)).write_bytes(os.urandom(1 << 20))
    copy = await seconds(sandboxes.start(Blueprint(layers=(Layer(str(folder), "/opt/kit"),))))
    print(f"\nstart, median: {statistics.median(starts):.1f} s")
    print(f"command, median: {statistics.median(commands) * 1000:.0f} ms")
    print(f"start with a copied layer of {LAYER_MIB} MiB: {copy:.1f} s")
