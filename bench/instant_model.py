"""A model server that answers at once, and costs too little to be the limit of a measure."""

import asyncio
import json
import sys

import httptools
import uvloop

REPLY = "The quick brown fox jumps over the lazy dog."
_HEAD = {"id": "reply", "created": 1, "model": "gpt-4o-mini"}
_USAGE = {"usage": {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}}
_END = {"index": 0, "finish_reason": "stop"}


def _response(content_type, body):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def _whole():
    choice = _END | {"message": {"role": "assistant", "content": REPLY}}
    reply = _HEAD | {"object": "chat.completion", "choices": [choice]} | _USAGE
    return _response("application/json", json.dumps(reply))


def _streamed():
    deltas = [{"role": "assistant"}, *({"content": f"{word} "} for word in REPLY.split())]
    chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    chunks += [{"choices": [_END | {"delta": {}}]}, {"choices": [], **_USAGE}]
    events = [json.dumps(_HEAD | {"object": "chat.completion.chunk"} | c) for c in chunks]
    return _response("text/event-stream", "".join(f"data: {e}\n\n" for e in [*events, "[DONE]"]))


WHOLE, STREAMED = _whole(), _streamed()
MODELS = _response("application/json", json.dumps({"data": [{"id": _HEAD["model"]}]}))


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.body = transport, b""
        self.parser = httptools.HttpRequestParser(self)

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, part):
        self.body += part

    def on_message_complete(self):
        body, self.body = self.body, b""
        streams = b'"stream":true' in body or b'"stream": true' in body
        self.transport.write(STREAMED if streams else WHOLE if body else MODELS)


async def serve():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(serve())
