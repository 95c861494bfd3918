"""A TCP relay on loopback, through which the server reaches its database or its store."""

import asyncio
from contextlib import suppress

from tests.support.server import in_background

# Connections end at once, or carry nothing, or carry requests and lose the answers.
CUTS = ("refusing", "silent", "one-way")


class Relay:
    def __init__(self, target_port):
        self._target_port, self._ends, self._cut = target_port, set(), None
        self.spoiled = 0  # connections and packets that met a cut
        self._server = in_background(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]

    def cut(self, how):
        in_background(self._become(how))

    def mend(self):
        in_background(self._become(None))

    async def _become(self, cut):
        self._cut = cut
        # A stream that has lost bytes cannot go on.
        if cut in (None, "refusing"):
            self.spoiled += len(self._ends) if cut else 0
            for end in self._ends:
                end.transport.abort()

    async def _serve(self, reader, writer):
        if self._cut == "refusing":
            self.spoiled += 1
            writer.transport.abort()
            return
        answers, target = await asyncio.open_connection("127.0.0.1", self._target_port)
        self._ends |= {writer, target}
        await asyncio.gather(
            self._carry(reader, target, ("silent",)),
            self._carry(answers, writer, ("silent", "one-way")),
        )
        self._ends -= {writer, target}

    async def _carry(self, source, sink, lost_when):
        with suppress(ConnectionError):
            while data := await source.read(1 << 16):
                if self._cut in lost_when:
                    self.spoiled += 1
                else:
                    sink.write(data)
                    await sink.drain()
        sink.close()
