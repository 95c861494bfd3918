"""The console's pages. They hold no data: their scripts fetch it from the REST API."""

import json
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from hiclaw.api.context import Books, caller, visitors_language
from hiclaw.domain.errors import Forbidden, Unauthenticated
from hiclaw.operations.personal.preferences import language_of, timezone_of
from hiclaw.settings import Settings

FOLDER = Path(__file__).parent
NAVIGATION = json.loads((FOLDER / "navigation.json").read_bytes())
CHINESE: dict[str, str] = json.loads((FOLDER / "static/zh.json").read_bytes())

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
    # The browser refuses any HTML that does not pass through static/js/chat/markdown.js.
    "require-trusted-types-for 'script'",
    "trusted-types server-markdown",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_PAGE_HEADERS = _HEADERS | {"Cache-Control": "no-store"}
_templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"), autoescape=True, undefined=StrictUndefined
)


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        """Revalidated on each use, so that an upgrade never mixes old modules with new."""
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS | {"Cache-Control": "no-cache"})
        return response


def add_to(app: FastAPI) -> None:
    router = APIRouter(include_in_schema=False)
    for name in ("login", "invite", "forgotten"):
        router.get(f"/{name}")(_entrance)
    for path in NAVIGATION["routes"]:
        router.get(path)(_shell)
    app.include_router(router)
    app.mount("/static", _Assets(directory=FOLDER / "static"))


async def _entrance(request: Request, ledger: Books) -> Response:
    language = visitors_language(request, ledger.settings)
    return _page(request.url.path.rpartition("/")[2], ledger.settings, language, "")


async def _shell(request: Request, ledger: Books) -> Response:
    try:
        account = (await caller(request)).account
    except (Unauthenticated, Forbidden):
        asked = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
        back = "" if asked == "/" else f"?next={quote(asked)}"
        return RedirectResponse(f"/login{back}", 303, _PAGE_HEADERS)
    settings = ledger.settings
    return _page("shell", settings, language_of(account, settings), timezone_of(account, settings))


def _page(name: str, settings: Settings, language: str, timezone: str) -> Response:
    catalogue = CHINESE if language == "zh" else {}
    html = _templates.get_template(f"{name}.html").render(
        t=lambda english: catalogue.get(english, english.partition("##")[0]),
        # The region chooses simplified characters where a font has several forms.
        language="zh-CN" if language == "zh" else language,
        timezone=timezone,
        navigation=json.dumps(NAVIGATION),
        banner=settings.banner,
        sends_mail=bool(settings.smtp_host),
    )
    return HTMLResponse(html, headers=_PAGE_HEADERS)
