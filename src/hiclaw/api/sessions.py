"""Logging in and out, passwords and invitations."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from hiclaw.api.context import Books, Parts, Who, secret_of, session_cookie
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Account, Json
from hiclaw.ledger.database import Ledger
from hiclaw.operations import credentials

router = APIRouter(tags=["sessions"])
Secret = Annotated[str, Field(max_length=1024)]
NewPassword = Annotated[str, Field(min_length=8, max_length=1024)]


class Login(Body):
    name: Line
    password: Secret


class Invitation(Body):
    token: Secret
    password: NewPassword


class PasswordChange(Body):
    current: Secret
    password: NewPassword


@router.post("/login")
async def log_in(body: Login, parts: Parts, request: Request, response: Response) -> Json:
    account = await parts.logins.check(body.name, body.password)
    return await _open_session(parts.ledger, account, request, response)


@router.post("/logout", status_code=204)
async def log_out(_: Who, ledger: Books, request: Request, response: Response) -> None:
    await ledger.write(credentials.close_session, secret_of(request))
    response.delete_cookie(session_cookie(request), secure=ledger.settings.url.startswith("https:"))


@router.get("/me")
async def me(actor: Who) -> Json:
    return _described(actor.account)


@router.post("/me/password")
async def change_password(
    body: PasswordChange, actor: Who, parts: Parts, request: Request, response: Response
) -> Json:
    account = await parts.logins.check(actor.name, body.current)
    password_hash = await parts.logins.hash(body.password)
    account = await parts.ledger.write(credentials.set_password, actor, account, password_hash)
    return await _open_session(parts.ledger, account, request, response)


@router.post("/humans/{name}/invite")
async def invite(name: str, actor: Who, ledger: Books) -> Json:
    return {"name": name, "link": await ledger.write(credentials.invite, actor, name)}


@router.post("/login/invitation")
async def accept(body: Invitation, parts: Parts, request: Request, response: Response) -> Json:
    await parts.ledger.read(credentials.invited, body.token)
    password_hash = await parts.logins.hash(body.password)
    account = await parts.ledger.write(credentials.accept_invitation, body.token, password_hash)
    return await _open_session(parts.ledger, account, request, response)


async def _open_session(
    ledger: Ledger, account: Account, request: Request, response: Response
) -> Json:
    token = await ledger.write(credentials.open_session, account)
    response.set_cookie(
        session_cookie(request),
        token,
        max_age=credentials.SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure=ledger.settings.url.startswith("https:"),
    )
    return _described(account) | {"token": token}


def _described(account: Account) -> Json:
    return {
        "name": account.name,
        "login": account.handle,
        "displayName": account.display_name,
        "role": account.role,
        "permissionLevel": account.level or None,
        "room": account.room,
    }
