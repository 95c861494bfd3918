"""Searching the skill registry, and the skills that were installed."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field, SecretStr

from hiclaw.api import intake
from hiclaw.api.context import Books, Who
from hiclaw.domain import access
from hiclaw.domain.fields import Body, Line, Title
from hiclaw.domain.records import Json
from hiclaw.files.unzip import MAX_ARCHIVE_BYTES
from hiclaw.operations.library import skill_installs
from hiclaw.registries.installer import Installer
from hiclaw.registries.web import Login

router = APIRouter(tags=["registries"])
Word = Annotated[str, Query(max_length=200)]


class Scoped(Body):
    scope: Title


class Confirmable(Scoped):
    accept: Line = ""


class Update(Confirmable):
    version: Line | None = None
    login: Annotated[SecretStr, Field(max_length=2000)] | None = None

    @property
    def as_login(self) -> Login | None:
        if not self.login:
            return None
        user, _, password = self.login.get_secret_value().partition(":")
        return Login(user, password)


class Install(Update):
    source: Annotated[str, Field(min_length=1, max_length=2000)]
    skill: Line = ""


class Promotion(Confirmable):
    scope: Title = skill_installs.EVERYONE
    agent: Title


class Rollback(Scoped):
    to: Annotated[int, Field(ge=1, le=1 << 62)] | None = None


@router.get("/skill-registry")
async def search(actor: Who, ledger: Books, q: Word = "") -> Json:
    """Searches the registry."""
    found = [
        {
            "source": s.reference,
            "name": s.name,
            "description": s.description,
            "installs": s.installs,
        }
        for s in await Installer(ledger, actor).search(q)
    ]
    return {"skills": found, "total": len(found)}


@router.get("/skill-installs")
async def listing(actor: Who, ledger: Books, scope: Word = "") -> Json:
    """The installed skills."""
    found = await ledger.read(skill_installs.listing, actor, scope)
    return {"skills": found, "total": len(found)}


@router.post("/skill-installs")
async def install(body: Install, actor: Who, ledger: Books) -> Json:
    """Gives a `state` of `installed`, `unchanged` or `unconfirmed` (repeat with its `sha256` as
    `accept`), or 403 with the reasons for a block."""
    return await Installer(ledger, actor, accepted=body.accept).install(
        body.scope, body.source, body.skill, body.version or "", body.as_login
    )


@router.post("/skill-uploads", max_body_size=MAX_ARCHIVE_BYTES)
async def upload(
    request: Request, actor: Who, ledger: Books, scope: Word, skill: Word = "", accept: Word = ""
) -> Json:
    """Admin only. Installs the body, which is a ZIP."""
    access.require_admin(actor, "upload a skill")
    return await Installer(ledger, actor, accepted=accept).upload(
        scope, await intake.read(request, is_json=False), skill
    )


@router.get("/skill-installs/{name}")
async def versions(name: str, actor: Who, ledger: Books, scope: Word) -> Json:
    """Its versions."""
    found = await ledger.read(skill_installs.versions, actor, scope, name)
    return {"versions": found, "total": len(found)}


@router.post("/skill-installs/{name}/update")
async def update(name: str, body: Update, actor: Who, ledger: Books) -> Json:
    """Fetches it again from its source."""
    installer = Installer(ledger, actor, accepted=body.accept)
    return await installer.update(body.scope, name, body.version, body.as_login)


@router.post("/skill-installs/{name}/promote")
async def promote(name: str, body: Promotion, actor: Who, ledger: Books) -> Json:
    """Copies an agent's own skill to a wider scope."""
    installer = Installer(ledger, actor, accepted=body.accept)
    return await installer.promote(body.agent, name, body.scope)


@router.post("/skill-installs/{name}/rollback")
async def roll_back(name: str, body: Rollback, actor: Who, ledger: Books) -> Json:
    """Admin only. Goes back one version, or to `to`."""
    return await ledger.write(skill_installs.roll_back, actor, body.scope, name, body.to)


@router.delete("/skill-installs/{name}", status_code=204)
async def remove(name: str, actor: Who, ledger: Books, scope: Word) -> None:
    """Admin only. Removes it."""
    await ledger.write(skill_installs.remove, actor, scope, name)
