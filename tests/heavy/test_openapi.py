"""Schemathesis reaches every route and finds no server error. Its only network is loopback."""

import subprocess
import sys
from collections import defaultdict

import pytest

from tests.heavy.openapi import fuzz


@pytest.mark.timeout(1800)
def test_no_request_gets_a_server_error(tmp_path):
    fuzz.install()
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"']
    fuzzing = [sys.executable, "-m", fuzz.__name__, tmp_path]
    ran = subprocess.run([*isolated, "-", *fuzzing], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-20_000:] + ran.stderr[-20_000:]
    answers = defaultdict(list)
    for line in (tmp_path / "statuses").read_text().splitlines():
        route, _, status = line.rpartition(" ")
        answers[route].append(status)
    missed = {route: got for route, got in answers.items() if 2 * got.count("404") > len(got)}
    assert len(answers) > 150 and not missed, f"Give these real ids in furniture.py: {[*missed]}"
