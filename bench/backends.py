"""Podman and a remote machine: `scripts/test containers bench/backends.py -s`."""

from bench.sandboxes import figures
from tests.containers import conftest, test_conformance

engine = conftest.engine


class Timed:
    async def test_measure(self, sandboxes, tmp_path):
        print()
        async for what, figure, unit in figures(sandboxes, tmp_path):
            print(f"{type(self).__name__.removeprefix('Test')}, {what}: {figure:.1f} {unit}")


class TestPodman(Timed):
    sandboxes = test_conformance.TestContainers.sandboxes


class TestRemoteMachine(Timed):
    sandboxes = test_conformance.TestRemoteMachine.sandboxes
