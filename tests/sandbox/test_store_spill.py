"""Output too long to send is kept whole in a file."""

from hiclaw.sandbox.bubblewrap import Bubblewrap
from hiclaw.sandbox.sandboxes import Sandboxes


async def test_long_output_is_spilled_where_that_is_possible(tmp_path):
    sandboxes = Sandboxes(Bubblewrap(tmp_path))
    sandbox, long = await sandboxes.start(), "seq 4000; sleep 0.05; seq 50000"
    assert (await sandbox.run(long, "/tmp", {}, 60, "/tmp/out/1")).spilled
    same = await sandbox.run(f"({long}) | cmp - /tmp/out/1", "/tmp", {}, 60, "/tmp/out/2")
    assert (same.status, same.spilled) == (0, False)
    unwritable = await sandbox.run(long, "/tmp", {}, 60, "/usr/out")
    assert (unwritable.output[-6:], unwritable.spilled) == ("50000\n", False)
    await sandboxes.close()
