"""docs/tutorial.md, as a newcomer types it."""

import re
import subprocess
from pathlib import Path

from tests.support.server import HICLAW, Server, clean_environment

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
STEP = re.compile(r"(?<!<!-- not run -->\n)```sh\n(.*?)```\n(?:```text\n(.*?)```)?", re.DOTALL)
NEXT = "=== next step"


def test_each_step_prints_what_the_tutorial_shows(tmp_path):
    steps = STEP.findall(PAGE.read_text())
    assert len(steps) > 5
    with Server(tmp_path, command=(HICLAW, "demo")) as server:
        env = clean_environment() | {"HICLAW_DATA_DIR": str(server.data)}
        env["PATH"] = f"{Path(HICLAW).parent}:{env['PATH']}"
        script = "exec 2>&1\n" + f"echo {NEXT}\n".join(commands for commands, _ in steps)
        printed = subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
        ).stdout
    for (commands, shown), output in zip(steps, printed.split(NEXT), strict=True):
        lines = (".*".join(map(re.escape, line.split("…"))) for line in shown.splitlines())
        in_order = r"(?:\n.*)*?\n".join(lines)
        assert shown, f"The page does not show what this prints:\n{commands}"
        assert re.search(f"(?m)^{in_order}$", output), f"{commands}\nprinted:\n{output}"
        assert output.count("error:") == shown.count("error:"), output
