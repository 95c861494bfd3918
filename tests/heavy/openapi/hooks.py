"""Aims most generated requests at real objects, and keeps host paths in a temporary folder."""

import json
import os
import random
import re
from pathlib import Path

import httpx2
import schemathesis

from tests.heavy.openapi.replaying import send

KNOWN, HOST = json.loads(os.environ["KNOWN"]), os.environ["HOST_FOLDER"]
chance = random.Random(1)
http = httpx2.Client(
    base_url=f"{KNOWN['url']}/api/v1",
    headers={"Authorization": f"Bearer {KNOWN['token']}"},
    trust_env=False,
    timeout=60,
)


def confined(text):
    return f"{HOST}/{text.replace('..', '_')}"


def adjusted(value, name, real, host_fields):
    if isinstance(value, dict):
        return {key: adjusted(inner, key, real, host_fields) for key, inner in value.items()}
    if isinstance(value, list):
        return [adjusted(inner, name, real, host_fields) for inner in value]
    if name in real:
        return chance.choice(real[name])
    if isinstance(value, str) and name in host_fields:
        return confined(value)
    if isinstance(value, str) and re.match(r"\s*file:", value, re.I):
        return f"file://{confined(value)}"
    return value


def real_values(route, *tables):
    real = {}
    for table in tables:
        for prefix in sorted(filter(route.startswith, table), key=len):
            real |= table[prefix]
    return real


def remake(case):
    list(send(http, KNOWN["remakes"].get(case.path.removeprefix("/api/v1"), ())))


@schemathesis.hook
def before_call(context, case, kwargs):
    route, deletes = case.path.removeprefix("/api/v1"), case.method.upper() == "DELETE"
    # Deleting the lasting objects would leave the later routes nothing to work on.
    tables = (KNOWN["values"], KNOWN["deleted"]) if deletes else (KNOWN["values"],)
    real = real_values(route, *tables) if chance.random() < 0.85 else {}
    if deletes and real:
        remake(case)
    elif deletes:  # it learns real names from earlier answers
        case.path_parameters = {name: f"{value}0" for name, value in case.path_parameters.items()}
    case.path_parameters = adjusted(case.path_parameters, "", real, ())
    case.query = adjusted(case.query, "", real, ())
    host_fields = {"source", "package"} | ({"path"} if route == "/shares" else set())
    in_body = {name: values for name, values in real.items() if chance.random() < 0.8}
    case.body = adjusted(case.body, "", in_body, host_fields)


@schemathesis.hook
def after_call(context, case, response):
    if case.method.upper() == "DELETE" and response.status_code < 300:
        remake(case)
    if case.method.upper() == case.operation.method.upper():
        with Path(os.environ["STATUSES"]).open("a") as statuses:
            print(case.operation.label, response.status_code, file=statuses)
