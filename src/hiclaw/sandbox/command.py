#!/usr/bin/env python3
"""HiClaw's API from inside a sandbox, with the rights of the agent that works there."""

# This runs on a sandbox's own Python, so it uses the standard library alone.
from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urlsplit

ROOT = "/root/hiclaw-fs/"
KINDS = "workers teams humans managers tasks projects schedules services rooms skills"
WAITS_FOR_APPROVAL = 3


def request(method: str, path: str, body: bytes | BinaryIO | None = None) -> HTTPResponse:
    if not (url := os.environ.get("HICLAW_GATEWAY_URL")):
        sys.exit("hiclaw: HICLAW_GATEWAY_URL is not set. This works only in an agent's sandbox.")
    connection = HTTPConnection(urlsplit(url).netloc, timeout=300)
    kind = "application/json" if isinstance(body, bytes) else "application/octet-stream"
    connection.request(method, f"/api/v1/{path}", body, {"Content-Type": kind})
    response = connection.getresponse()
    if response.status >= 400:
        sys.exit(f"hiclaw: {json.load(response)['message']}")
    return response


def show(response: HTTPResponse) -> None:
    shutil.copyfileobj(response, sys.stdout.buffer)
    if response.status == 202:
        sys.exit(WAITS_FOR_APPROVAL)


def key(path: str) -> str:
    return quote(path[len(ROOT) :] if path.startswith(ROOT) else path)


def run(args: argparse.Namespace) -> None:
    if args.command == "get":
        kind = args.kind.rstrip("s") + "s"
        show(request("GET", f"{kind}/{quote(args.name)}" if args.name else kind))
    elif args.command == "api":
        body = sys.stdin.buffer.read() if args.body == "-" else os.fsencode(args.body)
        path = quote(args.path.lstrip("/"), safe="/?&=%:+,*")
        show(request(args.method.upper(), path, body or None))
    elif args.command != "fs":
        show(request("GET", args.command))
    elif args.verb == "ls":
        show(request("GET", f"files?prefix={key(args.key)}"))
    elif args.verb == "put":
        with Path(args.file).open("rb") as source:
            show(request("PUT", f"files/{key(args.key)}", source))
    elif args.verb == "get":
        response = request("GET", f"files/{key(args.key)}")
        with Path(args.file).open("wb") as target:
            shutil.copyfileobj(response, target)
    else:
        show(request("DELETE" if args.verb == "rm" else "GET", f"files/{key(args.key)}"))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="hiclaw", description=__doc__)
    commands = top.add_subparsers(dest="command", required=True)
    for name in ("status", "version"):
        commands.add_parser(name, help=f"the server's {name}")
    get = commands.add_parser("get", help="list things, or show one")
    get.add_argument("kind", help=KINDS.replace(" ", ", "))
    get.add_argument("name", nargs="?")
    get.add_argument("-o", "--output", choices=["json"], help="JSON is the only format")
    api = commands.add_parser("api", help="call any route under /api/v1")
    api.add_argument("method")
    api.add_argument("path")
    api.add_argument("body", nargs="?", default="", help="JSON, or - for standard input")
    verbs = commands.add_parser("fs", help="stored files").add_subparsers(
        dest="verb", required=True
    )
    verbs.add_parser("ls").add_argument("key", nargs="?", default="")
    for usage in ("cat key", "rm key", "get key file", "put file key"):
        verb, *names = usage.split()
        command = verbs.add_parser(verb)
        for name in names:
            command.add_argument(name)
    return top


if __name__ == "__main__":
    try:
        run(parser().parse_args())
    except (OSError, HTTPException, ValueError) as error:
        sys.exit(f"hiclaw: {error}")
