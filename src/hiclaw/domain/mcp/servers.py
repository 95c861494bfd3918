"""What the admin registers, and the connection that it comes to."""

from importlib import resources
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.fields import Body, Duration, Text, Variable, seconds
from hiclaw.domain.mcp import loading, openapi, rest
from hiclaw.domain.mcp.definitions import Definition, HeaderName, Transport
from hiclaw.domain.mcp.masking import in_headers, in_url, named_as_secret
from hiclaw.domain.records import Json

MAX_DOCUMENT_BYTES = 16 << 20
MAX_RESULT_BYTES = 4 << 20
MAX_CALL_SECONDS = 900

_SOURCES = ("url", "command", "template", "openapi", "preset")
_GOES_WITH = {
    "transport": ("url",),
    "env": ("command",),
    "secrets": ("command",),
    "files": ("command",),
    "config": ("template", "preset"),
    "api_url": ("template", "openapi", "preset"),
    "headers": ("url", "template", "openapi", "preset"),
    "credential": ("url", "template", "openapi", "preset"),
}


class ServerFailed(Refusal):
    """The server could not be reached, or did not answer properly."""

    status = 502


def canonical(name: str) -> str:
    """Upstream writes a server's name both with and without this prefix."""
    return name.removeprefix("mcp-")


class Connection(Body):
    """All that is needed to reach a server. It is stored encrypted."""

    kind: Literal["http", "sse", "stdio", "rest"]
    address: str  # safe to show
    url: str = ""
    headers: dict[str, str] = {}
    command: str = ""
    env: dict[str, str] = {}
    files: str = ""
    definition: Definition | None = None
    secrets: list[str] = []
    call_seconds: float
    idle_seconds: float


class Registration(Body):
    url: Text = ""
    transport: Transport = "http"
    command: Text = ""
    template: str = ""
    openapi: str = ""
    preset: Literal["github"] | None = None
    credential: Text = ""
    headers: dict[HeaderName, Text] = {}
    config: dict[str, Text] = {}
    api_url: Text = ""
    env: dict[Variable, Text] = {}
    secrets: dict[Variable, Text] = {}
    files: Annotated[str, Field(pattern="^([0-9a-f]{64})?$")] = ""
    timeout: Duration | None = None
    idle_timeout: Duration = "5m"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [source for source in _SOURCES if getattr(self, source)]
        if len(sources) != 1:
            raise ValueError(f"give exactly one of {', '.join(_SOURCES)}")
        for option, allowed in _GOES_WITH.items():
            if option in self.model_fields_set and sources[0] not in allowed:
                raise ValueError(f"{option} goes with {' or '.join(allowed)}, not {sources[0]}")
        if self.timeout and not 0 < seconds(self.timeout) <= MAX_CALL_SECONDS:
            raise ValueError(f"timeout must be above zero and at most {MAX_CALL_SECONDS}s")
        return self

    def connection(self) -> tuple[Connection, list[str]]:
        """Also returns notes for the admin."""
        definition, notes = self._definition()
        default = (definition and definition.server.timeout) or 120_000
        common: Json = {
            "call_seconds": seconds(self.timeout) if self.timeout else default / 1000,
            "idle_seconds": max(seconds(self.idle_timeout), 1),
            "definition": definition,
        }
        common["call_seconds"] = min(common["call_seconds"], MAX_CALL_SECONDS)
        if self.command:
            secrets = [*self.secrets.values(), *named_as_secret(self.env)]
            common |= {"command": self.command, "env": self.env | self.secrets, "files": self.files}
            return Connection(kind="stdio", address="sandbox", secrets=secrets, **common), notes
        kind, url, headers = self.transport, self.url, rest.checked_headers(self.headers)
        secrets = [self.credential, *in_headers(headers)]
        if definition is None:
            bearer = {"authorization": f"Bearer {self.credential}"} if self.credential else {}
            headers = rest.checked_headers(bearer) | headers
        elif definition.server.type == "rest":
            origins = {rest.fixed_origin(definition.server, tool) for tool in definition.tools}
            common |= {"headers": headers, "secrets": secrets + _secrets_in(definition)}
            return Connection(kind="rest", address=", ".join(sorted(origins)), **common), notes
        else:
            kind, url = definition.server.transport, definition.server.url
            secrets += _secrets_in(definition)
            if secured := definition.server.authorisation():
                field = {secured[0].name: secured[1]}
                if secured[0].place == "query":
                    url = rest.with_query(url, field)
                else:
                    headers = rest.checked_headers(field) | headers
        common |= {"address": rest.origin(url), "url": url, "headers": headers}
        secrets += in_url(url)
        return Connection(kind=kind, secrets=secrets, **common), notes

    def _definition(self) -> tuple[Definition | None, list[str]]:
        notes: list[str] = []
        if self.openapi:
            document, notes = openapi.convert(loading.load(self.openapi), self.api_url)
        elif self.preset:
            preset = resources.files("hiclaw.builtin") / f"mcp-{self.preset}.yaml"
            document = loading.load(preset.read_text(encoding="utf-8"))
            document.pop("shared")
        elif self.template:
            document = loading.load(self.template)
        else:
            return None, notes
        definition = Definition.parse(document)
        server = definition.server
        server.config = server.config | self.config
        if self.credential:
            server.config["accessToken"] = self.credential
            for scheme in server.security_schemes:
                scheme.default_credential = self.credential
        elif server.config.get("accessToken") == "":
            raise Invalid("This server needs a credential. Give it with --credential-file.")
        if self.api_url and not self.openapi:
            _move(definition, self.api_url.rstrip("/"))
        return definition, notes


def _move(definition: Definition, api_url: str) -> None:
    """Send the requests to another installation of the same API."""
    requests = [tool.request_template for tool in definition.tools if tool.request_template]
    origins = {"/".join(request.url.split("/")[:3]) for request in requests}
    if len(origins) != 1 or "{" in min(origins):
        raise Invalid("apiUrl needs a template whose tools all spell out the same host.")
    for request in requests:
        request.url = api_url + request.url.removeprefix(min(origins))


def _secrets_in(definition: Definition) -> list[str]:
    server = definition.server
    found = named_as_secret(server.config)
    found += [scheme.default_credential for scheme in server.security_schemes]
    securities = [server.default_upstream_security]
    for request in filter(None, (tool.request_template for tool in definition.tools)):
        found += named_as_secret({h.key: h.value for h in request.headers if "{{" not in h.value})
        securities.append(request.security)
    found += [security.credential for security in securities if security]
    return sorted(set(found))
