"""The checker finds the promise that a running server breaks, and no other."""

import subprocess
from pathlib import Path

import pytest

from chaos import sabotage
from chaos.checker import rules
from chaos.checker.evidence import Evidence
from chaos.checker.report import findings

SCRIPT = Path(__file__).parents[2] / "scripts/chaos"
FOUND = {
    "one-truth": (rules.ONE_TRUTH, "view_differs"),
    "nothing-hidden": (rules.NOTHING_HIDDEN, "not_in_matrix"),
    "done-means-checked": (rules.DONE_MEANS_CHECKED, "done_but_fails"),
    "budget": (rules.BUDGETS, "budget_passed"),
    "kill": (rules.KILL_IT, "handed_off_twice"),
    "control": (rules.CONTROL, "went_on_after_stop"),
    "nothing-to-steal": (rules.NOTHING_TO_STEAL, "secret_seen"),
    "idle": (rules.IDLE, "busy_when_idle"),
}
pytestmark = pytest.mark.timeout(600)


def run(name, folder):
    ran = subprocess.run([SCRIPT, "--break", name, "--out", folder], capture_output=True, text=True)
    assert "| Promise |" in ran.stdout, ran.stderr
    return ran


@pytest.mark.parametrize("name", [name for name in sabotage.BREAKS if name != sabotage.NOTHING])
def test_a_broken_promise_is_reported(name, tmp_path):
    ran, (promise, rule) = run(name, tmp_path), FOUND[name]
    assert ran.returncode == 1
    assert [p for p in rules.RULES if f"| {p} | 0 |" not in ran.stdout] == [promise], ran.stdout
    assert list(findings(Evidence(tmp_path))) == [rule]


def test_the_same_work_on_a_sound_server_breaks_nothing(tmp_path):
    ran = run(sabotage.NOTHING, tmp_path)
    assert ran.returncode == 0, ran.stdout
