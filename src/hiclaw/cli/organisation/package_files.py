"""Uploading packages from this computer, and waiting for one to be in place."""

import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.output import Json

if TYPE_CHECKING:
    import yaml

MAX_ARCHIVE_BYTES = 32 << 20  # the server's limit, which would otherwise end in a broken pipe
POLL_SECONDS = 0.1
WAIT_SECONDS = 180
_FILE = "file://"


def located(package: str, *, is_zip: bool = False) -> Json:
    """The `packageUri` for a flag's value, and for a local file also its `suggestedName`."""
    if package.lower().startswith(_FILE):
        return upload(_path(package, Path()))
    if "://" not in package:
        if is_zip or (package.lower().endswith(".zip") and not package.startswith("packages/")):
            return upload(Path(package).expanduser())
        registry = os.environ.get("HICLAW_NACOS_REGISTRY_URI")
        if registry and package and not package.startswith("packages/"):
            base, mark, query = registry.partition("?")
            package = f"{base.rstrip('/')}/{package}{mark}{query}"
    return {"packageUri": package}


def upload(path: Path, dry_run: bool = False) -> Json:
    if path.is_file() and path.stat().st_size > MAX_ARCHIVE_BYTES:
        raise Failure(f"{path}: an archive has at most {MAX_ARCHIVE_BYTES >> 20} MiB.")
    name = "-".join(re.findall("[a-z0-9]+", path.stem.lower()))[:63] or "package"
    boundary = secrets.token_hex(16)
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = f'{part}"name"\r\n\r\n{name}\r\n{part}"file"; filename="{name}.zip"\r\n\r\n'
    body = head.encode() + inputs.read_bytes(str(path)) + f"\r\n--{boundary}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    try:
        return rest.call("POST", ["packages"], body, headers=headers, query={"dryRun": dry_run})
    except Failure as failure:
        raise Failure(f"{path}: {failure}") from None


def with_uploads(filename: str, manifest: bytes, dry_run: bool) -> bytes:
    """The manifest with each `file://` package uploaded, and every line where it was."""
    if _FILE.encode() not in manifest.lower():
        return manifest
    import yaml

    try:
        # A byte-order mark would shift the parser's positions, or stop it in a joined file.
        source = manifest.decode("utf-8-sig").replace("\n\ufeff", "\n")
        documents = list(yaml.compose_all(source, yaml.SafeLoader))
    except (UnicodeError, yaml.YAMLError, RecursionError):
        return manifest  # the server says what is wrong with it
    found = {node.start_mark.index: node for root in documents for node in _packages(root)}
    for start, node in sorted(found.items(), reverse=True):
        path = _path(node.value.strip(), Path(filename).expanduser().parent)
        written = source[start : node.end_mark.index]
        anchor = re.match(r"(&\S+\s+)?", written)
        uri = f'{anchor[0] if anchor else ""}"{upload(path, dry_run)["packageUri"]}"'
        lines = "\n" * (written.count("\n") - uri.count("\n"))
        source = source[:start] + uri + lines + source[node.end_mark.index :]
    return source.encode()


def _packages(node: "yaml.Node", depth: int = 0) -> Iterator["yaml.Node"]:
    if depth > 8 or isinstance(node.value, str):
        return
    for item in node.value:
        key, child = (item[0].value, item[1]) if isinstance(item, tuple) else ("items", item)
        if key == "package" and str(child.value)[: len(_FILE)].lower() == _FILE:
            yield child
        elif key in ("items", "spec", "leader", "workers", "<<"):
            yield from _packages(child, depth + 1)


def _path(uri: str, folder: Path) -> Path:
    path = uri[len(_FILE) :]
    as_typed = folder / Path(path).expanduser()
    return as_typed if as_typed.exists() else folder / Path(unquote(path)).expanduser()


def wait_for(worker: str, seconds: float = WAIT_SECONDS) -> Json:
    """The Worker once its package is in place."""
    deadline = time.monotonic() + seconds
    with output.busy(f"Fetching the package of {worker}"):
        while (status := rest.get("workers", worker, "package"))["state"] == "fetching":
            if time.monotonic() > deadline:
                raise Failure(f"Timed out, but the fetch goes on: `hiclaw get workers {worker}`.")
            time.sleep(POLL_SECONDS)
    if status["state"] == "failed":
        raise Failure(f"worker/{worker} is saved, but {output.one_line(status['message'])}")
    return rest.get("workers", worker)
