"""From a tool's arguments to an HTTP request. An argument fills its own place and no other."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from hiclaw.domain.errors import Invalid, choices
from hiclaw.domain.mcp.definitions import RequestTemplate, RestTool, ServerSection
from hiclaw.domain.mcp.templates import Piece, Template
from hiclaw.domain.mcp.values import to_json, to_text
from hiclaw.domain.records import Json

FORM = "application/x-www-form-urlencoded"
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


@dataclass(frozen=True, slots=True)
class HttpRequest:
    method: str
    url: str
    headers: dict[str, str]  # names in lower case
    body: bytes | None


def origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise Invalid("A URL must start with http:// or https://, followed by a host.")
    if "@" in parts.netloc:
        raise Invalid("A URL cannot hold a password. Give it as the credential or in a header.")
    return f"{parts.scheme}://{parts.netloc}"


def fixed_origin(server: ServerSection, tool: RestTool) -> str:
    """Where the tool's requests go, whatever its arguments are."""
    start, is_all = _url_template(tool).fixed_start({"config": server.config})
    if not is_all and not re.match(r"[^/]*//[^/?#]*[/?]", start):
        raise Invalid(f"{tool.name}: the URL's host must be fixed, and cannot use an argument.")
    try:
        return origin(start)
    except Invalid as fault:
        raise Invalid(f"{tool.name}: {fault}") from None


def with_query(url: str, fields: Json) -> str:
    return url + "?&"["?" in url] + _encoded(fields) if fields else url


def checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise Invalid(f"The {name} header can hold only one line of printable ASCII.")
    return {name.lower(): value.strip() for name, value in headers.items()}


def build(server: ServerSection, tool: RestTool, given: Json, extra: dict[str, str]) -> HttpRequest:
    """`extra` holds the admin's own headers, which win over the template's."""
    template, arguments = _request_of(tool), _checked_arguments(tool, given)
    data = {"args": arguments, "config": server.config}
    as_body = template.args_to_json_body or template.args_to_form_body
    unplaced = "query" if template.args_to_url_param else "body" if as_body else ""
    placed: dict[str, Json] = {place: {} for place in ("query", "header", "cookie", "body")}
    for argument in tool.args:
        in_url = _placeholder(argument.name).search(template.url)
        place = argument.position or ("path" if in_url else unplaced)
        if argument.name in arguments and place in placed:
            placed[place][argument.name] = arguments[argument.name]
    headers = {name: to_text(value) for name, value in placed["header"].items()}
    if placed["cookie"]:
        headers["cookie"] = _encoded(placed["cookie"]).replace("&", "; ")
    headers = checked_headers(headers)
    headers |= checked_headers({h.key: Template(h.value).render(data) for h in template.headers})
    if secured := server.authorisation(template.security):
        if secured[0].place == "query":
            placed["query"][secured[0].name] = secured[1]
        else:
            headers |= checked_headers({secured[0].name: secured[1]})
    headers |= checked_headers(extra)
    body = _body(template, data, placed["body"], headers)
    url = with_query(_url(_url_template(tool).pieces(data), template.method), placed["query"])
    return HttpRequest(template.method, url, headers, None if body is None else body.encode())


def result_text(tool: RestTool, status: int, body: str) -> str:
    shape = tool.response_template
    if status >= 300:
        return f"HTTP {status}: {_shaped(tool.error_response_template, body)}"
    return shape.prepend_body + (_shaped(shape.body, body) or f"HTTP {status}") + shape.append_body


def _shaped(source: str, body: str) -> str:
    """The request has had its effect, so a reply that does not fit is returned as it came."""
    try:
        return Template(source).render(json.loads(body)) if source else body
    except (ValueError, RecursionError, Invalid):
        return body


def _request_of(tool: RestTool) -> RequestTemplate:
    assert tool.request_template, "a definition is checked when it is read"
    return tool.request_template


def _checked_arguments(tool: RestTool, given: Json) -> Json:
    names = [argument.name for argument in tool.args]
    for name in given:
        if name not in names:
            raise Invalid(f"There is no argument {name[:80]!r}. Valid: {choices(name, names)}.")
    arguments = {}
    for argument in tool.args:
        value, allowed = given.get(argument.name), (argument.model_extra or {}).get("enum")
        if value is None:
            value = argument.default
        elif argument.type and type(value) not in _TYPES[argument.type]:
            raise Invalid(f"{argument.name} must be of type {argument.type}.")
        elif isinstance(allowed, list) and value not in allowed:
            raise Invalid(f"{argument.name} must be one of {to_json(allowed)}.")
        if value is not None:
            arguments[argument.name] = value
        elif argument.required:
            raise Invalid(f"{argument.name} is required.")
    return arguments


def _placeholder(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\{{)\{{{re.escape(name)}\}}")


def _url_template(tool: RestTool) -> Template:
    source = _request_of(tool).url
    for argument in tool.args:
        action = f"{{{{index .args {to_json(argument.name)}}}}}"
        source = action.join(_placeholder(argument.name).split(source))
    return Template(source)


def _url(pieces: list[Piece], method: str) -> str:
    url, left_out = "", False
    for piece in pieces:
        left_out |= piece.source != "author" and not piece.text and "?" not in url
        url += quote(piece.text, safe="") if piece.source == "value" else piece.text
    path = urlsplit(url).path
    # Some servers decode a path before they resolve it.
    if {".", ".."} & set(re.split(r"[/\\;]", unquote(path))):
        raise Invalid("An argument in the URL's path cannot have '.' or '..' as a part.")
    if left_out and ("//" in path or (path.endswith("/") and method != "GET")):
        raise Invalid("An argument in the URL's path cannot be empty.")
    return url


def _encoded(fields: Json) -> str:
    pairs = [
        (name, to_text(item))
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    return urlencode(pairs, quote_via=quote)


def _body(template: RequestTemplate, data: Json, fields: Json, headers: Json) -> str | None:
    """Also sets the content type, unless the template has."""
    is_form = template.args_to_form_body or FORM in headers.get("content-type", "")
    if not template.body:
        if not (fields or template.args_to_json_body or template.args_to_form_body):
            return None
        headers.setdefault("content-type", FORM if is_form else "application/json")
        return _encoded(fields) if is_form else to_json(fields)
    pieces = Template(template.body).pieces(data)
    if is_form:
        return "".join(quote(p.text, safe="") if p.source == "value" else p.text for p in pieces)
    plain = "".join(piece.text for piece in pieces)
    guess = "application/json" if plain.lstrip().startswith(("{", "[")) else "text/plain"
    return _as_json(pieces) if "json" in headers.setdefault("content-type", guess) else plain


def _as_json(pieces: list[Piece]) -> str:
    """A value is escaped inside a string, and is exactly one JSON value outside of one."""
    parts, in_string = [], False
    for text, source in pieces:
        if source == "author":
            in_string ^= re.sub(r"\\.", "", text).count('"') % 2 == 1
            parts.append(text)
        else:
            parts.append(to_json(text)[1:-1] if in_string else to_json(_one_value(text)))
    return "".join(parts)


def _one_value(text: str) -> Any:
    try:
        return json.loads(text or "null", parse_constant=str)
    except (ValueError, RecursionError):
        return text
