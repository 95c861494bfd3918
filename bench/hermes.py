"""The peer: Hermes in its quickest mode, against the same scripted model."""

import json
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bench.tools import offline_environment
from hiclaw.demo.scripted_model import MODEL, call
from tests.support.server import PROVIDER_KEY

PROGRAM = Path(__file__).parents[1] / ".bench/hermes/bin/hermes"


def script(command):
    def answer(asked):
        if "terminal" in asked.tools and not asked.results:
            return call("terminal", command=command)
        return f"It printed: {asked.results}"

    return answer


@contextmanager
def new_agent(model):
    """A Hermes process with a new home, as each of its Workers has."""
    with tempfile.TemporaryDirectory() as home:
        provider = {"provider": "custom", "base_url": model.url, "api_key": PROVIDER_KEY}
        config = {
            "model": provider | {"default": MODEL, "context_length": 128_000},
            "model_catalog": {"enabled": False},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        Path(home, ".hermes").mkdir()
        Path(home, ".hermes/config.yaml").write_text(json.dumps(config))
        env = offline_environment(home)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([PROGRAM, "-z", "run it"], env=env, cwd=home, **streams) as process:
            try:
                yield process
            finally:
                with suppress(psutil.Error):
                    for child in psutil.Process(process.pid).children(recursive=True):
                        child.kill()
                process.kill()
