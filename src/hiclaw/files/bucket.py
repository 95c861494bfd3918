"""Bodies in an S3 bucket. Importing this needs the extra `s3`."""

import hashlib
import re
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from hiclaw.files.bucket_access import Access
from hiclaw.files.cache import MAX_CACHED_BYTES, Cache
from hiclaw.files.folder import HASH, Listed, name_of
from hiclaw.files.store import BodyStore, Stored, StoreUnavailable, digest

QUICK_SECONDS = 3  # the longest that one request holds up a transaction
STALL_SECONDS = 30
PART_BYTES, PARTS_AT_ONCE = 8 << 20, 3
MOVED_AT_ONCE = 256
OWNER = "owner"


class BucketStore(BodyStore):
    """`put` and `read` run in transactions: they wait briefly, and never for a bucket known to be
    down. Everything else is patient."""

    is_local = False

    def __init__(self, folder: Path, access: Access, cache: Cache) -> None:
        super().__init__(folder)
        self._access, self._cache = access, cache
        self._quick = _client(access, QUICK_SECONDS, QUICK_SECONDS)
        self._patient = _client(access, STALL_SECONDS, 6 * 3600)
        self._outage: str | None = None
        self._watching = threading.Lock()

    def owner(self) -> str | None:
        with self._explained(), suppress(FileNotFoundError):
            return bytes(self._quick.get(OWNER).bytes()).decode(errors="replace")
        return None

    def set_owner(self, owner: str) -> None:
        with self._explained():
            self._quick.put(OWNER, owner.encode())

    def adopt(self, hashes: list[str]) -> None:
        """Move these bodies from the data folder into the bucket."""
        for start in range(0, len(hashes), MOVED_AT_ONCE):
            batch = hashes[start : start + MOVED_AT_ONCE]
            self._keep({body_hash: self.path(body_hash) for body_hash in batch})
            for body_hash in batch:
                self.path(body_hash).unlink()

    def put(self, content: bytes) -> Stored:
        stored = Stored(digest(content), len(content))
        self._claim([stored.hash])
        if not self._cache.was_uploaded(stored.hash):
            with self._unless_down():
                client = self._quick if stored.size <= MAX_CACHED_BYTES else self._patient
                client.put(_key(stored.hash), content)
            self._cache.add(stored.hash, content, uploaded=True)
        return stored

    def read(self, body_hash: str, most: int = -1) -> bytes:
        content = self._cache.get(body_hash, favour=True)
        if content is None:
            with self._unless_down():
                found = self._quick.get(_key(body_hash))
                if (size := found.meta["size"]) > MAX_CACHED_BYTES:
                    end = size if most < 0 else min(most, size)
                    start = self._patient.get_range(_key(body_hash), start=0, end=max(end, 1))
                    return bytes(start)[:end]
                content = bytes(found.bytes())
            self._require_intact(body_hash, digest(content))
            self._cache.add(body_hash, content)
        return content if most < 0 else content[:most]

    def open(self, body_hash: str) -> IO[bytes]:
        copy = tempfile.TemporaryFile(dir=self.scratch)  # noqa: SIM115
        try:
            copy.writelines(self._download(body_hash))
        except BaseException:
            copy.close()
            raise
        copy.seek(0)
        return copy

    async def stream(self, body_hash: str) -> AsyncIterator[bytes]:
        if (content := self._cache.get(body_hash)) is not None:
            yield content
            return
        chunks = self._download(body_hash)
        while chunk := await self._in_thread(lambda: next(chunks, b"")):
            yield chunk

    async def warm(self, hashes: list[str]) -> None:
        def fetch(body_hash: str) -> None:
            for _ in self._download(body_hash):
                pass

        if missing := {body_hash for body_hash in hashes if body_hash not in self._cache}:
            await self._in_thread(lambda: list(self._parts.map(fetch, missing)))

    async def size(self, body_hash: str) -> int | None:
        with self._explained(), suppress(FileNotFoundError):
            return (await self._in_thread(lambda: self._patient.head(_key(body_hash))))["size"]
        return None

    def listing(self) -> Iterator[Listed]:
        with self._explained():
            for page in self._patient.list("bodies", chunk_size=1000):
                for found in page:
                    name = found["path"].rpartition("/")[2]
                    if HASH.fullmatch(name) and found["path"] == _key(name):
                        yield Listed(name, found["size"], found["last_modified"].timestamp())

    def _claim(self, hashes: Iterable[str]) -> None:
        super()._claim(hashes)
        self._cache.doubt_uploads(self.others.claim(hashes))

    def _keep(self, bodies: dict[str, bytes | Path]) -> None:
        large = {
            name: body
            for name, body in bodies.items()
            if isinstance(body, Path) and body.stat().st_size > MAX_CACHED_BYTES
        }
        small = [name for name in bodies if name not in large]
        list(self._parts.map(lambda name: self._upload_small(name, bodies[name]), small))
        for name, path in large.items():
            with self._explained():
                self._patient.put(
                    _key(name), path, chunk_size=PART_BYTES, max_concurrency=PARTS_AT_ONCE
                )

    def _upload_small(self, body_hash: str, body: bytes | Path) -> None:
        if not self._cache.was_uploaded(body_hash):
            content = body.read_bytes() if isinstance(body, Path) else body
            with self._explained():
                self._patient.put(_key(body_hash), content)
            self._cache.add(body_hash, content, uploaded=True)

    def _download(self, body_hash: str) -> Iterator[bytes]:
        """The last chunk is held back until the whole is known to be intact."""
        if (content := self._cache.get(body_hash)) is not None:
            yield content
            return
        hasher, last = hashlib.sha256(), b""
        with self._explained():
            found = self._patient.get(_key(body_hash))
            size = found.meta["size"]
            for chunk in found.stream(MAX_CACHED_BYTES):
                if last:
                    yield last
                hasher.update(last := bytes(chunk))
        self._require_intact(body_hash, hasher.hexdigest())
        if len(last) == size:
            self._cache.add(body_hash, last)
        yield last

    def _delete(self, body_hash: str) -> None:
        self._cache.drop(body_hash)
        with self._unless_down(), suppress(FileNotFoundError):
            self._quick.delete(_key(body_hash))

    def _require_intact(self, body_hash: str, found: str) -> None:
        if found != body_hash:
            raise StoreUnavailable(f"The bucket {self._access} has a damaged {_key(body_hash)}.")

    @contextmanager
    def _unless_down(self) -> Iterator[None]:
        if outage := self._outage:
            raise StoreUnavailable(outage)
        with self._explained():
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The client's own messages can quote keys and tokens, so they go no further."""
        try:
            yield
        except (BaseError, OSError) as error:
            cause, is_outage = _cause(error)
            message = f"The bucket {self._access} cannot be used: {cause}."
            if is_outage and self._watching.acquire(blocking=False):
                self._outage = message
                threading.Thread(target=self._await_recovery).start()
            raise StoreUnavailable(message) from None

    def _await_recovery(self) -> None:
        # As a daemon, this would abort the process by being inside the client when Python exits.
        while self._outage and threading.main_thread().is_alive():
            time.sleep(0.5)
            try:
                self._quick.head(OWNER)
            except (BaseError, OSError) as error:
                if _cause(error)[1]:
                    continue
            self._outage = None
        self._watching.release()


def _key(body_hash: str) -> str:
    return f"bodies/{name_of(body_hash)}"


def _client(access: Access, stall: float, overall: float) -> S3Store:
    return S3Store(
        access.bucket,
        prefix=access.folder or None,
        client_options={
            "allow_http": access.endpoint.startswith("http:"),
            "connect_timeout": timedelta(seconds=QUICK_SECONDS),
            "read_timeout": timedelta(seconds=stall),
            "timeout": timedelta(seconds=overall),
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=stall / 3)},
        **access.options,
    )


def _cause(error: Exception) -> tuple[str, bool]:
    """What went wrong, and whether the bucket failed to answer at all."""
    text = str(error)
    code = found[1] if (found := re.search(r"<Code>(\w{1,60})</Code>", text)) else ""
    if code == "NoSuchBucket":
        return "it does not exist. Create it, or check HICLAW_FS_BUCKET", False
    if isinstance(error, FileNotFoundError):
        body = HASH.search(text)
        return f"the body {body[0]} is missing" if body else "a file is missing", False
    if "redirect" in text.lower() or code == "AuthorizationHeaderMalformed":
        return "it is in another region. Check HICLAW_FS_REGION", False
    if re.search(r"\b40[13] (Forbidden|Unauthorized)", text):
        return f"access was refused ({code or 403}). Check the credentials and their policy", False
    if code:
        return f"it answered {code}", False
    return "it, or the service that issues its credentials, does not answer", True
