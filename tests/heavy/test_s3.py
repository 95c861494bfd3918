"""The bucket store, on a real MinIO."""

import io
import json
import os
import random
import shutil
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hiclaw.control import collector
from hiclaw.demo.scripted_model import call
from hiclaw.domain.access import SERVER
from hiclaw.domain.errors import CannotStart
from hiclaw.files.opening import open_store
from hiclaw.files.store import StoreUnavailable, digest
from hiclaw.ledger.database import Ledger
from hiclaw.operations.storage import files
from hiclaw.settings import Settings
from tests.support.minio import SECRET, Minio, as_environment
from tests.support.server import Server, eventually, in_turn

LARGE = random.Random(1).randbytes(20_000_000)


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as minio:
        yield minio


@pytest.fixture(autouse=True)
def loopback_only(minio, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "ALIBABA_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_METADATA_ENDPOINT", "AWS_STS_ENDPOINT", "ALIBABA_CLOUD_STS_ENDPOINT"):
        monkeypatch.setenv(name, minio.url)


@pytest.fixture
def bucket(minio, tmp_path):
    return minio.new_bucket(digest(bytes(tmp_path))[:20])


def opened(folder, **settings):
    folder.mkdir(exist_ok=True)
    return open_store(Settings(data_dir=folder, **settings))


def uncached(folder, **settings):
    shutil.rmtree(folder / "files")
    return opened(folder, **settings)


def succeeds(action):
    with suppress(StoreUnavailable):
        return action()


async def test_bodies_are_in_the_bucket_when_their_hash_is_returned(bucket, tmp_path):
    async def chunks():
        yield LARGE

    store = opened(tmp_path, **bucket)
    store.put(b"small")
    await store.put_stream(chunks())
    await store.put_many([b"", b"batched"])
    for content in (b"small", LARGE, b"", b"batched"):
        body, store = digest(content), uncached(tmp_path, **bucket)
        assert b"".join([chunk async for chunk in store.stream(body)]) == content
        assert (store.read(body, 3), await store.size(body)) == (content[:3], len(content))
        with store.open(body) as copy:
            assert copy.read() == store.read(body) == content
    assert await store.size(digest(b"never")) is None
    with pytest.raises(StoreUnavailable, match=f"{digest(b'never')} is missing"):
        store.read(digest(b"never"))


async def test_a_damaged_body_is_not_passed_on(bucket, tmp_path):
    store, body = opened(tmp_path, **bucket), digest(b"true")
    store._patient.put(f"bodies/{body[:2]}/{body}", b"false")
    with pytest.raises(StoreUnavailable, match="damaged"):
        store.read(body)
    with pytest.raises(StoreUnavailable, match="damaged"):
        await anext(store.stream(body))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"fs_bucket": "absent"}, "does not exist"),
        ({"fs_secret_key": "not-" + SECRET}, r"access was refused \(SignatureDoesNotMatch\)"),
    ],
)
def test_wrong_settings_give_one_line_at_the_start(bucket, tmp_path, wrong, cause):
    with pytest.raises(CannotStart, match=cause) as refusal:
        opened(tmp_path, **bucket | wrong)
    assert "\n" not in str(refusal.value)
    assert SECRET not in str(refusal.value)
    opened(tmp_path, **bucket)


def test_no_change_of_store_strands_a_body(minio, bucket, tmp_path):
    local = opened(tmp_path)
    bodies = {local.put(content).hash: content for content in (b"small", LARGE)}
    opened(tmp_path, **bucket)
    assert not list(local.listing())
    store = uncached(tmp_path, **bucket)
    assert {body: store.read(body) for body in bodies} == bodies
    with pytest.raises(CannotStart, match="files are in the bucket"):
        opened(tmp_path)
    with pytest.raises(CannotStart, match="does not hold them"):
        opened(tmp_path, **minio.new_bucket("empty"))


def test_two_data_folders_share_a_bucket_only_under_prefixes(bucket, tmp_path):
    first = opened(tmp_path / "first", **bucket)
    with pytest.raises(CannotStart, match="belongs to another data folder"):
        opened(tmp_path / "second", **bucket)
    prefix = f"hiclaw/{bucket['fs_bucket']}/bodies"
    opened(tmp_path / "second", **bucket, storage_prefix=prefix).put(b"the second's")
    assert not list(first.listing())


async def test_a_hung_bucket_does_not_wedge_the_ledger(minio, bucket, tmp_path):
    ledger = Ledger(Settings(data_dir=tmp_path, **bucket))
    await ledger.write(files.write_text, "admin", "a/SOUL.md", "kind")
    minio.freeze()
    try:
        # Were each to wait for its own timeout, these would outlast the test's.
        for number in range(200):
            with pytest.raises(StoreUnavailable, match="does not answer"):
                await ledger.write(files.write_text, "admin", "a/SOUL.md", str(number))
        assert await ledger.write(files.text_of, "a/SOUL.md") == "kind"
    finally:
        minio.thaw()
    eventually(lambda: succeeds(lambda: ledger.bodies.put(b"back")))
    await ledger.close()


async def test_collection_empties_bucket_and_cache_alike(bucket, tmp_path):
    ledger = Ledger(Settings(data_dir=tmp_path, **bucket))
    kept = await ledger.write(files.write_text, "admin", "a/SOUL.md", "kind")
    orphan = ledger.bodies.put(b"orphan")
    assert (await collector.collect(ledger, SERVER))["removed"] == 0
    await collector.collect(ledger, SERVER, spare=0)
    assert [body.hash for body in ledger.bodies.listing()] == [kept.hash]
    ledger.bodies.put(b"orphan")
    await ledger.close()
    assert uncached(tmp_path, **bucket).read(orphan.hash) == b"orphan"


@pytest.mark.parametrize("cloud", ["aws", "alibaba"])
def test_a_workload_identity_needs_no_keys(minio, bucket, tmp_path, monkeypatch, cloud):
    key, secret, token, expiry = minio.temporary_keys()
    granted = {"AccessKeyId": key, "Expiration": expiry}

    class Issuer(BaseHTTPRequestHandler):
        def do_GET(self):
            document = granted | {"SecretAccessKey": secret, "Token": token}
            self.answer(self.headers["Authorization"] == "pod-token", document)

        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            document = granted | {"AccessKeySecret": secret, "SecurityToken": token}
            self.answer(b"OIDCToken=pod-token&" in form, {"Credentials": document})

        def answer(self, known, document):
            self.send_response(200 if known else 403)
            self.end_headers()
            self.wfile.write(json.dumps(document if known else {}).encode())

    with HTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        url, file = f"http://127.0.0.1:{issuer.server_port}", tmp_path / "token"
        aws = {"CREDENTIALS_FULL_URI": url, "AUTHORIZATION_TOKEN_FILE": file}
        alibaba = {"STS_ENDPOINT": url, "OIDC_TOKEN_FILE": file}
        alibaba |= {"ROLE_ARN": "role", "OIDC_PROVIDER_ARN": "issuer"}
        prefix, variables = ("AWS_CONTAINER", aws) if cloud == "aws" else ("ALIBABA_CLOUD", alibaba)
        for name, value in variables.items():
            monkeypatch.setenv(f"{prefix}_{name}", str(value))
        keyless = {name: bucket[name] for name in ("fs_endpoint", "fs_bucket")}
        file.write_text("another-token")
        with pytest.raises(CannotStart, match="credentials"):
            opened(tmp_path, **keyless)
        file.write_text("pod-token")
        body = opened(tmp_path, **keyless).put(b"by identity").hash
        issuer.shutdown()
    assert uncached(tmp_path, **bucket).read(body) == b"by identity"


def test_a_server_works_from_a_bucket_through_a_crash_and_an_outage(minio, bucket, model, tmp_path):
    env = as_environment(bucket | {"provider_retry_seconds": 2})
    with Server(tmp_path, model, env) as server:
        write = call("bash", command="for n in $(seq 300); do echo $n >$n.txt; done")
        server.hire("writer", in_turn(write, call("submit", summary="Done.")))
        task = server.api.new_task("writer", checks=["test $(cat *.txt | wc -l) = 300"])
        assert server.api.wait_task(task, "done", "blocked", timeout=90)["state"] == "done"
        server.api.put("/files/shared/knowledge/large.bin", content=LARGE)
        server.matrix_settled()
        server.kill()
        shutil.rmtree(server.data / "files")
        api = server.start().api
        archive = zipfile.ZipFile(io.BytesIO(api.http.get(f"/tasks/{task}/archive").content))
        assert archive.read(f"{task}/300.txt") == b"300\n"
        minio.kill()
        try:
            status, message = api.refused("GET", "/files/shared/knowledge/large.bin")
            assert (status, "does not answer" in message) == (503, True)
            assert api.refused("PUT", "/files/shared/knowledge/new", content=b"new")[0] == 503
            assert api.refused("GET", "/files/shared/knowledge/new")[0] == 404
            assert api.file(f"shared/tasks/{task}/7.txt") == "7\n"
            delayed = api.new_task("writer")
            assert "does not answer" in api.wait_task(delayed, "blocked", timeout=60)["detail"]
        finally:
            minio.start()
        assert api.http.get("/files/shared/knowledge/large.bin").content == LARGE
        assert len(api.wait_task(delayed, "done", timeout=90)["files"]) == 300
    assert SECRET not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
