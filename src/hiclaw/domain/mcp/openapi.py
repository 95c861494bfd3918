"""An OpenAPI 3 document, turned into upstream's format with one tool for each operation."""

import re
from typing import Any
from urllib.parse import unquote

from hiclaw.domain.errors import Invalid
from hiclaw.domain.mcp.definitions import METHODS
from hiclaw.domain.mcp.rest import FORM
from hiclaw.domain.mcp.values import child
from hiclaw.domain.records import Json

MAX_SCHEMA_DEPTH = 6
MAX_SCHEMAS_PER_TOOL = 500
_KEYWORDS = ("description", "enum", "format", "minimum", "maximum", "pattern", "maxLength")


class _Unsupported(Exception):
    pass


def convert(document: Json, api_url: str) -> tuple[Json, list[str]]:
    """The definition, and a note on each operation that was left out."""
    if not str(document.get("openapi", "")).startswith("3"):
        raise Invalid("This is not an OpenAPI 3 document. Convert a Swagger 2 file first.")
    try:
        return _convert(document, (api_url or _server_url(document)).rstrip("/"))
    except (AttributeError, TypeError, LookupError, _Unsupported) as fault:
        raise Invalid(f"The OpenAPI document is malformed ({fault}).") from None


def _server_url(document: Json) -> str:
    server = (document.get("servers") or [{}])[0]
    url = str(server.get("url", ""))
    for name, variable in server.get("variables", {}).items():
        url = url.replace(f"{{{name}}}", str(variable["default"]))
    if "://" not in url:
        raise Invalid("The OpenAPI document names no host. Give one with --api-url.")
    return url


def _convert(document: Json, base: str) -> tuple[Json, list[str]]:
    declared = document.get("components", {}).get("securitySchemes", {})
    schemes = [_scheme(name, _resolved(document, one)) for name, one in declared.items()]
    usable = [scheme for scheme in schemes if scheme] or [{"id": "default", "type": "http"}]
    ids = [scheme["id"] for scheme in usable]
    tools: dict[str, Json] = {}
    notes = []
    for path, item in document.get("paths", {}).items():
        if not path.startswith("/"):
            continue
        item = _resolved(document, item)
        for method in (method for method in METHODS if method.lower() in item):
            operation = item[method.lower()]
            try:
                tool = _Operation(document).tool(item, operation, method, base + path)
            except _Unsupported as reason:
                notes.append(f"{method} {path} is left out: {reason}")
                continue
            wanted = operation.get("security", document.get("security")) or []
            if scheme := next((name for one in wanted for name in one if name in ids), None):
                tool["requestTemplate"]["security"] = {"id": scheme}
            name = operation.get("operationId") or f"{method.lower()} {path}"
            name = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_")[:100] or "call"
            name += f"_{len(tools)}" * (name in tools)
            tools[name] = {"name": name, **tool}
    server = {"securitySchemes": usable, "defaultUpstreamSecurity": {"id": ids[0]}}
    return {"server": server, "tools": list(tools.values())}, notes


def _scheme(name: str, scheme: Json) -> Json | None:
    if scheme["type"] == "apiKey":
        found = {"id": name, "type": "apiKey", "in": scheme["in"], "name": scheme["name"]}
        return found if scheme["in"] != "cookie" else None
    kind = scheme.get("scheme", "bearer").lower()  # an OAuth token is sent as a bearer token
    return {"id": name, "type": "http", "scheme": kind} if kind in ("bearer", "basic") else None


def _resolved(document: Json, node: Any) -> Json:
    for _ in range(20):
        if not isinstance(node, dict) or "$ref" not in node:
            return node if isinstance(node, dict) else {}
        reference, node = node["$ref"], document
        for key in reference.split("/")[1:]:
            node = child(node, unquote(key).replace("~1", "/").replace("~0", "~"))
        if not reference.startswith("#/") or node is None:
            raise _Unsupported(f"{reference} is not in this file")
    raise _Unsupported("its references form a loop")


class _Operation:
    def __init__(self, document: Json) -> None:
        self._document, self._schemas = document, 0

    def tool(self, item: Json, operation: Json, method: str, url: str) -> Json:
        arguments: dict[str, Json] = {}
        for listed in (*item.get("parameters", ()), *operation.get("parameters", ())):
            parameter = _resolved(self._document, listed)
            name, place = parameter["name"], parameter["in"]
            if place == "header" and name.lower() in ("authorization", "accept", "content-type"):
                continue  # as the specification says
            if arguments.get(name, {}).get("position", place) != place:
                raise _Unsupported(f"it has two parameters named {name}")
            arguments[name] = self._schema(parameter.get("schema")) | {
                **{key: parameter[key] for key in ("description",) if key in parameter},
                "name": name,
                "position": place,
                "required": place == "path" or bool(parameter.get("required")),
            }
        request = {"url": url, "method": method}
        if body := _resolved(self._document, operation.get("requestBody")):
            request |= self._body(body, arguments)
        about = " ".join(filter(None, (operation.get("summary"), operation.get("description"))))
        return {
            "description": about[:1000],
            "args": list(arguments.values()),
            "requestTemplate": request,
        }

    def _body(self, body: Json, arguments: dict[str, Json]) -> Json:
        """Adds the body's fields to `arguments`, or else the body as a whole."""
        content, needed = body.get("content", {}), bool(body.get("required"))
        kind = next((k for k in content if "json" in k), FORM if FORM in content else None)
        if kind is None:
            raise _Unsupported("its body is neither JSON nor a form")
        schema = self._schema(content[kind].get("schema"))
        fields, headers = schema.get("properties", {}), [{"key": "Content-Type", "value": kind}]
        if fields and not fields.keys() & arguments.keys():
            for name, field in fields.items():
                required = needed and name in schema.get("required", ())
                arguments[name] = field | {"name": name, "position": "body", "required": required}
            return {
                "headers": headers,
                "argsToFormBody" if kind == FORM else "argsToJsonBody": True,
            }
        if kind == FORM or "body" in arguments:
            raise _Unsupported("its body's fields cannot be told from its parameters")
        arguments["body"] = schema | {"name": "body", "required": needed}
        return {"headers": headers, "body": "{{toJson .args.body}}"}

    def _schema(self, node: Any, depth: int = 0) -> Json:
        """Without references. Past the limits, anything is allowed and the API decides."""
        self._schemas += 1
        if depth > MAX_SCHEMA_DEPTH or (depth > 1 and self._schemas > MAX_SCHEMAS_PER_TOOL):
            return {}
        schema = _resolved(self._document, node)
        plain = {keyword: schema[keyword] for keyword in _KEYWORDS if keyword in schema}
        kinds = schema.get("type", [])
        kinds = [kind for kind in ([kinds] if isinstance(kinds, str) else kinds) if kind != "null"]
        if len(kinds) == 1:
            plain["type"] = kinds[0]
        if "items" in schema:
            plain["items"] = self._schema(schema["items"], depth + 1)
        if options := schema.get("oneOf") or schema.get("anyOf"):
            plain["anyOf"] = [self._schema(option, depth + 1) for option in options]
        fields = {
            name: self._schema(field, depth + 1)
            for name, field in schema.get("properties", {}).items()
            if not _resolved(self._document, field).get("readOnly")
        }
        required = list(schema["required"]) if isinstance(schema.get("required"), list) else []
        for part in schema.get("allOf", ()):
            merged = self._schema(part, depth + 1)
            fields |= merged.pop("properties", {})
            required += merged.pop("required", [])
            plain = merged | plain
        if fields:
            plain |= {"properties": fields, "required": [n for n in fields if n in required]}
        return plain
