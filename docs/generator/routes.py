"""The REST API, from its OpenAPI document."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from docs.generator.markdown import code, prose, table
from hiclaw.api import application
from hiclaw.api.context import API_PREFIX

Json = dict[str, Any]
# By the first part of a path. The last section takes the rest.
_SECTIONS = {
    "Tasks": "tasks uploads",
    "Projects and schedules": "projects schedules",
    "Approvals": "approvals",
    "Rooms": "rooms messages events markdown matrix",
    "Resources": "workers managers teams humans manifests apply organisation machines",
    "Logins and one's own settings": "login logout me",
    "Files": "files folders file-history file-usage file-changes file-leases credentials",
    "Host folders, knowledge and memory": "shares knowledge memory",
    "Repositories": "repos",
    "Published services": "services",
    "Skills, packages and runtimes": (
        "skills skill-registry skill-installs skill-uploads packages templates runtimes"
    ),
    "Models and spend": "provider providers models gateway usage budgets",
    "MCP and the network": "mcp-servers mcp-files egress package-cache web-search",
    "The model gateway, without the prefix": "v1",
    "The server": "",
}
_SECTION_OF = {first: title for title, firsts in _SECTIONS.items() for first in firsts.split()}


def reference() -> Iterator[str]:
    document = application.create(None).openapi()  # describing routes needs no running parts
    # Routes that one function serves share a row.
    sections: dict[str, dict[tuple[str, str, str], list[str]]] = defaultdict(dict)
    for full, methods in document["paths"].items():
        path = full.removeprefix(API_PREFIX)
        rows = sections[_SECTION_OF.get(path.split("/")[1], "The server")]
        for method, route in methods.items():
            if "description" not in route:
                raise LookupError(f"The function of {method.upper()} {full} needs a docstring.")
            row = (method.upper(), _takes(route, document), prose(route["description"]))
            rows.setdefault(row, []).append(_with_choices(path, route, document))
    for title in _SECTIONS:
        yield f"## {title}"
        yield table(
            ("Route", "Takes", "Does"),
            [
                ("<br>".join(code(f"{method} {path}") for path in paths), takes, does)
                for (method, takes, does), paths in sections[title].items()
            ],
        )


def _resolved(schema: Json, document: Json) -> Json:
    schema = schema.get("anyOf", [schema])[0]
    name = schema.get("$ref", "").rpartition("/")[2]
    return document["components"]["schemas"][name] if name else schema


def _with_choices(path: str, route: Json, document: Json) -> str:
    for parameter in route.get("parameters", ()):
        if choices := _resolved(parameter["schema"], document).get("enum"):
            path = path.replace(f"{{{parameter['name']}}}", f"({'|'.join(choices)})")
    return path


def _takes(route: Json, document: Json) -> str:
    query = [p for p in route.get("parameters", ()) if p["in"] == "query"]
    content = route.get("requestBody", {}).get("content", {}).get("application/json", {})
    body = _resolved(content.get("schema", {}), document)
    required = body.get("required", ())
    names = [(f"?{parameter['name']}", parameter["required"]) for parameter in query]
    names += [(name, name in required) for name in body.get("properties", ())]
    return ", ".join(f"**{code(name)}**" if needed else code(name) for name, needed in names)
