"""Remote Workers' machines: their tokens, and the connection that each dials in."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request, WebSocket, WebSocketDisconnect
from pydantic import Field

from hiclaw.api.context import Books, Services, Who, bearer_token
from hiclaw.control.machines import keep_link
from hiclaw.domain.errors import Unauthenticated
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Json
from hiclaw.operations.sandboxing import machines

router = APIRouter(tags=["machines"])


class Joining(Body):
    key: Annotated[str, Field(min_length=32, max_length=200)]
    name: Line


async def _join_token(request: Request) -> str:
    if not (token := bearer_token(request)).startswith("hc-join-"):
        raise Unauthenticated("This needs a token from `hiclaw worker token NAME`.")
    return token


@router.post("/machines/{worker}/token")
async def issue_token(worker: str, ledger: Books, actor: Who) -> Json:
    """Admin only. Gives `{token, expiresAt, url}`, and replaces an unused token."""
    return await ledger.write(machines.issue_token, actor, worker)


@router.delete("/machines/{worker}", status_code=204)
async def revoke_machine(worker: str, ledger: Books, actor: Who) -> None:
    """Admin only. The machine's key and any token stop working."""
    await ledger.write(machines.revoke, actor, worker)


@router.post("/machines")
async def join(token: Annotated[str, Depends(_join_token)], body: Joining, ledger: Books) -> Json:
    """Joins a machine, with the one-time token as bearer. It then opens the WebSocket
    `/machines/link`."""
    return {"worker": await ledger.write(machines.join, token, body.key, body.name)}


@router.websocket("/machines/link")
async def link(socket: WebSocket) -> None:
    parts: Services = socket.app.state.services
    key = socket.headers.get("Authorization", "").removeprefix("Bearer ")
    # Accepted first, since a proxy's refusal of a handshake would look like a revocation.
    await socket.accept()
    with suppress(WebSocketDisconnect, RuntimeError):  # the latter: it had closed already
        ends = (socket.iter_bytes(), socket.send_bytes, socket.send_text)
        await socket.close(await keep_link(parts.ledger, parts.machines, key, *ends))
