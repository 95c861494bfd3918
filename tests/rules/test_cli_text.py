"""How the command line words sizes and states, and reads YAML."""

import pytest

from hiclaw.cli import output, views, yaml_files
from hiclaw.cli.failures import Failure


def test_a_size_has_a_unit():
    counts = (0, 1023, 1024, 1536 << 10, 20 << 30, 1 << 51)
    assert ", ".join(map(output.size, counts)) == "0 B, 1023 B, 1 KiB, 1.5 MiB, 20 GiB, 2048 TiB"


@pytest.mark.parametrize(
    ("waits", "shown"), [("a free slot", ""), ("its project", " (waits for its project)")]
)
def test_a_queued_task_names_only_a_real_obstacle(waits, shown):
    task = {"id": "task-1", "state": "queued", "verified": None, "waitsFor": waits}
    assert views.task_state(task) == f"task-1 queued{shown}"


def test_a_key_given_twice_is_refused_but_may_override_a_merged_one():
    with pytest.raises(Failure, match=r"plan:3: .*'checks' is given twice"):
        yaml_files.mapping("plan", "tasks:\n- checks: [a]\n  checks: [b]")
    merged = "a: &a {to: ada}\nb: [&b {<<: *a, to: bob}]\nc: {<<: *b}"
    assert yaml_files.mapping("plan", merged)["b"] == [{"to": "bob"}]
