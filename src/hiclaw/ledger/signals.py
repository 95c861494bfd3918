"""Wake-ups inside the server. They say where to look; the ledger says what is there."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

Topic = Literal[
    "event",  # the event log grew
    "work",  # key: an agent with something to do, or none for everyone; detail: `room` for a chat
    "check",  # key: a task to check
    "revoked",  # key: a lease's token
    "model",  # key: an agent whose model changed, or none for the provider
    "settled",  # a reservation was released
    "outbox",  # key: a room; detail: the priority
    "matrix",  # key: a Matrix room in which an event waits to be read
    "files",  # key: what changed; detail: the lease that changed it
    "timer",  # something is due at another time than before
    "people",  # a Human was added or changed
    "mcp",  # key: an MCP server that changed
    "egress",  # a rule changed, or a request for one was answered
    "service",  # key: a published service that changed
    "machine",  # key: a remote Worker whose machine came, went or was revoked
    "package",  # key: an agent whose package is to be fetched
    "skills",  # key: an agent whose remote skills are to be fetched
    "servers",  # a server or one of its jobs came or went
    "providers",  # their catalogue changed
    "forgotten",  # key: an agent whose memory index must go, or none for all
    "repos",  # a repository changed, or a branch is to be delivered
    "shares",  # a task waits for a copy of a host folder
    "knowledge",  # a knowledge file was indexed
    "notify",  # a notification was queued, or a channel changed
    "draft",  # key: a room; detail: JSON with the reply so far. Never stored.
]


class Signal(NamedTuple):
    topic: Topic
    key: str = ""
    detail: str = ""


Listener = Callable[[Signal], object]


class Signals:
    def __init__(self) -> None:
        self._listeners: defaultdict[Topic, set[Listener]] = defaultdict(set)
        self.relay: Listener = lambda _: None

    def publish(self, signal: Signal) -> None:
        """For what no transaction carries. Other servers hear it too, unless they are cut off."""
        self.deliver(signal)
        self.relay(signal)

    def deliver(self, *signals: Signal) -> None:
        for signal in signals:
            for listener in list(self._listeners[signal.topic]):
                listener(signal)

    @contextmanager
    def listening(self, listener: Listener, *topics: Topic) -> Iterator[None]:
        for topic in topics:
            self._listeners[topic].add(listener)
        try:
            yield
        finally:
            for topic in topics:
                self._listeners[topic].discard(listener)

    @contextmanager
    def flag(self, *topics: Topic) -> Iterator[asyncio.Event]:
        raised = asyncio.Event()
        with self.listening(lambda _: raised.set(), *topics):
            yield raised
