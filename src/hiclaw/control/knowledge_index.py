"""Keeping search in step with the knowledge folders."""

import asyncio
from dataclasses import replace

import structlog

from hiclaw.domain import keys
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import File
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import knowledge_search
from hiclaw.operations.materials.knowledge_search import Passages
from hiclaw.sandbox import reading
from hiclaw.sandbox.reading import Extracted
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.sandbox.stream import GuestError, SandboxLost

log = structlog.get_logger()
# Files come in bursts, and each round lists them all.
SETTLE_SECONDS = 0.2
RETRY_SECONDS = 60
PASSAGES_AT_ONCE = 100
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


async def run(ledger: Ledger, sandboxes: Sandboxes) -> None:
    changed = asyncio.Event()

    def on_signal(signal: Signal) -> None:
        if signal.key.startswith(keys.KNOWLEDGE):
            changed.set()

    with ledger.signals.listening(on_signal, "files"):
        while True:
            changed.clear()
            try:
                await _catch_up(ledger, sandboxes)
            except (SandboxLost, Refusal, OSError) as error:
                log.warning("knowledge is not indexed yet", why=str(error))
                await asyncio.sleep(RETRY_SECONDS)
                continue
            await changed.wait()
            await asyncio.sleep(SETTLE_SECONDS)


async def _catch_up(ledger: Ledger, sandboxes: Sandboxes) -> None:
    unread, gone = await ledger.read(knowledge_search.outdated)
    if gone:
        await ledger.write(knowledge_search.forget, gone)
    for file in sorted(unread, key=lambda file: (bool(reading.kind_of(file.key)), file.size)):
        found = await _text_of(ledger, sandboxes, file)
        passages = await asyncio.to_thread(knowledge_search.passages, found.parts)
        labels = [label for label, _ in found.parts]
        for start in range(0, len(passages) or 1, PASSAGES_AT_ONCE):
            await ledger.write(_store, file, passages, start, labels, found.problem)


def _store(
    tx: Tx, file: File, passages: Passages, start: int, labels: list[str], problem: str
) -> None:
    """A few at a time, so that a large file does not hold up the ledger's other writes."""
    if start == 0:
        knowledge_search.forget(tx, [file.key])
        knowledge_search.note(tx, replace(file, version=0), [], "")  # so that a crash is cleaned up
    knowledge_search.add(tx, file.key, passages[start : start + PASSAGES_AT_ONCE])
    if start + PASSAGES_AT_ONCE >= len(passages):
        knowledge_search.note(tx, file, labels, problem)


async def _text_of(ledger: Ledger, sandboxes: Sandboxes, file: File) -> Extracted:
    if not file.hash or file.key.lower().endswith(_PICTURES):
        return Extracted()
    if file.size > reading.MAX_DOCUMENT_BYTES:
        return Extracted(problem=f"it is over {reading.MAX_DOCUMENT_BYTES >> 20} MiB")
    content = await asyncio.to_thread(ledger.bodies.read, file.hash)
    if not (kind := reading.kind_of(file.key)):
        return await asyncio.to_thread(reading.plain_text, content)
    # A sandbox for each, so that no document can get at another that is for other people.
    async with sandboxes.temporary() as sandbox:
        try:
            return await reading.read(sandbox, kind, content)
        except (SandboxLost, GuestError):
            return Extracted(problem="the reader failed on it")
