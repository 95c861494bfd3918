"""Skills and Worker templates in a Nacos registry."""

import base64
from contextlib import suppress
from urllib.parse import SplitResult, parse_qs, unquote

from hiclaw.domain import keys, text
from hiclaw.domain.errors import Forbidden, Invalid, NotFound
from hiclaw.domain.records import Json
from hiclaw.registries import web
from hiclaw.registries.web import Listed, Login, Unavailable
from hiclaw.settings import Settings

DEFAULT_PORT = 8848
MAX_DOWNLOAD_BYTES = 32 << 20
MAX_RESULTS = 100
_LOGIN_PATHS = ("v3/auth/user/login", "v1/auth/login")
_FORM = "nacos://host[:port]/namespace[/name[/version or /label:name]]"


class Nacos:
    """`uri` is `nacos://[user:pass@]host[:port]/namespace[/name[/version or /label:x]]`.

    The login in the settings goes only to a host that the settings name.
    """

    def __init__(self, settings: Settings, uri: str, login: Login | None = None) -> None:
        parts, own_login = web.split_login(uri)
        names = [unquote(name) for name in parts.path.split("/") if name]
        if parts.scheme != "nacos" or len(names) > 3:
            raise Invalid(f"A Nacos address has the form {_FORM}.")
        namespace, self.name, self.version = (*names, "", "", "")[:3]
        self.namespace = namespace or "public"
        self.address = _address(parts)
        self.registry = f"nacos://{self.address}/{self.namespace}"  # safe to store and show
        self._login, self._token = login or own_login, ""
        auth_type = parse_qs(parts.query).get("authType", ["nacos"])[0]
        if auth_type == "none":
            self._login = None
        elif auth_type != "nacos":
            raise Invalid(f"authType {auth_type[:40]} is not supported. Use nacos or none.")
        elif not self._login:
            self._login, self._token = _configured_login(settings, self.address)

    async def find_templates(self, words: str = "") -> list[Listed]:
        """Enabled, published templates whose name has `words`."""
        items = await self._list("agentspecs", "agentSpecName", words)
        usable = (item for item in items if item.get("enable", True) and item.get("onlineCnt") != 0)
        return [_listed(item) for item in usable]

    async def fetch_template(
        self, name: str = "", version: str = ""
    ) -> dict[str, tuple[bytes, bool]]:
        """The files of a Worker package, as `read_archive` gives them. Defaults to the URI's."""
        template = self._data(await self._fetch("agentspecs", name, version))
        resources = template.get("resource")
        files = {"manifest.json": (str(template.get("content") or "{}").encode(), False)}
        for item in web.objects_in(list(resources.values()) if isinstance(resources, dict) else []):
            folder, path = str(item.get("type") or "").strip("/"), str(item.get("name") or "")
            if folder and not path.startswith(f"{folder}/"):
                path = f"{folder}/{path}"
            content = _content(item, keys.checked(path))
            files[path] = (content, content.startswith(b"#!"))
        return files

    async def find_skills(self, words: str = "") -> list[Listed]:
        return [_listed(item) for item in await self._list("skills", "skillName", words)]

    async def fetch_skill(self, name: str = "", version: str = "") -> bytes:
        """A ZIP archive."""
        answer = await self._fetch("skills", name, version)
        if answer.document():
            self._data(answer)
        return answer.content

    async def _list(self, kind: str, field: str, words: str) -> list[Json]:
        query = {field: words, "search": "blur", "pageNo": "1", "pageSize": str(MAX_RESULTS)}
        answer = await self._get(f"admin/ai/{kind}/list", query, web.MAX_LISTING_BYTES)
        items = web.objects_in(self._data(answer).get("pageItems"))
        return [item for item in items if item.get("name")][:MAX_RESULTS]

    async def _fetch(self, kind: str, name: str, version: str) -> web.Answer:
        name, version = name or self.name, version or self.version
        if not name:
            raise Invalid(f"The address names nothing to fetch. Its form is {_FORM}.")
        query = {"name": name}
        if version:
            which = "label" if version.startswith("label:") else "version"
            query[which] = version.removeprefix("label:")
        try:
            return await self._get(f"client/ai/{kind}", query, MAX_DOWNLOAD_BYTES)
        except NotFound:
            wanted = f"{name} {version}".strip()
            raise NotFound(f"{wanted} was not found in {self.registry}.") from None

    async def _get(self, path: str, query: dict[str, str], most_bytes: int) -> web.Answer:
        if self._login and not self._token:
            self._token = await self._log_in(self._login)
        answer = await web.request(
            f"http://{self.address}/nacos/v3/{path}",
            most_bytes,
            query={"namespaceId": self.namespace, **query},
            headers={"Authorization": f"Bearer {self._token}"} if self._token else None,
        )
        if answer.status in (401, 403):
            raise Forbidden(
                f"Nacos at {self.address} refused access. Set HICLAW_NACOS_USERNAME and "
                "HICLAW_NACOS_PASSWORD, and name this host in HICLAW_NACOS_REGISTRY_URI."
            )
        if answer.status != 200:
            kind = NotFound if answer.status == 404 else Unavailable
            raise kind(f"Nacos at {self.address} answered HTTP {answer.status}.")
        return answer

    async def _log_in(self, login: Login) -> str:
        form = {"username": login.user, "password": login.password}
        for path in _LOGIN_PATHS:
            url = f"http://{self.address}/nacos/{path}"
            document = (await web.request(url, web.MAX_LISTING_BYTES, form=form)).document()
            for holder in web.objects_in([document, document.get("data")]):
                if token := holder.get("accessToken"):
                    return str(token)
        raise Forbidden(f"Nacos at {self.address} refused the login. Check the name and password.")

    def _data(self, answer: web.Answer) -> Json:
        document = answer.document()
        data = document.get("data")
        if document.get("code") != 0 or not isinstance(data, dict):
            why = text.one_line(str(document.get("message") or "not a Nacos reply"), 200)
            raise Unavailable(f"Nacos at {self.address} answered: {why}")
        return data


def _address(parts: SplitResult) -> str:
    host = parts.netloc.lower()
    return host if parts.port else f"{host.removesuffix(':')}:{DEFAULT_PORT}"


def _configured_login(settings: Settings, address: str) -> tuple[Login | None, str]:
    for uri in (settings.nacos_registry_uri, settings.skills_api_url):
        with suppress(Invalid):
            parts, login = web.split_login(uri)
            if parts.scheme == "nacos" and _address(parts) == address:
                if login:
                    return login, ""
                if settings.nacos_username:
                    login = Login(
                        settings.nacos_username, settings.nacos_password.get_secret_value()
                    )
                return login, settings.nacos_token.get_secret_value()
    return None, ""


def _listed(item: Json) -> Listed:
    name = text.one_line(str(item["name"]), 200)
    return Listed(name, name, text.one_line(str(item.get("description") or "")))


def _content(resource: Json, path: str) -> bytes:
    content, metadata = str(resource.get("content") or ""), resource.get("metadata")
    if not isinstance(metadata, dict) or metadata.get("encoding") != "base64":
        return content.encode()
    try:
        return base64.b64decode(content)
    except ValueError:
        raise Invalid(f"The template's file {path} is not valid base64.") from None
