"""`hiclaw fs` against the real server."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from hiclaw.cli import output
from hiclaw.demo.scripted_model import call
from tests.support.server import HICLAW, Api, clean_environment, eventually, in_turn


class Pair:
    """A folder of the store, and a local one that follows it."""

    def __init__(self, server, folder, prefix):
        self.server, self.folder, self.prefix = server, folder, prefix
        self.command = ["fs", "sync", str(folder), "--prefix", prefix]

    def put(self, **contents):
        for name, content in contents.items():
            self.server.api.put(f"/files/{self.prefix}/{name}", content=content.encode())

    def delete(self, name):
        self.server.api.delete(f"/files/{self.prefix}/{name}")

    def sync(self, *flags, check=True):
        return self.server.cli(*self.command, *flags, check=check)

    def stored(self):
        found = self.server.api.get("/files", prefix=f"{self.prefix}/")["files"]
        bodies = {file["key"]: self.server.api.http.get(f"/files/{file['key']}") for file in found}
        return {key.removeprefix(f"{self.prefix}/"): body.text for key, body in bodies.items()}

    def local(self):
        return {
            str(path.relative_to(self.folder)): path.read_bytes().decode()
            for path in self.folder.rglob("*")
            if ".hiclaw-sync" not in path.parts and path.is_file()
        }

    @contextmanager
    def watching(self):
        log = self.folder.with_name("watch.log")
        env = clean_environment() | {"HICLAW_DATA_DIR": str(self.server.data)}
        with log.open("w") as out:
            process = subprocess.Popen(
                [HICLAW, *self.command, "--watch"], env=env, stdout=out, stderr=out
            )
        try:
            eventually(lambda: "Watching" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process, log
        finally:
            process.kill()
            process.wait()


@pytest.fixture
def pair(server, tmp_path):
    return Pair(server, tmp_path / "here", f"shared/{tmp_path.name}")


def test_the_plain_commands(server, api, tmp_path):
    script, large = tmp_path / "src/运行 #1?.sh", os.urandom(3 << 20)
    (tmp_path / "src/deep").mkdir(parents=True)
    script.write_text("one")
    script.chmod(0o755)
    (tmp_path / "src/deep/large.bin").write_bytes(large)
    (tmp_path / "src/link").symlink_to(script)
    assert "is a link" in server.cli("fs", "put", tmp_path / "src", "shared/plain").stderr
    key = f"shared/plain/{script.name}"
    assert "version 2" in server.cli("fs", "put", "-", key, input="two").stdout
    listed = server.cli("fs", "ls", "shared/plain").stdout
    assert "deep/\n" in listed and f"{script.name}*" in listed
    assert server.cli("fs", "cat", key, "--version", 1).stdout == "one"
    server.cli("fs", "get", "shared/plain", tmp_path / "back")
    assert (tmp_path / "back/deep/large.bin").read_bytes() == large
    assert os.access(tmp_path / "back" / script.name, os.X_OK)
    assert "--force" in server.cli("fs", "get", key, script, check=False).stderr

    server.cli("fs", "lease", "shared/plain", "--reason", "tidying")
    assert "tidying" in server.cli("fs", "leases").stdout
    manager = api.post("/gateway/consumers", {"name": "manager"})["api_key"]
    source = tmp_path / "src/deep/large.bin"
    refused = server.cli("fs", "put", source, "shared/plain/", token=manager, check=False)
    assert "admin holds a lease on shared/plain until" in refused.stderr
    server.cli("fs", "release", "shared/plain")

    assert output.size(len(large) + 3) in server.cli("fs", "du", "shared/plain").stdout
    assert "-r" in server.cli("fs", "rm", "shared/plain", check=False).stderr
    server.cli("fs", "rm", "-r", "shared/plain")
    assert server.cli("fs", "history", key).stdout.splitlines()[1].endswith("deleted")


def test_deletions_and_renames_on_either_side_stay(pair):
    pair.put(a="a", b="b", c="c", d="d", e="e", **{"笔记/é.md": "x\r\n"})
    pair.sync()
    assert pair.local() == pair.stored()
    (pair.folder / "a").unlink()
    (pair.folder / "b").rename(pair.folder / "b2")
    (pair.folder / "b2").chmod(0o755)
    (pair.folder / "e").unlink()
    (pair.folder / "e").mkdir()
    (pair.folder / "e/f").write_text("e")
    pair.delete("c")
    pair.delete("d")
    pair.put(**{"d/2": "d"})
    pair.sync()
    assert (
        pair.local() == pair.stored() == {"b2": "b", "d/2": "d", "e/f": "e", "笔记/é.md": "x\r\n"}
    )
    assert pair.server.api.get("/files", prefix=f"{pair.prefix}/b2")["files"][0]["executable"]
    assert pair.sync().stdout == ""


def test_concurrent_edits_keep_both_and_say_so(pair):
    pair.put(both="0", gone="0", dropped="0")
    pair.sync()
    pair.put(both="theirs", dropped="edited")
    pair.delete("gone")
    (pair.folder / "both").write_text("mine")
    (pair.folder / "gone").write_text("still needed")
    (pair.folder / "dropped").unlink()
    said = pair.sync().stderr
    names = {content: name for name, content in pair.stored().items()}
    assert pair.local() == pair.stored() and len(names) == 4
    assert (names["theirs"], names["edited"]) == ("both", "dropped")
    for content in ("mine", "still needed"):
        assert ".conflict-" in names[content] and names[content] in said
    assert "dropped was deleted here but changed" in said


def test_an_emptied_or_unmounted_folder_deletes_nothing(pair):
    pair.put(a="a", b="b")
    pair.sync()
    shutil.rmtree(pair.folder)
    pair.sync()
    for name in pair.local():
        (pair.folder / name).unlink()
    (pair.folder / "new").write_text("new")
    assert "--delete-all" in pair.sync(check=False).stderr
    assert pair.stored() == {"a": "a", "b": "b"}
    pair.sync("--delete-all")
    assert pair.stored() == {"new": "new"}


def test_links_and_what_is_local_do_not_pass(pair, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("secret")
    pair.put(a="a", **{"out/kept": "k"})
    pair.sync()
    shutil.rmtree(pair.folder / "out")
    (pair.folder / "out").symlink_to(outside)
    (pair.folder / "link").symlink_to(outside / "secret")
    for name in (".a.swp", "a~", "#a#", "build.log"):
        (pair.folder / name).write_text("scratch")
    (pair.folder / ".hiclawignore").write_text("*.log\r\n")
    planted = {"out/new": "x", "link": "x", ".git/hooks/pre-commit": "x", ".hiclaw-sync/lock": "x"}
    pair.put(**planted)
    result = pair.sync(check=False)
    assert result.returncode == 1 and "is a link" in result.stderr
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"secret": "secret"}
    assert set(pair.stored()) == {"a", "out/kept", ".hiclawignore", *planted}
    assert not (pair.folder / ".git").exists()
    assert (pair.folder / ".hiclaw-sync/lock").read_text() == ""


def test_a_refused_plan_edit_is_shown_with_its_line_and_kept(server, api, tmp_path):
    server.hire("planner")
    tasks = [{"title": "Draft", "spec": "Do it.", "assignee": "planner"}]
    manager = Api(server.url, api.post("/gateway/consumers", {"name": "manager"})["api_key"])
    project = manager.post("/projects", {"title": "Book", "tasks": tasks})["id"]
    server.matrix_settled()  # plan.md names the room once Matrix has made it
    pair = Pair(server, tmp_path / "here", "shared/projects")
    plan = pair.folder / project / "plan.md"
    pair.sync()
    good = plan.read_text().replace("— Draft", "— First draft")
    bad = good.replace("(assigned: @planner", "(assigned: @nobody")
    plan.write_text(bad)
    line = next(n for n, text in enumerate(bad.splitlines(), 1) if "nobody" in text)
    assert f"line {line}" in pair.sync(check=False).stderr and plan.read_text() == bad
    plan.write_text(good, newline="\r\n")
    pair.sync()
    assert api.get(f"/projects/{project}")["tasks"][0]["title"] == "First draft"
    assert pair.local() == pair.stored()

    stale = plan.read_text()
    api.put(f"/files/shared/projects/{project}/plan.md", content=stale.replace("First", "Last"))
    plan.write_text(stale.replace("First", "My"))
    assert "conflict" in pair.sync().stderr
    (copy,) = plan.parent.glob("plan.conflict-*.md")
    assert "— My draft" in copy.read_text() and "— Last draft" in plan.read_text()


def test_watching(pair, api):
    pair.put(soul="0", other="0")
    with pair.watching() as (process, log):
        assert "Another" in pair.sync(check=False).stderr
        (pair.folder / "soul").rename(pair.folder / "soul~")
        (pair.folder / "soul").write_text("1")
        (pair.folder / "soul~").unlink()
        (pair.folder / "new/deep").mkdir(parents=True)
        (pair.folder / "new/deep/a").write_text("a")
        pair.put(theirs="t")
        pair.delete("other")
        expected = {"soul": "1", "new/deep/a": "a", "theirs": "t"}
        eventually(lambda: pair.stored() == expected and not (pair.folder / "other").exists())
        eventually(lambda: pair.local() == expected)
        assert all(v["hash"] for v in api.get(f"/file-history/{pair.prefix}/soul")["versions"])

        (pair.folder / "new").rename(pair.folder / "old")
        eventually(lambda: set(pair.stored()) == {"soul", "old/deep/a", "theirs"})

        manager = Api(
            pair.server.url, api.post("/gateway/consumers", {"name": "manager"})["api_key"]
        )
        manager.post("/file-leases", {"prefix": pair.prefix})
        (pair.folder / "soul").write_text("2")
        eventually(lambda: "manager holds a lease" in log.read_text())
        manager.delete(f"/file-leases/{pair.prefix}")
        eventually(lambda: pair.stored()["soul"] == "2")

        shutil.rmtree(pair.folder)
        assert process.wait(20) == 1 and "Nothing was deleted" in log.read_text()
        assert len(pair.stored()) == 3


def test_a_files_token_opens_the_files_api_alone(server, api):
    holder = Api(server.url, api.post("/credentials/sts")["security_token"])
    holder.put("/files/shared/sts/a", content=b"a")
    assert holder.file("shared/sts/a") == "a"
    for method, path in (("GET", "/workers"), ("GET", "/events"), ("POST", "/credentials/sts")):
        assert holder.refused(method, path) == (401, "This token is for the files API only.")
    assert holder.http.get(f"{server.url}/v1/models").status_code == 401


def test_a_files_token_gives_a_sandbox_no_more_than_it_has(server, api, model):
    api.put("/files/quarantine/a/b.md", content=b"kept back")
    token = api.post("/credentials/sts")["security_token"]
    url = "$HICLAW_GATEWAY_URL/api/v1/files/quarantine/a/b.md"
    fetch = call("bash", command=f"curl -s -H 'Authorization: Bearer {token}' {url}")
    server.hire("finder", in_turn(fetch, call("submit", summary="Done.")))
    api.wait_task(api.new_task("finder"), "done")
    assert "finder has no access" in model.requests_of("finder")[-1].results[0]


def test_access_entries_reach_the_sandbox(server, api, model):
    api.put("/files/shared/data/in.csv", content=b"42")
    entries = [
        {"service": "object-storage", "permissions": [can], "scope": {"prefixes": [prefix]}}
        for can, prefix in (("read", "shared/data/*"), ("write", "shared/data/${self.name}/*"))
    ]
    work = "cd ../../data && mkdir -p wide && cp in.csv wide/out.csv && echo no > other.csv"
    script = in_turn(call("bash", command=work), call("submit", summary="Done."))
    server.hire("wide", script, accessEntries=entries)
    api.wait_task(api.new_task("wide"), "done")
    assert api.file("shared/data/wide/out.csv") == "42"
    assert api.refused("GET", "/files/shared/data/other.csv")[0] == 404
    assert "Read-only" in model.requests_of("wide")[-1].results[0]


def test_what_was_removed_while_ignored_is_fetched_again(pair):
    pair.put(a="a", **{"big/b": "b", "big/c": "c"})
    pair.sync()
    (pair.folder / ".hiclawignore").write_text("big/\n")
    pair.sync()
    (pair.folder / "big/b").unlink()
    pair.delete("big/c")
    (pair.folder / ".hiclawignore").unlink()
    pair.sync()
    assert pair.local() == pair.stored() == {"a": "a", "big/b": "b"}
