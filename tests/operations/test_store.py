"""The local store, the cache, and what the settings select. No test here opens a connection."""

import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain.errors import CannotStart
from hiclaw.files.bucket_access import access_for
from hiclaw.files.cache import Cache
from hiclaw.files.folder import listing, name_of
from hiclaw.files.opening import open_store
from hiclaw.files.store import BodyStore, digest
from hiclaw.settings import Settings

KEYS = {"fs_access_key": "key", "fs_secret_key": "secret"}
LOOPBACK = {"fs_endpoint": "http://127.0.0.1:1"}


async def test_a_batch_is_synced_before_it_is_named_and_its_names_after(tmp_path, monkeypatch):
    store, synced, fsync = BodyStore(tmp_path), {}, os.fsync

    def note(descriptor):
        synced[os.fstat(descriptor).st_ino] = len(list(store.listing()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", note)
    contents = [b"", *(b"%d" % number for number in range(30))]
    await store.put_many(contents * 2)
    for content in contents:
        path = store.path(digest(content))
        assert path.read_bytes() == content
        assert synced[path.stat().st_ino] == 0
        assert synced[path.parent.stat().st_ino] == synced[tmp_path.stat().st_ino] == len(contents)
    assert not list(store.scratch.iterdir())


def test_a_failed_sync_leaves_no_body(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    store = BodyStore(tmp_path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        store.put(b"lost")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12)), max_size=30))
def test_the_cache_stays_within_its_bound(tmp_path_factory, uses):
    folder = tmp_path_factory.mktemp("cache")
    cache = Cache(folder, 30_000)
    for reads, number in uses:
        content = b"x" * 1000 * number
        if reads:
            assert cache.get(digest(content), favour=True) in (None, content)
        else:
            cache.add(digest(content), content)
        assert sum(body.size for body in listing(folder)) <= 30_000


def test_a_prompt_file_outlasts_a_working_copy_but_not_damage(tmp_path):
    cache, soul = Cache(tmp_path, 40_000), digest(b"soul")
    cache.add(soul, b"soul")
    cache.get(soul, favour=True)
    for number in range(50):
        cache.add(digest(b"%d" % number), b"%d" % number)
    assert Cache(tmp_path, 40_000).get(soul) == b"soul"
    (tmp_path / name_of(soul)).write_bytes(b"")
    assert cache.get(soul) is None


@pytest.mark.parametrize(
    ("settings", "where"),
    [
        (LOOPBACK, "hiclaw-storage at http://127.0.0.1:1"),
        (LOOPBACK | {"storage_prefix": "hiclaw/ours/a/b/"}, "ours/a/b at http://127.0.0.1:1"),
        (
            {"storage_provider": "aws", "fs_region": "eu-west-1", "fs_bucket": "ours"},
            "ours at https://s3.eu-west-1.amazonaws.com",
        ),
        (
            {"storage_provider": "oss", "fs_region": "cn-hangzhou", "fs_bucket": "ours"},
            "ours at https://ours.oss-cn-hangzhou.aliyuncs.com",
        ),
    ],
)
def test_settings_give_an_address(settings, where):
    assert str(access_for(Settings(**KEYS, **settings))) == where


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"fs_bucket": "ours"}, "needs HICLAW_FS_ENDPOINT"),
        ({"storage_provider": "oss"}, "needs HICLAW_FS_REGION"),
        (LOOPBACK, "has no credentials"),
        (LOOPBACK | {"fs_access_key": "key"}, "Set both"),
        (LOOPBACK | {"fs_bucket": "ours", "storage_prefix": "a/b"}, "such as hiclaw/ours/"),
    ],
)
def test_incomplete_settings_name_what_is_missing(settings, advice, monkeypatch):
    monkeypatch.setattr(os, "environ", {"AWS_ROLE_ARN": "half of an identity"})
    with pytest.raises(CannotStart, match=advice):
        access_for(Settings(**settings))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "hiclaw.files.bucket", raising=False)
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(CannotStart, match=r"hiclaw\[s3\]"):
        open_store(Settings(data_dir=tmp_path, **KEYS, **LOOPBACK))
