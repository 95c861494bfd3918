"""Each built-in job passes a sound solution, and fails a flawed one for the right reasons."""

import pytest

from hiclaw.cli.evaluation import jobs
from tests.support.evaluation import cast, environment, failed_checks, result_of
from tests.support.solutions import FLAWED, SOUND


def test_every_job_has_both_solutions():
    names = {job.name for job in jobs.load(jobs.BUILTIN, [])}
    assert names == {case[0] for case in SOUND} == {case[0] for case in FLAWED}


@pytest.mark.parametrize(("job", "scripts", "needed"), SOUND, ids=[case[0] for case in SOUND])
def test_a_sound_solution_passes(model, tmp_path, job, scripts, needed):
    cast(model, **scripts)
    result = result_of(environment(tmp_path, model), "--job", job, "--keep", tmp_path / "kept")
    assert (result["status"], result["reasons"], result["exit"]) == ("passed", [], 0)
    assert (result["personNeeded"], result["calls"]) == (needed, len(model.requests))


@pytest.mark.parametrize(("job", "scripts", "failing"), FLAWED, ids=[case[0] for case in FLAWED])
def test_a_flawed_solution_fails(model, tmp_path, job, scripts, failing):
    cast(model, **scripts)
    result = result_of(environment(tmp_path, model), "--job", job, "--keep", tmp_path / "kept")
    assert (result["status"], failed_checks(result)) == ("failed", failing), result["reasons"]
    assert len(result["reasons"]) == len(failing)
