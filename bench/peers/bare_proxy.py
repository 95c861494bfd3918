"""The gateway's HTTP server and client with nothing between them. Argument: the model's URL."""

import asyncio
import socket
import sys

import aiohttp
import uvicorn
import uvloop
from starlette.requests import Request
from starlette.responses import Response


async def serve():
    async def relay(scope, receive, send):
        body = await Request(scope, receive).body()
        async with session.post(f"{sys.argv[1]}/chat/completions", data=body) as reply:
            await Response(await reply.read(), media_type="application/json")(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(relay, lifespan="off", log_level="critical"))
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        print(listener.getsockname()[1], flush=True)
        await asyncio.to_thread(sys.stdin.read)
        server.should_exit = True


uvloop.run(serve())
