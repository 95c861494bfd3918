"""What every backend must do. Subclass `Conformance` beside a `sandboxes` fixture.

Each runaway here has an end of its own, so a limit that fails to hold fails the test and no more.
"""

import asyncio
import hashlib
import os
import random
import socket

import pytest

from hiclaw.domain.blueprints import Blueprint, Layer, Limits
from hiclaw.sandbox.stream import SandboxLost

MIB = 1 << 20
# The disk is shared with other tests, and what they free can hide a single write.
CHURN = "for i in {1..200}; do head -c 1M /dev/zero >/tmp/c; sleep 0.1; rm /tmp/c; done"


async def said(sandbox, command, seconds=60):
    ran = await sandbox.run(command, "/root/work", {}, seconds)
    assert ran.status == 0, ran
    return ran.output


async def fails(sandbox, command):
    return (await sandbox.run(command, "/root/work", {}, 60)).status != 0


class Conformance:
    @pytest.fixture
    def source(self, tmp_path):
        folder = tmp_path / "a layer"
        (folder / "deep/er").mkdir(parents=True)
        (folder / "deep/er/文件 1").write_text("one")
        (folder / "-tool").write_text("#!/bin/sh\necho ran\n")
        (folder / "-tool").chmod(0o755)
        (folder / "link").symlink_to("deep/er")
        return folder

    async def test_commands_and_files(self, sandboxes):
        sandbox = await sandboxes.start()
        ran = await sandbox.run("echo $A $HOME $PWD; echo e >&2; exit 3", "/root/w", {"A": "ä"}, 60)
        assert (ran.output, ran.status) == ("ä /root /root/w\ne\n", 3)
        content = random.Random(1).randbytes(3 * MIB)
        await sandbox.write("/root/work/big", content)
        assert hashlib.sha256(content).hexdigest() in await said(sandbox, "sha256sum big")
        assert await sandbox.read("/root/work/big", 4 * MIB) == content
        assert (await sandbox.run("sleep 60", "/", {}, 0.1)).timed_out

    async def test_there_is_no_network_capability_or_trace_of_the_server(self, sandboxes, tmp_path):
        (tmp_path / "secret").write_text("x")
        sandbox, other = await sandboxes.start(), await sandboxes.start()
        await said(other, "touch /tmp/theirs /root/theirs /dev/shm/theirs")
        status = await said(sandbox, "cat /proc/self/status")
        for line in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
            assert line in status
        assert len((await said(sandbox, "cat /proc/net/route")).splitlines()) <= 1
        with socket.create_server(("127.0.0.1", 0)) as ours:
            assert await fails(sandbox, f"echo >/dev/tcp/127.0.0.1/{ours.getsockname()[1]}")
        assert await said(sandbox, "find /run /var/run /tmp /root -type s 2>&-; true") == ""
        assert await said(sandbox, "ls /tmp/theirs /root/theirs /dev/shm/theirs 2>&-; true") == ""
        assert await fails(sandbox, f"cat {tmp_path}/secret")
        assert await fails(sandbox, "touch /usr/bin/planted")
        assert "PYTEST_CURRENT_TEST" in os.environ
        assert "PYTEST" not in await said(sandbox, "cat /proc/[0-9]*/environ 2>&-; true")

    async def test_connections_ride_the_stream_both_ways(self, sandboxes):
        async def greet(link):
            with link:
                link.sendall(b"from the server\n")

        sandbox = await sandboxes.start()
        await sandbox.connections.serve(9000, greet)
        assert await said(sandbox, "head -1 </dev/tcp/127.0.0.1/9000") == "from the server\n"
        link = await sandbox.connections.spawn("exec cat", "/", {}, "/dev/null")
        reader, writer = await asyncio.open_connection(sock=link)
        writer.write(b"x" * MIB)
        assert await reader.readexactly(MIB) == b"x" * MIB
        writer.close()

    async def test_layers_are_seen_and_their_source_never_changes(self, sandboxes, source):
        layers = (Layer(str(source), "/opt/kit"), Layer(str(source), "/root/work/tree", True))
        sandbox = await sandboxes.start(Blueprint(layers=layers))
        for folder in ("/opt/kit", "/root/work/tree"):
            assert await said(sandbox, f"cat {folder}/link/文*; {folder}/-tool") == "oneran\n"
        assert await fails(sandbox, "echo x > /opt/kit/-tool")
        assert await fails(sandbox, "touch /opt/kit/deep/new")
        await said(sandbox, "touch beside; cd tree; echo two > link/文*; rm ./-tool; mkdir new")
        assert await said(sandbox, "ls tree; cat tree/link/*") == "deep\nlink\nnew\ntwo\n"
        assert sorted(os.listdir(source)) == ["-tool", "deep", "link"]  # noqa: PTH208
        assert (source / "deep/er/文件 1").read_text() == "one"

    async def test_a_missing_layer_is_named(self, sandboxes, tmp_path):
        with pytest.raises(SandboxLost, match="absent"):
            await sandboxes.start(Blueprint(layers=(Layer(str(tmp_path / "absent"), "/opt/a"),)))

    async def test_memory_is_bounded_over_all_processes(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(memory=64 * MIB)))
        hold = "python3 -c 'import time; x = b\"x\" * (40 << 20); time.sleep({})'"
        assert await said(sandbox, hold.format(0.3)) == ""
        # Node and Chromium reserve far more than they use.
        await said(sandbox, "python3 -c 'import mmap; mmap.mmap(-1, 64 << 30, 2, prot=0)'")
        both = f"{hold.format(20)} & {hold.format(20)} & wait -n; s=$?; kill %1 %2; exit $s"
        ran = await sandbox.run(both, "/", {}, 60)
        assert ran.status == 137
        assert "python3 was killed: the sandbox went over its 64 MiB of memory" in ran.output
        assert await said(sandbox, "echo well") == "well\n"

    async def test_a_sudden_allocation_is_explained_too(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(memory=32 * MIB)))
        grab = "python3 -c 'import time; x = b\"x\" * (200 << 20); time.sleep(20)'"
        ran = await sandbox.run(grab, "/", {}, 60)
        assert ran.status in (-9, 137)
        assert "over its 32 MiB of memory" in ran.output

    async def test_files_in_memory_count_as_memory(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(memory=32 * MIB)))
        fill = 'f = os.memfd_create("f"); [os.write(f, bytes(1 << 20)) for _ in range(64)]'
        ran = await sandbox.run(f"python3 -c 'import os, time; {fill}; time.sleep(9)'", "/", {}, 60)
        assert "python3 was killed: the sandbox went over its 32 MiB of memory" in ran.output

    async def test_a_command_that_ends_every_python_spares_the_guest(self, sandboxes):
        sandbox = await sandboxes.start()
        assert await said(sandbox, "kill $PPID; kill -9 $PPID; sleep 0.1; echo well") == "well\n"

    async def test_processes_are_bounded_and_bystanders_live(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(processes=16)))
        await said(sandbox, "sleep 60 >&- 2>&- & echo $! > bystander")
        ran = await sandbox.run("for i in {1..40}; do sleep 20 & done; wait", "/", {}, 60)
        assert ran.status == -9
        assert "limit of 16 processes" in ran.output
        await said(sandbox, "kill -0 $(cat bystander)")

    async def test_what_befell_a_spawned_program_can_be_asked(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(processes=8)))
        many = "for i in {1..12}; do sleep 20 & done; wait"
        link = await sandbox.connections.spawn(many, "/", {}, "/dev/null")
        reader, writer = await asyncio.open_connection(sock=link)
        await reader.read()
        writer.close()
        assert "limit of 8 processes" in (await sandbox.notes())[0]

    async def test_a_program_that_wakes_from_a_long_wait_is_bounded_too(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(processes=8)))
        ran = await sandbox.run(
            "sleep 0.6; for i in {1..12}; do sleep 20 & done; wait", "/", {}, 60
        )
        assert "limit of 8 processes" in ran.output

    async def test_orphans_do_not_pile_up(self, sandboxes):
        sandbox = await sandboxes.start()
        for moment in range(30):  # an orphan may end while any of the guest's threads is busy
            await said(sandbox, f"(sleep 0.00{moment % 10} & echo $! > orphan)")
            await said(sandbox, "while [ -e /proc/$(cat orphan) ]; do sleep 0.01; done", 20)

    @pytest.mark.parametrize("opening", ["", "exec 3>>gone; rm gone; "], ids=["files", "deleted"])
    async def test_disk_is_bounded_and_can_be_freed(self, sandboxes, opening):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(disk=8 * MIB)))
        target = "&3" if opening else "f$i"
        fill = f"for i in {{1..12}}; do head -c 1M /dev/urandom >{target}; done; {CHURN}"
        ran = await sandbox.run(opening + fill, "/root/work", {}, 60)
        assert ran.status == -9
        assert "over its 8 MiB of disk" in ran.output
        assert await said(sandbox, "rm -f f*; head -c 2M /dev/zero > small; sleep 0.3") == ""

    @pytest.mark.parametrize(
        "fill",
        [
            "touch {1..2600}",
            "mkdir -m 300 shut; head -c 12M /dev/urandom > shut/f",
            "n=$(printf %0200d 0); for i in {1..30}; do mkdir $n; cd $n; done; "
            "head -c 12M /dev/urandom > f",
        ],
        ids=["empty files", "unreadable folder", "long path"],
    )
    async def test_no_kind_of_file_escapes_the_disk_limit(self, sandboxes, fill):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(disk=8 * MIB)))
        ran = await sandbox.run(f"{fill}; {CHURN}", "/root/work", {}, 60)
        assert "over its 8 MiB of disk" in ran.output
        assert await said(sandbox, "[ ! -e shut ] || [ $(stat -c %a shut) = 300 ]") == ""

    async def test_output_is_bounded(self, sandboxes):
        sandbox = await sandboxes.start(Blueprint(limits=Limits(output=2 * MIB)))
        ran = await sandbox.run("yes | head -c 100M; sleep 20", "/", {}, 60)
        assert (ran.status, len(ran.output) < 25_000) == (-9, True)
        assert ran.output.endswith("[Killed: it printed more than 2 MiB.]")

    async def test_ending_a_sandbox_ends_what_it_runs(self, sandboxes):
        sandbox = await sandboxes.start()
        running = asyncio.create_task(sandbox.run("sleep 60", "/", {}, 60))
        await said(sandbox, "true")
        await sandboxes.end(sandbox)
        with pytest.raises(SandboxLost):
            await running
        assert sandboxes.count == 0
