"""Skills from a local registry, through the CLI and through an agent's tools."""

import json
import re
import subprocess

import pytest

from hiclaw.demo.scripted_model import call
from tests.support.registries import Registry, skill_md
from tests.support.server import Server, eventually, in_turn


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("git")) as registry:
        yield registry


@pytest.fixture(scope="module")
def server(model, registry, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), model, {"SKILLS_API_URL": registry.url}) as own:
        yield own
    assert "Traceback" not in own.log.read_text(), own.log.read_text()


def test_the_life_of_a_skill_at_the_command_line(server, api, registry):
    def skill(*arguments):
        return server.cli("skill", *arguments).stdout

    server.hire("ann")
    ann, key = ("--for", "agent:ann"), "agents/ann/skills/pdf/SKILL.md"
    commit = registry.publish("pdf", {"SKILL.md": skill_md("pdf", "One.")})
    assert "acme/pdf" in skill("search", "pdf")
    assert f"installed for agent:ann ({commit[:12]} sha256:" in skill("install", "acme/pdf", *ann)
    registry.publish("pdf", {"SKILL.md": skill_md("pdf", "Two.")})
    skill("update", "pdf", *ann)
    assert "Two." in api.file(key)
    skill("rollback", "pdf", *ann)
    assert "One." in api.file(key)
    assert len(skill("list", "pdf", *ann).splitlines()) == 4
    skill("promote", "pdf", "--from", "ann", "--for", "runtime:hermes")
    skill("remove", "pdf", *ann)
    (left,) = json.loads(skill("list", "-o", "json"))["skills"]
    assert (left["scope"], left["source"]) == ("runtime:hermes", "promoted from ann")


def test_a_folder_is_uploaded_without_its_links_and_its_risk_confirmed(server, api, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    folder = tmp_path / "setup"
    folder.mkdir()
    (folder / "SKILL.md").write_text(skill_md("setup", "Run sudo make install."))
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    command = ("skill", "install", folder, "--for", "runtime:copaw")
    refused = server.cli(*command, check=False, stdin=subprocess.DEVNULL)
    assert refused.returncode == 1
    assert "SKILL.md:5: medium: asks for more privileges" in refused.stderr
    server.cli(*command, "--accept", re.search(r"--accept (\w+)", refused.stderr)[1])
    stored = api.get("/files", prefix="shared/runtimes/copaw/")["files"]
    assert [file["key"] for file in stored] == ["shared/runtimes/copaw/skills/setup/SKILL.md"]


def test_a_worker_finds_installs_uses_and_promotes_a_skill(server, api, model, registry):
    registry.publish("chart", {"SKILL.md": skill_md("chart"), "scripts/draw.sh": "echo drawn-$?"})
    script = in_turn(
        call("bash", command="true"),
        call("load_skill", name="find-skills"),
        call("find_skills", words="chart"),
        call("install_skill", source="acme/chart"),
        call("bash", command="/root/hiclaw-fs/agents/bob/skills/chart/scripts/draw.sh"),
        call("promote_skill", name="chart"),
        call("submit", summary="Done."),
    )
    server.hire("bob", script)
    task = api.new_task("bob")
    reason = api.wait_task(task, "blocked", "done")["reason"]
    assert reason == "approval", model.requests_of("bob")[-1].messages[1:]
    (approval,) = api.get("/approvals")["approvals"]
    assert "drawn" in api.file(f"quarantine/{approval['arguments']['sha256']}/scripts/draw.sh")
    server.cli("approve", approval["id"])
    api.wait_task(task, "done")
    heard = json.dumps(model.requests_of("bob")[-1].messages)
    for words in ("acme/chart (7 installs)", "chart is installed for agent:bob", "drawn-0"):
        assert words in heard
    assert "name: chart" in api.file("shared/skills/chart/SKILL.md")


def test_a_worker_gets_its_remote_skills(server, api, registry):
    registry.skills["sql"] = {"1": {"SKILL.md": skill_md("sql")}}
    skills = [{"name": "sql"}, {"name": "absent"}]
    server.hire("cat", remoteSkills=[{"source": registry.nacos, "skills": skills}])
    eventually(lambda: "being fetched" not in api.get("/workers/cat")["message"])
    assert "remote skill absent is not installed" in api.get("/workers/cat")["message"]
    assert "name: sql" in api.file("agents/cat/skills/sql/SKILL.md")
