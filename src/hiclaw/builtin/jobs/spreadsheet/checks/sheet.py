"""The argument names the check."""

import csv
import re
import struct
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

REGIONS = ("north", "south", "east", "west")


def orders(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    try:
        if len({row["region"] for row in rows}) > len(REGIONS):
            sys.exit(f"the regions are {sorted({row['region'] for row in rows})}")
        return sorted(
            (row["order_id"].upper(), row["date"], row["region"].lower(), float(row["amount"]))
            for row in rows
        )
    except (KeyError, TypeError, ValueError) as error:
        sys.exit(f"a column is missing or an amount is not a plain number: {error}")


def table():
    path = min(Path().rglob("clean.csv"), key=lambda path: len(path.parts), default=None)
    if not path:
        sys.exit("no clean.csv was delivered")
    got, wanted = orders(path), orders(Path(__file__).with_name("expected.csv"))
    if got != wanted:
        lacks, extra = sorted({*wanted} - {*got})[:3], sorted({*got} - {*wanted})[:3]
        sys.exit(f"{len(got)} rows for {len(wanted)} orders; missing {lacks}; wrong {extra}")


def is_drawn(png):
    """Large enough to read, and not of one colour."""
    if not png.startswith(b"\x89PNG") or min(struct.unpack(">II", png[16:24])) < 150:
        return False
    at, packed = 8, b""
    while at < len(png):
        size, kind = struct.unpack(">I4s", png[at : at + 8])
        packed += png[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    return len(set(zlib.decompress(packed))) > 5


def has_bars(svg):
    shapes = [e for e in ElementTree.fromstring(svg).iter() if re.search("(rect|path)$", e.tag)]
    return len(shapes) >= len(REGIONS) and all(name.encode() in svg.lower() for name in REGIONS)


def chart():
    drawn = any(is_drawn(path.read_bytes()) for path in Path().rglob("*.png"))
    if not (drawn or any(has_bars(path.read_bytes()) for path in Path().rglob("*.svg"))):
        sys.exit("there is no PNG with a picture in it, and no SVG with the four regions' bars")


globals()[sys.argv[1]]()
