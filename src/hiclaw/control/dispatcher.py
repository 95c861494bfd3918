"""Starting turns and checks as the ledger calls for them, and ending those without a lease."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import structlog

from hiclaw import stopping
from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.fairness import FairLine
from hiclaw.domain.records import Lease
from hiclaw.domain.words import phrase, verbatim
from hiclaw.files import space
from hiclaw.files.store import StoreUnavailable
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.ledger.write_queue import going_first
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import dispatch, hand_in, leases
from hiclaw.telemetry import observing

log = structlog.get_logger()
RENEW_SECONDS = 20
CLAIMS_AT_ONCE = 32
LEFT_SECONDS = 0.25

Work = Callable[[Lease], Awaitable[None]]


class Dispatcher:
    def __init__(
        self, ledger: Ledger, run_turn: Work, run_check: Work, on_renewed: Callable[[], None]
    ) -> None:
        self._ledger = ledger
        self._run_turn, self._run_check, self._on_renewed = run_turn, run_check, on_renewed
        self._holder = ledger.server
        self._running: dict[str, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        # Dicts as ordered sets, so that agents are served in the order they were called.
        self._chats: dict[str, None] = {}
        self._agents: dict[str, None] = {}
        self._checks: dict[str, None] = {}
        self._short_of_slots = FairLine[str]()
        self._left_before: set[Signal] = set()
        self._look_everywhere = True

    async def run(self) -> None:
        topics = self._ledger.signals.listening(self._on_signal, "work", "check", "revoked")
        with topics, going_first():
            renewing = asyncio.create_task(self._renew())
            try:
                while True:
                    self._woken.clear()
                    await self._claim_safely()
                    if not self._has_more():
                        await self._woken.wait()
            finally:
                pending = [renewing, *self._running.values()]
                for task in pending:
                    task.cancel()
                await asyncio.gather(*pending, return_exceptions=True)

    def _has_more(self) -> bool:
        called = self._chats or self._agents or self._checks or self._look_everywhere
        return bool(called or (self._short_of_slots and self._free_slots() > 0))

    def _free_slots(self) -> int:
        return self._ledger.settings.max_turns - len(self._running)

    def _on_signal(self, signal: Signal) -> None:
        if signal.topic == "revoked":
            if task := self._running.get(signal.key):
                task.cancel()
            return
        if signal.topic == "check":
            self._checks[signal.key] = None
        elif signal.key:
            (self._chats if signal.detail == "room" else self._agents)[signal.key] = None
        else:
            self._look_everywhere = True
        self._woken.set()

    async def _claim_safely(self) -> None:
        try:
            await self._claim()
        except Exception:
            log.exception("could not claim work")
            self._look_everywhere = True
            await asyncio.sleep(1)

    async def _claim(self) -> None:
        if stopping.asked.is_set():
            self._chats, self._agents, self._checks = {}, {}, {}
            self._short_of_slots, self._look_everywhere = FairLine(), False
        if self._look_everywhere:
            self._look_everywhere = False
            agents, checks = await self._ledger.read(dispatch.backlog)
            self._agents |= dict.fromkeys(agents)
            self._checks |= dict.fromkeys(checks)
        claims = []
        left: Counter[str] = Counter()
        called = self._next_agents()
        for name, may_start in called.items():
            claim = partial(
                dispatch.claim_turns, holder=self._holder, name=name, with_task=may_start
            )
            claims.append(self._unless_left(Signal("work", name), claim, left))
        for task_id in _take(self._checks):
            claim = partial(dispatch.claim_check, holder=self._holder, task_id=task_id)
            claims.append(self._unless_left(Signal("check", task_id), claim, left))
        if short := [name for name, may_start in called.items() if not may_start]:
            claims.append(self._line_up(short))
        results = await asyncio.gather(*claims, return_exceptions=True)
        for claimed in results:
            for lease in claimed if isinstance(claimed, list) else ():
                self._start(lease)
        if failure := next((r for r in results if isinstance(r, BaseException)), None):
            raise failure

    def _next_agents(self) -> dict[str, bool]:
        """With whether each gets a slot. Chats need none, so are served however many tasks run."""
        free, called = self._free_slots(), dict[str, bool]()
        while self._short_of_slots and len(called) < min(free, CLAIMS_AT_ONCE):
            called[self._short_of_slots.take()] = True
        for name in (*_take(self._chats), *_take(self._agents)):
            called.setdefault(name, len(called) < free and not self._short_of_slots)
        return called

    async def _line_up(self, names: list[str]) -> list[Lease]:
        for party, name in await self._ledger.write(dispatch.short_of_slots, names):
            self._short_of_slots.join(party, name)
        return []

    def _unless_left(
        self, call: Signal, claim: Callable[[Tx], list[Lease]], left: Counter[str]
    ) -> Awaitable[list[Lease]]:
        """Every server hears the call, and one with less to do gets a moment to answer it."""
        if not self._ledger.settings.shares_ledger or call in self._left_before:
            self._left_before.discard(call)
            return self._ledger.write(claim)
        loop = asyncio.get_running_loop()

        def insist() -> None:
            self._left_before.add(call)
            self._on_signal(call)

        def fairly(tx: Tx) -> list[Lease]:
            if (idlest := leases.idlest_server(tx, left)) == self._holder:
                return claim(tx)
            left[idlest] += 1
            loop.call_soon_threadsafe(loop.call_later, LEFT_SECONDS, insist)
            return []

        return self._ledger.write(fairly)

    def _start(self, lease: Lease) -> None:
        def forget(_: object) -> None:
            del self._running[lease.token]
            if self._short_of_slots:
                self._woken.set()

        self._running[lease.token] = asyncio.create_task(self._work(lease), name=lease.scope)
        self._running[lease.token].add_done_callback(forget)

    async def _work(self, lease: Lease) -> None:
        try:
            with observing.work(lease), going_first(lease.task is None):
                await (self._run_turn if lease.agent else self._run_check)(lease)
        except LeaseLost:
            if stopping.asked.is_set():
                await self._ledger.write(dispatch.put_back, lease)
        except Exception as error:
            failure, problem = _explained(error, lease)
            # If this cannot be written either, the lease runs out and the work is put back.
            with suppress(Exception):
                if lease.agent:
                    await self._ledger.write(turns.fail, lease, failure, problem)
                elif failure == "outage":
                    await self._ledger.write(turns.put_off_check, lease, problem)
                else:
                    await self._ledger.write(hand_in.record_fault, lease, problem)

    async def _renew(self) -> None:
        def renew(tx: Tx, tokens: set[str]) -> None:
            leases.renew(tx, tokens, self._holder)
            dispatch.put_back_expired(tx)

        while True:
            await asyncio.sleep(RENEW_SECONDS)
            try:
                await self._ledger.write(renew, set(self._running))
                self._on_renewed()
            except Exception:
                log.exception("could not renew leases")


def _explained(error: Exception, lease: Lease) -> tuple[turns.Failure, str]:
    """An outage passes, so the work is tried again without a person."""
    error = space.DiskFull() if space.is_full(error) else error
    if isinstance(error, StoreUnavailable):
        return "outage", verbatim(error)
    log.exception("work failed", scope=lease.scope)
    return "stuck", phrase(
        "The server met an error ({kind}); its log has the details.", kind=type(error).__name__
    )


def _take(queue: dict[str, None]) -> list[str]:
    taken = [name for name, _ in zip(queue, range(CLAIMS_AT_ONCE), strict=False)]
    for name in taken:
        del queue[name]
    return taken
