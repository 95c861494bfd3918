"""A release with other built-in text never costs anyone what they wrote."""

import pytest

from hiclaw.agents import prompts
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import prompt_files, reconcile
from hiclaw.operations.storage import files

RULES = prompt_files.builtin("worker-agents.md").encode()


def read(books, name):
    return books.bodies.read(books.run(files.latest, f"agents/w/{name}").hash)


def write(books, name, content):
    body = books.bodies.put(content)
    books.run(files.write, "admin", Change(f"agents/w/{name}", 0, body.hash, body.size))


@pytest.fixture
def upgrade(books, monkeypatch):
    def to(release):
        monkeypatch.setattr(prompt_files, "builtin", lambda name: f"Release {release}.\n")
        books.run(reconcile.everything)

    books.create("Worker", "w")
    return to


def test_unedited_text_follows_each_release(books, upgrade):
    for release in (2, 3):
        upgrade(release)
        for name in ("SOUL.md", "AGENTS.md"):
            shown = prompt_files.without_markers(read(books, name).decode())
            assert shown == f"Release {release}."


def test_text_around_the_built_in_block_keeps_its_place_and_its_bytes(books, upgrade):
    before, after = b"\xef\xbb\xbfFirst.\r\n", "我的规则".encode("gbk")
    seeded = read(books, "AGENTS.md")
    write(books, "AGENTS.md", before + seeded + after)
    upgrade(2)
    assert read(books, "AGENTS.md") == before + seeded.replace(RULES, b"Release 2.\n") + after


@pytest.mark.parametrize(
    "edit",
    [
        lambda seeded: seeded.replace(b"You ", b"Thou "),
        lambda seeded: b"Only mine.",
        lambda seeded: b"",
    ],
)
def test_edited_files_stay_through_every_release(books, upgrade, edit):
    mine = {name: edit(read(books, name)) for name in ("SOUL.md", "AGENTS.md")}
    mine |= {"IDENTITY.md": b"Wu", "MEMORY.md": b"- A fact", "skills/own/SKILL.md": b"Mine"}
    for name, content in mine.items():
        write(books, name, content)
    for release in (2, 3):
        upgrade(release)
        assert {name: read(books, name) for name in mine} == mine


def test_the_soul_has_the_last_word_and_notes_stay_out_of_the_prompt(books):
    books.create("Worker", "w", soul="Calm.", identity="Wu", agents="Test first.")
    write(books, "MEMORY.md", b"A noted fact")
    talk = Conversation("c", "w", "task", "worker-w", "admin")
    prompt = books.run(prompts.system_prompt, books.run(Tx.one, Account, name="w"), talk)
    assert prompt.endswith("it wins.\n\nCalm.")
    assert prompt.index("Wu") < prompt.index("Test first.")
    assert "A noted fact" not in prompt
