"""Prompt files follow the spec without overwriting what people wrote."""

from hiclaw.operations.staff import prompt_files, reconcile, resources
from hiclaw.operations.storage import files


def read(books, name):
    return books.run(files.text_of, f"agents/w/{name}")


def write(books, name, text):
    books.run(files.write_text, "admin", f"agents/w/{name}", text)


def update(books, **spec):
    books.run(resources.update, books.admin, "Worker", "w", spec)


def test_an_edit_lasts_until_its_field_changes(books):
    books.create("Worker", "w", soul="Calm.", identity="Wu", agents="Test first.")
    assert (read(books, "SOUL.md"), read(books, "IDENTITY.md")) == ("Calm.", "Wu")
    assert prompt_files.builtin("worker-agents.md") in read(books, "AGENTS.md")
    write(books, "SOUL.md", "Edited.")
    update(books, agents="Ship first.")
    books.run(reconcile.everything)
    assert read(books, "SOUL.md") == "Edited."
    assert read(books, "AGENTS.md").endswith("-->\n\nShip first.")
    update(books, soul="Bold.")
    assert read(books, "SOUL.md") == "Bold."


def test_a_new_role_renews_only_unedited_built_in_text(books):
    books.create("Worker", "w")
    write(books, "SOUL.md", "Edited.")
    write(books, "AGENTS.md", read(books, "AGENTS.md") + "My rule.")
    books.create("Team", "web", workerMembers=[{"name": "w", "role": "team_leader"}])
    rules = prompt_files.without_markers(read(books, "AGENTS.md"))
    assert rules.startswith(prompt_files.builtin("leader-agents.md"))
    assert rules.endswith("My rule.")
    assert read(books, "SOUL.md") == "Edited."


def test_files_put_there_beforehand_stay(books):
    write(books, "SOUL.md", "Prepared.")
    write(books, "AGENTS.md", "My rule.")
    books.create("Worker", "w")
    assert read(books, "SOUL.md") == "Prepared."
    assert read(books, "AGENTS.md").endswith("My rule.")
    assert prompt_files.builtin("worker-agents.md") in read(books, "AGENTS.md")
