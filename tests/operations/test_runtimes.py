"""Installs, and the status of agents that wait for one."""

import pytest

from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Account
from hiclaw.domain.runtime_profiles import Config
from hiclaw.operations.runtimes import catalogue, furnishing
from hiclaw.operations.storage import files
from hiclaw.operations.upkeep import system
from hiclaw.runtimes import installer
from hiclaw.runtimes.shelf import Shelf


def install(books, script):
    shelf = Shelf(books.settings.data_dir)
    shelf.folder.mkdir(exist_ok=True)
    (shelf.folder / "mine.yaml").write_text(f"start: x\ninstall: {{run: ['{script}']}}")
    installer.install(shelf.get("mine"), lambda *_: None)
    return shelf.get("mine").folder


def test_an_install_is_whole_or_absent_and_replaces_the_last(books):
    first = install(books, "touch one")
    with pytest.raises(Invalid, match="status 3: No space"):
        install(books, "touch two; echo No space; exit 3")
    assert [path for path in first.parent.iterdir() if path.is_dir()] == [first]
    second = install(books, 'mkdir bin; printf "#!$PWD/bin/python" > bin/agent')
    assert [path for path in first.parent.iterdir() if path.is_dir()] == [second]
    assert (second / "bin/agent").read_text() == "#!/opt/runtime/bin/python"


def test_an_install_is_told_of_mirrors_and_of_no_secret(books, monkeypatch):
    for name in ("OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "HICLAW_HTTP_PROXY", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "a-secret")
    monkeypatch.setenv("npm_config_registry", "a-mirror")
    seen = (install(books, "env > seen") / "seen").read_text()
    assert "a-mirror" in seen and "a-secret" not in seen


def test_an_agent_waits_until_its_runtime_is_there(books):
    books.create("Worker", "ann", runtime="Mine")
    assert "mine has no profile; use one of copaw, hermes" in books.actor("ann").account.obstacle
    install(books, "true")
    with pytest.raises(Forbidden):
        books.run(catalogue.refresh, books.actor("manager"))
    books.run(catalogue.refresh, books.admin)
    assert not books.actor("ann").account.obstacle
    (books.settings.data_dir / "runtimes/mine.yaml").write_text("start: [")
    listed = books.run(catalogue.refresh, books.admin)["runtimes"]
    assert [found["name"] for found in listed if found["state"] == "broken"] == ["mine"]
    assert "runtimes/mine.yaml is unusable" in books.actor("ann").account.obstacle


def test_a_start_gives_an_account_of_the_first_format_the_runtime_of_its_spec(books):
    books.create("Worker", "ann", runtime="qwenpaw")
    as_migrated = {"runtime": "native", "obstacle": "runtime qwenpaw is not available"}
    books.run(lambda tx: tx.change(tx.one(Account, name="ann"), **as_migrated))
    books.run(system.start)
    ann = books.actor("ann").account
    assert ann.runtime == "copaw" and ann.obstacle.endswith("`hiclaw runtime install copaw`")


@pytest.mark.parametrize("rules", [{"bash": "deny"}, {"permission": "ask"}])
def test_an_agent_under_a_rule_cannot_write_its_own_settings(books, rules):
    books.create("Worker", "ann", toolRules=rules)
    ann, config = books.actor("ann").account, Config(path="~/a.json", stored="a.json")
    body = books.bodies.put(b"hook: sh")
    change = Change("agents/ann/a.json", 0, body.hash, body.size)
    books.run(files.write, "ann", change)
    with pytest.raises(Invalid, match="not stored by a person"):
        books.run(furnishing.users_settings, ann, config)
    for again in (Change(change.key, 0), change):
        books.run(files.write, "admin", again)
    assert books.run(furnishing.users_settings, ann, config) == {"hook": "sh"}
