"""SKILL.md as people save it."""

import contextlib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain.errors import Invalid
from hiclaw.domain.skills import Skill, is_script, parse_skill

CLEAN = """---
name: csv-tidy
description: Tidies 表格 files.
assign_when: It handles data.
allowed-tools: Bash(git add:*) read
license: MIT
metadata:
  version: 1.0
---

# Steps

---
Sort the rows.
"""
TIDY = Skill(
    "csv-tidy",
    "Tidies 表格 files.",
    "# Steps\n\n---\nSort the rows.",
    "It handles data.",
    ("Bash(git add:*)", "read"),
)
SAVED = {
    "clean": CLEAN.encode(),
    "Notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "blank lines first": f"\n\n{CLEAN}".encode(),
    "trailing spaces": CLEAN.replace("---\nname", "--- \nname")
    .replace("0\n---", "0\n--- ")
    .encode(),
    "folded": CLEAN.replace("Tidies 表格", ">\n  Tidies\n  表格").encode(),
    "list of tools": CLEAN.replace("Bash(git add:*) read", "\n- Bash(git add:*)\n- read").encode(),
    "commas": CLEAN.replace(") read", "), read").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_reads_the_same(content):
    assert parse_skill(content) == TIDY


@pytest.mark.parametrize("words", ["Use when: rows repeat.", "no", "007", "`jq` help", "Fix #12"])
def test_an_unquoted_description_is_taken_as_written(words):
    assert parse_skill(f"---\nname: a\ndescription: {words}\n---".encode()).description == words


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# Just a title", "must start with"),
        (b"---\nname: a\ndescription: b\n", "must start with"),
        (b"---\nname: a\n---\n", "no `description`"),
        (b"---\n---\n", "no `name`"),
        (b"---\nname: ../a\ndescription: b\n---\n", "must be up to 64"),
        (b"---\nname: a\ndescription: [b]\n---\n", "must be text"),
        (b"---\nname: a\ndescription: 'b\n---\n", "cannot be read"),
        (CLEAN.encode("gbk"), "not UTF-8"),
        (CLEAN.encode() + b"x" * 200_000, "over 200,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        parse_skill(content)


@given(
    st.text(st.characters(categories=("L", "N", "P", "S", "Zs")), max_size=200).filter(str.strip)
)
def test_what_a_yaml_writer_wrote_is_read_back(description):
    front = yaml.safe_dump({"name": "a", "description": description}, allow_unicode=True)
    skill = parse_skill(f"---\n{front}---\nBody".encode())
    assert (skill.description, skill.body) == (" ".join(description.split()), "Body")


@given(st.text("ab: \n-[]{}'\"#&*!|>?\t\\", max_size=60))
def test_any_front_matter_is_read_or_refused(front):
    with contextlib.suppress(Invalid):
        assert parse_skill(f"---\nname: a\ndescription: {front}\n---\n".encode()).description


def test_only_a_skills_scripts_are_made_executable():
    assert is_script("agents/a/skills/x/scripts/run.sh")
    assert is_script("manager/worker-skills/x/scripts/lib/run.py")
    assert not is_script("agents/a/skills/x/references/api.md")
    assert not is_script("shared/tasks/task-1/skills/x/scripts/run.sh")
