"""What a first-time operator gets wrong is named in words that lead to the fix."""

import asyncio
import json
from pathlib import Path

import aiohttp
import pytest
import yaml

from hiclaw.control import mail
from hiclaw.demo.scripted_model import MODEL, ScriptedModel
from hiclaw.domain.errors import CannotStart, Invalid
from hiclaw.gateway import trial
from hiclaw.gateway.provider import Provider
from hiclaw.settings import load
from tests.support.mail import mailbox


@pytest.mark.parametrize(
    ("name", "least"), [("admin_password", 8), ("metrics_token", 16), ("secret_key", 32)]
)
def test_a_short_secret_is_measured_in_characters(name, least):
    with pytest.raises(CannotStart, match=f"{name.upper()}: .* at least {least} characters$"):
        load(saved=False, **{name: "short"})


def test_a_relay_without_starttls_gets_no_mail_and_the_setting_is_named():
    with mailbox() as smtp:
        settings = load(saved=False, smtp_host="127.0.0.1", smtp_port=smtp.server_address[1])
        with pytest.raises(OSError, match="HICLAW_SMTP_SECURITY=none"):
            asyncio.run(mail.send(settings, "kim@example.org", "Hello", "Hello."))
    assert not smtp.mails


def test_an_address_without_its_path_is_told_from_a_missing_model():
    async def try_it():
        async with ScriptedModel(lambda _: "OK") as model, aiohttp.ClientSession() as session:
            given = {"baseUrl": model.url.removesuffix("/v1"), "model": MODEL}
            await trial.tested(session, Provider("local", given, ""))

    with pytest.raises(Invalid, match=r"404.*`/v1` missing"):
        asyncio.run(try_it())


@pytest.mark.parametrize(
    "name",
    [
        "public_url",
        "matrix_domain",
        "matrix_url",
        "services_domain",
        "search_url",
        "k8s_namespace",
        "storage_prefix",
        "fs_bucket",
        "fs_endpoint",
        "fs_region",
        "cms_endpoint",
    ],
)
def test_a_misshapen_setting_gets_an_example_that_works(name):
    with pytest.raises(CannotStart, match=f"{name.upper()}: must look like") as refusal:
        load(saved=False, **{name: "minio 9000"})
    example = str(refusal.value).split()[-1]
    assert getattr(load(saved=False, **{name: example}), name) == example


def test_the_chart_takes_the_names_that_its_values_list_and_no_others():
    chart = Path(__file__).parents[2] / "charts/hiclaw"
    values = yaml.safe_load((chart / "values.yaml").read_text())
    schema = json.loads((chart / "values.schema.json").read_text())
    assert schema["propertyNames"]["enum"] == [*values, "global"]
    groups = {name: list(group) for name, group in values.items() if isinstance(group, dict)}
    assert {name: rule["propertyNames"]["enum"] for name, rule in schema["properties"].items()} == {
        name: names for name, names in groups.items() if names and name != "resources"
    }
