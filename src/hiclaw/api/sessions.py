"""Logging in and out, passwords and invitations."""

from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Request, Response
from pydantic import Field

from hiclaw.api.context import Books, Parts, Who, secret_of, session_cookie
from hiclaw.control import reset_mail
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Account, Json
from hiclaw.ledger.database import Ledger
from hiclaw.operations.authority import credentials
from hiclaw.operations.personal import preferences
from hiclaw.settings import Settings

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


class Forgotten(Body):
    name: Line


class Preferences(Body):
    language: Literal["", "en", "zh"] | None = None
    timezone: Annotated[str, Field(max_length=100)] | None = None


@router.post("/login")
async def log_in(body: Login, parts: Parts, request: Request, response: Response) -> Json:
    """Gives a `token` that lasts 30 days. It needs none."""
    account = await parts.logins.check(body.name, body.password)
    return await _open_session(parts.ledger, account, request, response)


@router.post("/logout", status_code=204)
async def log_out(_: Who, ledger: Books, request: Request, response: Response) -> None:
    """Ends this login."""
    await ledger.write(credentials.close_session, secret_of(request))
    response.delete_cookie(session_cookie(request), secure=ledger.settings.url.startswith("https:"))


@router.get("/me")
async def me(actor: Who, ledger: Books) -> Json:
    """Who the caller is, with their language and time zone."""
    return _described(actor.account, ledger.settings)


@router.patch("/me")
async def choose(body: Preferences, actor: Who, ledger: Books) -> Json:
    """An empty language or time zone follows the host."""
    account = await ledger.write(preferences.choose, actor, body.language, body.timezone)
    return _described(account, ledger.settings)


@router.post("/login/forgotten", status_code=204)
async def forgotten(body: Forgotten, parts: Parts, later: BackgroundTasks) -> None:
    """Starts a password reset, without a token. Neither the answer nor its delay tells whether the
    name exists."""
    parts.logins.count_reset()
    later.add_task(reset_mail.send, parts.ledger, body.name)


@router.post("/me/password")
async def change_password(
    body: PasswordChange, actor: Who, parts: Parts, request: Request, response: Response
) -> Json:
    """Changes the password, and ends the person's other logins."""
    account = await parts.logins.check(actor.name, body.current)
    password_hash = await parts.logins.hash(body.password)
    account = await parts.ledger.write(credentials.set_password, actor, account, password_hash)
    return await _open_session(parts.ledger, account, request, response)


@router.post("/humans/{name}/invite")
async def invite(name: str, actor: Who, ledger: Books) -> Json:
    """Admin only. A link that sets the password, once and within seven days."""
    return {"name": name, "link": await ledger.write(credentials.invite, actor, name)}


@router.post("/login/invitation")
async def accept(body: Invitation, parts: Parts, request: Request, response: Response) -> Json:
    """Sets a password with the `token` of such a link."""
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
    return _described(account, ledger.settings) | {"token": token}


def _described(account: Account, settings: Settings) -> Json:
    return {
        "name": account.name,
        "login": account.handle,
        "displayName": account.display_name,
        "role": account.role,
        "permissionLevel": account.level or None,
        "room": account.room,
        "language": preferences.language_of(account, settings),
        "timezone": preferences.timezone_of(account, settings),
        "chosen": {"language": account.language, "timezone": account.timezone},
    }
