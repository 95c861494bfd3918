import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hiclaw
from hiclaw import saved_settings, settings, variables
from hiclaw.cli.server import installing, saving
from hiclaw.domain.errors import CannotStart
from hiclaw.telemetry.metrics import Bounded

UPSTREAM = """
LLM_API_KEY LLM_PROVIDER DEFAULT_MODEL OPENAI_BASE_URL EMBEDDING_MODEL MODEL_CONTEXT_WINDOW
MODEL_MAX_TOKENS MODEL_REASONING MODEL_VISION ADMIN_USER ADMIN_PASSWORD MINIO_USER MINIO_PASSWORD
MANAGER_PASSWORD MANAGER_GATEWAY_KEY REGISTRATION_TOKEN GITHUB_TOKEN PORT_GATEWAY PORT_CONSOLE
PORT_ELEMENT_WEB PORT_MANAGER_CONSOLE LOCAL_ONLY MATRIX_DOMAIN MATRIX_CLIENT_DOMAIN
AI_GATEWAY_DOMAIN FS_DOMAIN CONSOLE_DOMAIN MANAGER_RUNTIME DEFAULT_WORKER_RUNTIME
WORKER_IDLE_TIMEOUT MATRIX_E2EE YOLO LANGUAGE TIMEZONE NON_INTERACTIVE UPGRADE READY_TIMEOUT
WELCOME_TIMEOUT DATA_DIR WORKSPACE_DIR HOST_SHARE_DIR ENV_FILE MOUNT_SOCKET DOCKER_PROXY VERSION
REGISTRY INSTALL_WORKER_IMAGE SKILLS_API_URL NACOS_REGISTRY_URI NACOS_USERNAME NACOS_PASSWORD
NACOS_TOKEN CMS_TRACES_ENABLED CMS_METRICS_ENABLED CMS_ENDPOINT CMS_LICENSE_KEY CMS_PROJECT
CMS_WORKSPACE CMS_SERVICE_NAME KUBE_MODE HTTP_ADDR FS_BUCKET STORAGE_PREFIX RESOURCE_PREFIX
MANAGER_ENABLED GATEWAY_PROVIDER STORAGE_PROVIDER
"""


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    return os.environ


def test_each_of_upstreams_variables_works_or_is_explained():
    given = {f"HICLAW_{name}": "a-secret" for name in UPSTREAM.split()}
    remarks = variables.without_effect(given)
    idle = {name for name in given if name.removeprefix("HICLAW_") not in variables.known()}
    assert {remark.split()[0] for remark in remarks} == idle
    assert not [remark for remark in remarks if "no such" in remark or "a-secret" in remark]


def test_a_misspelt_variable_gets_the_nearest_and_those_of_kubernetes_pass():
    links = {"HICLAW_PORT": "tcp://10.0.0.1:80", "HICLAW_MINIO_SERVICE_HOST": "10.0.0.2"}
    (remark,) = variables.without_effect(links | {"HICLAW_LLM_APIKEY": "x", "HOME": "/"})
    assert remark.endswith("Did you mean HICLAW_LLM_API_KEY?")


def test_upstreams_later_prefix_is_not_passed_over_in_silence():
    (remark,) = variables.without_effect({"AGENTTEAMS_LLM_API_KEY": "a-secret"})
    assert remark == "AGENTTEAMS_LLM_API_KEY has no effect: the prefix here is HICLAW_."


def test_no_variable_that_the_server_or_a_command_reads_is_called_idle():
    read = {
        name: "x"
        for path in Path(hiclaw.__file__).parent.rglob("*.py")
        for name in re.findall(
            r'(?:environ\.get\(|getenv\(|envvar=)"(HICLAW_\w+)"', path.read_text()
        )
    }
    assert len(read) > 5
    assert not variables.without_effect(read)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.text("\\\"'$# \nn{}"))
def test_any_value_is_read_as_it_was_saved(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "saved.env"
    path.write_text("# mine\nA=1\nB=2")
    path.write_text(saved_settings.changed(path, {"A": value, "C": '"3"'}))
    assert saved_settings.read(path) == {"A": value, "B": "2", "C": '"3"'}
    assert path.read_text().startswith("# mine\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_from_any_editor(tmp_path, encoding):
    path = tmp_path / "file.env"
    path.write_bytes("A=你好\r\n\r\nexport B='${A}' # why\r\n".encode(encoding))
    assert saved_settings.read(path) == {"A": "你好", "B": "${A}"}
    path.write_bytes("A=1\r\na secret\r\n".encode(encoding))
    with pytest.raises(CannotStart, match=r"line 2: write it as NAME=value\.$"):
        saved_settings.read(path)


def test_flags_win_over_variables_and_those_over_the_saved(tmp_path, environment):
    saved = {"HICLAW_PORT_GATEWAY": "1", "HICLAW_BANNER": "saved", "HICLAW_MAX_TURNS": "7"}
    saving.save(tmp_path, saved | {"HICLAW_LOCAL_ONLY": "0"})
    environment |= {"HICLAW_PORT_GATEWAY": "2", "HICLAW_BANNER": "given"}
    now = settings.load(data_dir=tmp_path, port_gateway=3)
    assert (now.port_gateway, now.banner, now.max_turns, now.host) == (3, "given", 7, "0.0.0.0")


@pytest.mark.parametrize(("address", "key"), [("https://a.test", "k"), ("https://b.test", "")])
def test_a_saved_key_goes_to_no_other_provider(tmp_path, environment, address, key):
    saving.save(tmp_path, {"HICLAW_OPENAI_BASE_URL": "https://a.test", "HICLAW_LLM_API_KEY": "k"})
    environment["HICLAW_OPENAI_BASE_URL"] = address
    assert settings.load(data_dir=tmp_path).llm_api_key.get_secret_value() == key


def test_a_provider_saved_without_a_key_gets_none_from_an_older_file(tmp_path, environment):
    (tmp_path / "settings.env").write_text("HICLAW_LLM_API_KEY=for-another\n")
    saving.save(tmp_path, {"HICLAW_OPENAI_BASE_URL": "https://b.test", "HICLAW_LLM_API_KEY": ""})
    assert not settings.load(data_dir=tmp_path).llm_api_key.get_secret_value()
    assert "for-another" not in (tmp_path / "settings.env").read_text()


def test_a_label_takes_only_so_many_values():
    label = Bounded(2)
    assert label("refused", admit=False) == "other"
    assert list(map(label, "abcab")) == ["a", "b", "other", "a", "b"]


def test_a_service_gets_the_logins_of_its_database_and_bucket_and_no_others(tmp_path):
    shell = {"PGPASSWORD": "p", "AWS_SECRET_ACCESS_KEY": "s", "EDITOR": "ed"}

    def carried(**given):
        chosen = settings.Settings(data_dir=tmp_path, **{"database_url": ""} | given)
        return set(installing.carried_from(shell, chosen))

    assert carried() == set()
    assert carried(database_url="postgresql://db.test/hiclaw") == {"PGPASSWORD"}
    bucket = {"fs_endpoint": "https://s3.test"}
    assert carried(**bucket, fs_instance_role=True) == {"AWS_SECRET_ACCESS_KEY"}
    assert carried(**bucket, fs_access_key="a", fs_secret_key="b") == set()
