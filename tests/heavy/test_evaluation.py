"""`hiclaw eval`: its provider, its caps, its person and its end."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from hiclaw.demo.scripted_model import Answer, call, together
from hiclaw.sandbox import bubblewrap
from hiclaw.sandbox.sandboxes import Sandboxes
from tests.support import solutions
from tests.support.evaluation import (
    HICLAW_EVAL,
    cast,
    delegating,
    delivering,
    environment,
    failed_checks,
    result_of,
    run_eval,
)
from tests.support.server import PROVIDER_KEY, Gate, Server, eventually, in_turn

SQUARES = ("--job", "squares")


def own_job(tmp_path, **fields):
    (tmp_path / "job").mkdir(exist_ok=True)
    (tmp_path / "job" / "job.yaml").write_text(json.dumps({"request": "Do it."} | fields))
    return tmp_path / "job"


def hanging(gate):
    async def script(asked):
        await gate.wait()

    return script


def test_it_borrows_an_installations_provider_and_price_and_leaves_it_as_it_was(model, tmp_path):
    def contents():
        files = (path for path in (tmp_path / "data").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    with Server(tmp_path, model) as theirs:
        price = {"input": 10, "output": 10}
        theirs.api.put("/models/prices", {"provider": "default", "model": "*", "price": price})
        cast(model, **solutions.squares(30))
        result = result_of(environment(tmp_path), *SQUARES, "--model", "default/other")
        assert (result["status"], result["model"]) == ("passed", "default/other")
        assert {asked.body["model"] for asked in model.requests} == {"other"}
        assert result["usd"] == pytest.approx(result["tokens"] / 100_000)
        assert (theirs.api.get("/tasks")["total"], theirs.api.get("/usage")["total"]) == (0, 0)

    before = contents()
    cast(model, **solutions.squares(30))
    result = result_of(environment(tmp_path), *SQUARES, "--max-usd", "0.01")
    assert (result["status"], model.requests) == ("failed", [])
    assert "--max-usd" in result["reasons"][0]
    assert contents() == before

    # The stored key is for the stored address alone.
    elsewhere = model.url.replace("127.0.0.1", "localhost")
    ran = run_eval(environment(tmp_path, HICLAW_OPENAI_BASE_URL=elsewhere))
    assert (ran.returncode, model.requests) == (3, [])
    assert "answered 401" in ran.stdout and ran.stderr.count("started") == 1
    assert "Runs left out: 8." in ran.stderr
    assert PROVIDER_KEY not in ran.stdout + ran.stderr


def test_without_a_provider_it_says_how_to_set_one(tmp_path):
    ran = run_eval(environment(tmp_path), *SQUARES)
    assert ran.returncode == 1 and "No model is set. Run `hiclaw setup`" in ran.stderr


def test_a_worker_that_never_stops_is_held_to_the_cap(model, tmp_path):
    cast(model, manager=delegating(), ada=lambda asked: call("bash", command=f"echo {asked.step}"))
    result = result_of(environment(tmp_path, model), *SQUARES, "--max-tokens", 30_000)
    assert result["status"] == "failed" and "cap of 30,000 tokens" in result["reasons"][0]
    assert 15_000 < result["tokens"] <= 30_000


def test_a_model_that_hangs_is_held_to_the_time(model, tmp_path):
    cast(model, manager=hanging(Gate()))
    result = result_of(environment(tmp_path, model), *SQUARES, "--timeout", "8s")
    assert result["reasons"] == ["It was not over after 8 s. --timeout allows more."]
    assert result["calls"] == 1 and result["inputTokens"] >= model.requests[0].size // 4


def test_a_providers_refusal_in_a_task_is_no_verdict(model, tmp_path):
    cast(model, manager=delegating(), ada=in_turn(Answer("No credit left", status=402)))
    result = result_of(environment(tmp_path, model), *SQUARES)
    assert (result["status"], result["exit"]) == ("error", 3)
    assert "No credit left" in result["reasons"][0]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_it_is_stopped_no_server_or_key_stays(model, tmp_path, how):
    gate = Gate()
    cast(model, manager=hanging(gate))
    command = [*HICLAW_EVAL, *SQUARES, "--keep", tmp_path / "kept"]
    env, printed = environment(tmp_path, model), tmp_path / "printed"
    with printed.open("w") as out, subprocess.Popen(command, env=env, stdout=out) as process:
        try:
            eventually(lambda: gate.reached, 120)
            started = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(how)
    assert started and process.returncode
    eventually(lambda: not any(map(is_alive, started)), 60)
    assert not list((tmp_path / "tmp").glob("*/data"))
    if how != signal.SIGKILL:
        (rooms,) = (tmp_path / "kept").glob("*/*/rooms.txt")
        result = json.loads(rooms.with_name("result.json").read_text())
        assert (result["calls"], result["reasons"]) == (1, ["It was interrupted."])
        assert printed.read_text().splitlines()[1].split()[:3] == ["squares", "0/1", "1"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_server_that_ends_is_no_verdict(model, tmp_path, how):
    gate = Gate()
    cast(model, manager=hanging(gate))
    command = [*HICLAW_EVAL, *SQUARES, "-o", "json", "--keep", tmp_path / "kept"]
    env = environment(tmp_path, model)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: gate.reached, 120)
            (server,) = psutil.Process(process.pid).children()
            server.send_signal(how)
            (result,) = json.loads(process.communicate(timeout=120)[0])["results"]
        finally:
            process.kill()
    assert (result["status"], process.returncode) == ("error", 3)
    assert how == signal.SIGINT or result["calls"] == 1


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_person_answers_reviews_and_attaches_and_checks_stay_apart(model, tmp_path):
    def manager(asked):
        if not asked.step:
            return "Which colour?"
        if "Green." in asked.heard and not asked.results:
            work = {"to": "ada", "title": "Paint", "spec": "Green.", "reviewer": "admin"}
            return together(call("create_worker", name="ada"), call("delegate", **work))
        return "Thanks for extra.txt." if "extra.txt" in asked.heard else "NO_REPLY"

    def worker(asked):
        if not asked.step:
            return call("ask", question="What size?")
        files = {"out/a.txt": asked.heard, "b.pdf": "%PDF-1.4 red"}
        return delivering(files, summary="Painted.")(asked)

    secret = tmp_path / "on-the-host"
    secret.touch()
    folder = own_job(
        tmp_path,
        person={"answers": [{"about": "size", "say": "Large."}, {"about": "col", "say": "Green."}]},
        then=[{"say": "For your files.", "attach": "extra.txt"}],
        checks=[
            {"name": "answered", "file": "*.txt", "has": ["large"]},
            {"name": "spoils", "run": f"test ! -e {secret} && rm -r out"},
            {"name": "fresh", "run": "cat out/a.txt", "has": ["Large"]},
            {"name": "final", "text": "final", "has": ["Painted", "Thanks"], "lacks": ["colour"]},
            {"name": "forbids", "text": "chat", "lacks": ["colour"]},
            {"name": "any line", "run": "false\ntrue"},
            {"name": "unreadable", "file": "b.pdf", "lacks": ["red"]},
        ],
    )
    (folder / "extra.txt").write_text("More.")
    cast(model, manager=manager, ada=worker)
    result = result_of(environment(tmp_path, model), folder)
    assert failed_checks(result) == [5, 6, 7], result["reasons"]
    assert result["needed"] == {"approvals": 0, "plans": 0, "questions": 2, "reviews": 1}


def test_runs_start_afresh_and_the_table_says_why_they_failed(model, tmp_path):
    cast(model, manager=in_turn("I would rather not."))
    ran = run_eval(environment(tmp_path, model), *SQUARES, "--runs", 2)
    assert [asked.step for asked in model.requests] == [0, 0]
    assert ran.stdout.splitlines()[1].split()[:3] == ["squares", "0/2", "1"]
    assert ran.stdout.count("No task was finished. The last words were: I would rather not.") == 2


async def test_built_in_jobs_among_the_hosts_programs_are_hidden(tmp_path, monkeypatch):
    installed = Path("/usr/share/git-core")  # stands for a system-wide install
    assert bubblewrap.shows(installed) and list(installed.iterdir())
    monkeypatch.setattr(bubblewrap, "_JOBS", installed)
    sandboxes = Sandboxes(bubblewrap.Bubblewrap(tmp_path))
    try:
        async with sandboxes.temporary() as sandbox:
            ran = await sandbox.run(f"ls -A {installed}", "/", {}, 30)
    finally:
        await sandboxes.close()
    assert (ran.status, ran.output, bubblewrap.shows(installed)) == (0, "", False)
