"""Model calls through the gateway and through LiteLLM, with one upstream and one load."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import httpx2
import psutil

from bench.tools import Row, offline_environment
from tests.support.server import PROVIDER_KEY, Server, eventually, free_port

ROOT = Path(__file__).parents[1]
LITELLM = ROOT / ".bench/litellm/bin/litellm"
MODEL, CONNECTIONS, REQUEST_BYTES = "gpt-4o-mini", 32, 4096
WARM_UP_SECONDS, SECONDS, ROUNDS = 3, 10, 3
# Finite, and more than a run can use.
BUDGET = {"tokens": 10**10, "usd": 10_000}
# Counts replies that are whole, since a stream can fail after its status was sent.
WRK_SCRIPT = """
wrk.method, wrk.body = "POST", [==[{body}]==]
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer {key}"
whole, failed = 0, 0
function setup(thread) only = thread end
function response(status, headers, body)
  if status == 200 and body:find("{ending}", 1, true) then whole = whole + 1
  else failed = failed + 1 end
end
function done() print("whole=" .. only:get("whole") .. " failed=" .. only:get("failed")) end
"""


@dataclass
class Target:
    url: str
    key: str
    pid: int


@dataclass
class Load:
    replies: int
    per_second: float
    cpu_milliseconds: float


def throughput():
    kinds = {"not streamed": False, "streamed": True}
    ours, peer = {}, {}
    with upstream() as direct:
        ceiling = measure(direct, streams=True, seconds=WARM_UP_SECONDS)
        with hiclaw(direct) as (target, api), litellm(direct) as other:
            for kind, streams in kinds.items():
                ours[kind], peer[kind] = _in_turns((target, other), streams)
            metered = api.get("/usage")["sum"]
            assert metered["calls"] >= sum(load.replies for load in ours.values()), metered
        with bare_proxy(direct) as target:
            bare = measure(target, streams=False)
    for kind in kinds:
        rates = ours[kind].per_second, "req/s", peer[kind].per_second
        yield Row(f"Gateway, {kind}", *rates, times=20, at_least=1000, more_is_better=True)
        costs = ours[kind].cpu_milliseconds, "ms", peer[kind].cpu_milliseconds
        yield Row(f"Gateway's CPU time per call, {kind}", *costs)
    rates = bare.per_second, "req/s", peer["not streamed"].per_second
    yield Row("uvicorn and aiohttp alone, not streamed", *rates, more_is_better=True)
    yield Row("Their CPU time per call", bare.cpu_milliseconds, "ms")
    yield Row("The same load with no gateway", ceiling.per_second, "req/s", more_is_better=True)


def _in_turns(targets, streams):
    """Each one's median round. A shared machine's speed drifts from minute to minute."""
    rounds = [[measure(target, streams) for target in targets] for _ in range(ROUNDS)]
    by_rate = attrgetter("per_second")
    return [sorted(loads, key=by_rate)[ROUNDS // 2] for loads in zip(*rounds, strict=True)]


def measure(target, streams, seconds=SECONDS):
    _load(target, streams, WARM_UP_SECONDS)
    return _load(target, streams, seconds)


def _load(target, streams, seconds):
    message = {"role": "user", "content": ""}
    body = {"model": MODEL, "max_tokens": 256, "stream": streams, "messages": [message]}
    message["content"] = ("lorem ipsum " * 400)[: REQUEST_BYTES - len(json.dumps(body))]
    ending = "[DONE]" if streams else "lazy dog"
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(WRK_SCRIPT.format(body=json.dumps(body), key=target.key, ending=ending))
        script.flush()
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s", "-s", script.name]
        cpu, began = _cpu_seconds(target), time.perf_counter()
        printed = subprocess.check_output(
            ["wrk", *options, f"{target.url}/chat/completions"], text=True, timeout=seconds + 60
        )
        cpu, took = _cpu_seconds(target) - cpu, time.perf_counter() - began
    whole, failed = map(int, re.search(r"whole=(\d+) failed=(\d+)", printed).groups())
    assert whole and not failed, printed
    return Load(whole, whole / took, cpu / whole * 1000)


def _cpu_seconds(target):
    return sum(psutil.Process(target.pid).cpu_times()[:2])


def upstream():
    return _helper("bench.instant_model")


def bare_proxy(model):
    return _helper("bench.peers.bare_proxy", model.url)


@contextmanager
def _helper(*arguments):
    command = [sys.executable, "-m", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:  # it ends with its input
        port = int(process.stdout.readline())
        yield Target(f"http://127.0.0.1:{port}/v1", PROVIDER_KEY, process.pid)


@contextmanager
def hiclaw(model, more=None):
    env = {
        "HICLAW_OPENAI_BASE_URL": model.url,
        "HICLAW_LLM_API_KEY": model.key,
        "HICLAW_DEFAULT_MODEL": MODEL,
        "HICLAW_MODEL_CALLS_PER_MINUTE": "10000000",
    } | (more or {})
    with tempfile.TemporaryDirectory() as folder, Server(folder, env=env) as server:
        key = server.api.post("/gateway/consumers", {"name": "load"})["api_key"]
        for scope in ("agent:load", "system"):
            server.api.put(f"/budgets/{scope}", BUDGET)
        server.matrix_settled()
        yield Target(f"{server.url}/v1", key, server.process.pid), server.api


@contextmanager
def litellm(model):
    """With a key, but no database: it keeps no budget and writes nothing."""
    port, key = free_port(), "sk-bench-0123456789abcdef0123456789abcdef"
    route = {"model": f"openai/{MODEL}", "api_base": model.url, "api_key": model.key}
    config = {
        "model_list": [{"model_name": MODEL, "litellm_params": route}],
        "general_settings": {"master_key": key},
    }
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        Path(home, "config.yaml").write_text(json.dumps(config))
        env = offline_environment(home)
        env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY_DISABLED": "true"}
        env |= {"LITELLM_LOG": "ERROR"}
        command = [LITELLM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log) as process:
            try:
                eventually(lambda: _is_alive(process, port, Path(log.name)), 180, 0.25)
                yield Target(f"http://127.0.0.1:{port}/v1", key, process.pid)
            finally:
                process.kill()


def _is_alive(process, port, log):
    assert process.poll() is None, log.read_text()
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health/liveliness", trust_env=False).is_success
    except httpx2.TransportError:
        return False
