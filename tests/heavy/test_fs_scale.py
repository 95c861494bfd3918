"""A watched folder of 10,000 files, through a server's crash. `-s` shows the times."""

import statistics
import time

from hiclaw.operations.storage import files
from tests.e2e.test_fs import Pair
from tests.support.books import Books
from tests.support.server import Server, eventually

PREFIX = "shared/many"


def test_a_large_folder_is_followed_through_a_crash(tmp_path):
    server = Server(tmp_path)
    pair = Pair(server, tmp_path / "here", PREFIX)
    paths = [f"{number // 100}/{number}.md" for number in range(10_000)]
    server.data.mkdir()
    with Books(server.data) as books:
        books.run(lambda tx: [files.write_text(tx, "admin", f"{PREFIX}/{p}", "x") for p in paths])
    for path in paths:
        (pair.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (pair.folder / path).write_text("x")

    def timed(change, arrived):
        start = time.perf_counter()
        change()
        eventually(arrived, interval=0.005)
        return time.perf_counter() - start

    def round_trip(text):
        up, down = pair.folder / paths[0], pair.folder / paths[1]
        return (
            timed(lambda: up.write_text(text), lambda: server.api.file(f"{PREFIX}/0/0.md") == text),
            timed(lambda: pair.put(**{paths[1]: text}), lambda: down.read_text() == text),
        )

    with server, pair.watching() as (process, log):
        times = zip(*(round_trip(f"edit {number}") for number in range(15)), strict=True)
        print("median ms, up and down:", [round(statistics.median(t) * 1000) for t in times])

        pair.delete(paths[2])
        server.kill()
        (pair.folder / paths[3]).rename(pair.folder / "renamed.md")
        eventually(lambda: "No answer" in log.read_text())
        server.start()
        eventually(lambda: server.api.http.get(f"/files/{PREFIX}/renamed.md").is_success, 60)
        stored = {file["key"] for file in server.api.get("/files", prefix=PREFIX)["files"]}
        assert stored == {f"{PREFIX}/{p}" for p in (*paths[:2], *paths[4:], "renamed.md")}
        eventually(lambda: not (pair.folder / paths[2]).exists())
        assert process.poll() is None and "conflict" not in log.read_text()
