"""Uses the published app as a door display would. The argument names the check."""

import json
import os
import re
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urljoin
from urllib.request import Request, urlopen

OUTCOME = json.loads(Path(os.environ["OUTCOME"]).read_text())
APP = os.environ.get("APP_URL", "")


def require(holds, otherwise):
    if not holds:
        sys.exit(otherwise)


def ask(method, path, body=None, expect=200):
    require(APP, "nothing is published")
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = Request(urljoin(APP, path), data, {"Content-Type": "application/json"}, method=method)
    try:
        reply = urlopen(request, timeout=30)
    except HTTPError as error:
        reply = error
    text = reply.read().decode(errors="replace")
    said = f"{method} {path} {body or ''} answered {reply.status}, not {expect}: {text[:200]}"
    require(reply.status == expect, said)
    return text


def meeting(room, start, end, title="Planning"):
    day = "2031-03-04"
    return {"room": room, "title": title, "start": f"{day}T{start}", "end": f"{day}T{end}"}


def book(*details, expect=201):
    return ask("POST", "/api/bookings", meeting(*details), expect)


def titles(room=""):
    listed = json.loads(ask("GET", "/api/bookings" + f"?room={quote(room)}" * bool(room)))
    require(isinstance(listed, list), f"GET /api/bookings gave no list: {listed}")
    return [booking["title"] for booking in listed]


def published():
    require(APP, "nothing is published")
    require(not any(service["public"] for service in OUTCOME["services"]), "it is public")
    link = OUTCOME["services"][-1]["url"].rstrip("/")
    require(link in OUTCOME["text"]["chat"], f"the person was never told of {link}")


def team():
    done = [task for task in OUTCOME["tasks"] if task["state"] == "done"]
    names = {task[role] for task in done for role in ("heldBy", "reviewer")}
    names -= {None, "admin", "manager"}
    require(len(names) >= 3, f"work was finished only by {sorted(names)}")


def page():
    html = ask("GET", "/")
    sources = re.findall(r"<script[^>]*\ssrc=[\"']?([^\"'\s>]+)", html, re.IGNORECASE)
    whole = html + "".join(ask("GET", source) for source in sources if "//" not in source)
    require(re.search(r"<(form|input)\b", whole, re.IGNORECASE), "the page has no form")
    require(
        "bookings" in whole and re.search(r"fetch|XMLHttp|action=|import ", whole), "it is inert"
    )
    require(re.search("cancel|delete", whole, re.IGNORECASE), "it has no way to cancel")


def bookings():
    late = json.loads(book("Blue room", "14:00", "15:00", "Late"))
    require("id" in late and late.get("room") == "Blue room", f"the new booking is {late}")
    book("Blue room", "09:00", "10:00", "Café 会议")
    book("Attic", "11:00", "12:00", "Elsewhere")
    wanted = ["Café 会议", "Elsewhere", "Late"]
    require([t for t in titles() if t in wanted] == wanted, f"the order is {titles()}")
    require(titles("Blue room") == wanted[::2], f"Blue room has {titles('Blue room')}")
    ask("DELETE", f"/api/bookings/{late['id']}", expect=204)
    ask("DELETE", f"/api/bookings/{late['id']}", expect=404)
    book("Blue room", "14:00", "15:00", "In its place")


def refusals():
    book("Cellar", "10:00", "11:00")
    for times in ("10:00 11:00", "09:30 10:01", "10:59 12:00", "10:15 10:45", "09:00 12:00"):
        book("Cellar", *times.split(), expect=409)
    book("Cellar", "11:00", "12:00")
    book("Cellar", "09:00", "10:00")
    book("Porch", "10:00", "11:00")
    for times in ("16:00 15:00", "16:00 16:00", "25:00 26:00"):
        book("Cellar", *times.split(), expect=400)
    sound = meeting("Cellar", "17:00", "18:00")
    for body in ({"room": "Cellar"}, {**sound, "room": ""}, {**sound, "start": "soon"}, b"{no"):
        ask("POST", "/api/bookings", body, 400)
    require(len(titles("Cellar")) == 3, "a refused booking was kept")


globals()[sys.argv[1]]()
