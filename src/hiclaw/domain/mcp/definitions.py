"""Upstream's YAML format, which describes a REST API as tools or names an MCP server to proxy."""

import base64
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from hiclaw.domain.fields import Body, any_case
from hiclaw.domain.mcp.templates import Template
from hiclaw.domain.records import Json

MAX_TOOLS = 2000
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
TOOL_NAME = r"[\w./:-]{1,128}"


def _template(source: str) -> str:
    Template(source)
    return source


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}", name):
        raise ValueError("is not a header's name")
    if name.lower() in ("host", "content-length", "transfer-encoding", "connection"):
        raise ValueError(f"the {name} header cannot be set")
    return name


Source = Annotated[str, Field(max_length=100_000), AfterValidator(_template)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
Transport = Annotated[Literal["http", "sse"], any_case("http", "sse")]


class Argument(BaseModel):
    """Any further field is a keyword of its JSON Schema."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    name: Annotated[str, Field(min_length=1, max_length=200)]
    type: Literal["string", "number", "integer", "boolean", "array", "object"] | None = None
    required: bool = False
    default: Any = None
    position: Literal["path", "query", "header", "cookie", "body"] | None = None

    @model_validator(mode="after")
    def _named_for_its_place(self) -> Self:
        if self.position in ("header", "cookie"):
            _header_name(self.name)
        return self

    @property
    def json_schema(self) -> Json:
        return self.model_dump(exclude={"name", "required", "position"}, exclude_none=True)


class Header(Body):
    key: HeaderName
    value: Source


class Security(Body):
    id: str
    credential: str = ""
    passthrough: bool = False

    @model_validator(mode="after")
    def _keeps_our_keys(self) -> Self:
        if self.passthrough:
            raise ValueError("passthrough would give an agent's key to the server; remove it")
        return self


class Scheme(Body):
    id: str
    type: Literal["http", "apiKey"]
    scheme: Annotated[Literal["bearer", "basic"], any_case("bearer", "basic")] = "bearer"
    place: Annotated[Literal["header", "query"], Field(alias="in")] = "header"
    name: HeaderName = "Authorization"
    default_credential: str = ""

    def value(self, credential: str) -> str:
        if self.type == "apiKey":
            return credential
        if self.scheme == "basic" and ":" in credential:
            credential = base64.b64encode(credential.encode()).decode()
        return f"{self.scheme.title()} {credential}"


class RequestTemplate(Body):
    url: Source
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], any_case(*METHODS)
    ] = "GET"
    headers: list[Header] = []
    body: Source = ""
    args_to_url_param: bool = False
    args_to_json_body: bool = False
    args_to_form_body: bool = False
    security: Security | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = (self.body, self.args_to_url_param, self.args_to_json_body, self.args_to_form_body)
        if sum(map(bool, ways)) > 1:
            raise ValueError(
                "give at most one of body, argsToUrlParam, argsToJsonBody and argsToFormBody"
            )
        return self


class ResponseTemplate(Body):
    body: Source = ""
    prepend_body: str = ""
    append_body: str = ""


class RestTool(Body):
    name: Annotated[str, Field(pattern=f"^{TOOL_NAME}$")]
    description: str = ""
    args: list[Argument] = []
    request_template: RequestTemplate | None = None  # a proxied server's tools have none
    response_template: ResponseTemplate = Field(default_factory=ResponseTemplate)
    error_response_template: Source = ""
    output_schema: Json = {}
    security: Security | None = None

    @property
    def listing(self) -> Json:
        schema = {
            "type": "object",
            "properties": {argument.name: argument.json_schema for argument in self.args},
            "required": [argument.name for argument in self.args if argument.required],
        }
        return {"name": self.name, "description": self.description, "inputSchema": schema}


class ServerSection(Body):
    name: str = ""
    type: Literal["rest", "mcp-proxy"] = "rest"
    config: Json = {}
    allow_tools: list[str] | None = None
    transport: Transport = "http"
    url: Annotated[str, Field(alias="mcpServerURL")] = ""
    timeout: Annotated[int, Field(gt=0)] | None = None  # milliseconds
    security_schemes: list[Scheme] = []
    default_upstream_security: Security | None = None
    default_downstream_security: Security | None = None

    def authorisation(self, security: Security | None = None) -> tuple[Scheme, str] | None:
        """The scheme that a request uses, and the value that it sends."""
        security = security or self.default_upstream_security
        if security is None:
            return None
        scheme = next((s for s in self.security_schemes if s.id == security.id), None)
        if scheme is None:
            raise ValueError(f"securitySchemes has no {security.id!r}")
        credential = security.credential or scheme.default_credential
        return (scheme, scheme.value(credential)) if credential else None


class Definition(Body):
    server: ServerSection
    tools: Annotated[list[RestTool], Field(max_length=MAX_TOOLS)] = []
    allow_tools: list[str] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.server.authorisation()
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise ValueError("two tools have the same name")
        for tool in self.tools:
            if tool.request_template:
                self.server.authorisation(tool.request_template.security)
            elif self.server.type == "rest":
                raise ValueError(f"the tool {tool.name} has no requestTemplate")
        return self

    def offers(self, tool: str) -> bool:
        lists = (self.allow_tools, self.server.allow_tools, [t.name for t in self.tools] or None)
        return all(names is None or tool in names for names in lists)
