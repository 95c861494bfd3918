"""`hiclaw eval`, once through. The heavy suite has every job, the caps and the installation."""

from pathlib import Path

from hiclaw.cli.evaluation.jobs import BUILTIN
from tests.support.evaluation import (
    cast,
    delegating,
    delivering,
    environment,
    failed_checks,
    result_of,
)
from tests.support.server import PROVIDER_KEY


def test_a_job_is_run_judged_and_kept_and_nothing_else_stays(model, tmp_path):
    work = f"ls {BUILTIN}/squares; seq 29 | while read n; do echo $((n*n)); done > squares.txt"
    work += "; touch $(seq -f a%g 100)"  # so that a listing of tasks leaves squares.txt out
    cast(model, manager=delegating(), ada=delivering(command=work))
    env = environment(tmp_path, model, PIP_NO_INDEX="0", PIP_INDEX_URL=f"{model.url}/simple")
    result = result_of(env, "--job", "squares", "--keep", tmp_path / "k")

    assert (result["status"], result["exit"], failed_checks(result)) == ("failed", 4, [2])
    assert result["reasons"] == ["It holds the thirty squares: 30d29 < 900"]
    assert (result["calls"], result["usd"]) == (len(model.requests), None)
    assert result["inputTokens"] == sum(asked.size // 4 for asked in model.requests)
    assert "No such file" in model.requests_of("ada")[-1].results[0]
    assert not any("thirty squares" in str(asked.body) for asked in model.requests)

    kept = {path.name: path.read_bytes() for path in Path(result["transcripts"]).iterdir()}
    assert b"create_worker(" in kept["conversations.txt"]
    assert b"[Task Completed]" in kept["rooms.txt"]
    # Allowing the machine's package index is no part of the job.
    assert b"admin approved" in kept["rooms.txt"]
    assert (b"admin approved" in kept["outcome.json"], result["personNeeded"]) == (False, 0)
    assert not any(PROVIDER_KEY.encode() in content for content in kept.values())
    assert not (tmp_path / "data").exists()
    assert not list((tmp_path / "tmp").iterdir())
