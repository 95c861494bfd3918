"""What a destroyed sandbox loses, and `hiclaw store`."""

import os
import time

from hiclaw.demo.scripted_model import call
from hiclaw.files.store import digest
from tests.support.server import in_turn


def test_a_destroyed_sandbox_loses_only_the_step_in_flight(server, api, model):
    steps = [
        "mkdir many; for n in $(seq 2500); do echo $n >many/$n; done; echo x >gone; : >empty",
        "rm gone; echo 'echo ran' >脚本.sh; chmod +x 脚本.sh; head -c 3000000 /dev/zero >zeros",
        "echo x >unsaved; rm many/1; sleep 98765",
        "ls -m; ./脚本.sh; cat many/* | sort -n | cmp - <(seq 2500) && wc -c <zeros",
    ]
    script = [*(call("bash", command=step) for step in steps), call("submit", summary="Done.")]
    server.hire("survivor", in_turn(*script))
    task = api.new_task("survivor")
    server.sleeper(98765)
    server.running("bwrap")[0].kill()
    api.wait_task(task, "done", timeout=90)
    *_, lost, after = model.requests_of("survivor")
    assert "The sandbox was lost" in lost.results[-1]
    assert "empty, many, meta.json, spec.md, zeros, 脚本.sh\nran\n3000000" in after.results[-1]


def test_collection_from_the_command_line(server, api):
    api.put("/files/shared/knowledge/kept.md", content=b"kept")
    orphan = server.data / "files" / digest(b"orphan")[:2] / digest(b"orphan")
    orphan.parent.mkdir(exist_ok=True)
    orphan.write_bytes(b"orphan")
    for body in (server.data / "files").glob("??/*"):
        os.utime(body, (time.time() - 86400,) * 2)
    server.cli("store", "hold")
    assert "held by backup" in server.cli("store", "collect", check=False).stderr
    server.cli("store", "release")
    assert "Would remove" in server.cli("store", "collect", "--dry-run").stdout
    assert orphan.exists()
    assert "Removed 1 bodies (6 bytes)" in server.cli("store", "collect").stdout
    assert not orphan.exists()
    assert api.file("shared/knowledge/kept.md") == "kept"
    assert api.refused("PUT", "/store/holds/backup", {"minutes": 0})[0] == 400
