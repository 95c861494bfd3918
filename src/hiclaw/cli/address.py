"""Finding the server, and the token to show it."""

import os
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from hiclaw.cli import inputs
from hiclaw.cli.failures import Failure

DEFAULT_URL = "http://127.0.0.1:18080"


@dataclass(frozen=True)
class Address:
    url: str
    folder: Path
    is_local: bool  # loopback, or what the data folder names as its own server

    def token(self) -> str:
        token, source = self._token()
        if not (token and token.isascii() and token.isprintable()):
            raise Failure(f"{source} does not hold a token. `hiclaw login NAME` gives one.")
        return token

    def _token(self) -> tuple[str, str]:
        if token := os.environ.get("HICLAW_AUTH_TOKEN"):
            return token.strip(), "HICLAW_AUTH_TOKEN"
        if file := os.environ.get("HICLAW_AUTH_TOKEN_FILE"):
            return inputs.read_text(file).strip(), f"HICLAW_AUTH_TOKEN_FILE ({file})"
        if not self.is_local:
            raise Failure(
                f"{self.url} is not this machine's server, so it needs a token of its own. "
                "Set HICLAW_AUTH_TOKEN; `hiclaw login NAME` gives one."
            )
        path = self.folder / "cli-token"
        if not path.exists():
            raise Failure(
                f"There is no token in {self.folder}. Start the server with `hiclaw up`, name its "
                "folder with --data-dir, or set HICLAW_AUTH_TOKEN."
            )
        return inputs.read_text(str(path)).strip(), str(path)


def find() -> Address:
    folder = _data_folder()
    try:
        own = (folder / "url").read_text(encoding="utf-8").strip().rstrip("/")
    except OSError:
        own = ""
    url = os.environ.get("HICLAW_CONTROLLER_URL", "").strip().rstrip("/") or own or DEFAULT_URL
    return Address(url, folder, is_loopback(_host(url)) or url == own)


def _data_folder() -> Path:
    if named := os.environ.get("HICLAW_DATA_DIR"):
        return Path(named).expanduser()
    from platformdirs import user_data_path

    usual = user_data_path("hiclaw")
    demo = usual.with_name(f"{usual.name}-demo")
    return demo if _replaces(demo / "url", usual / "url") else usual


def _replaces(demo: Path, usual: Path) -> bool:
    """Whether only the demo has served, or it took the same address later."""
    if not (demo.exists() and usual.exists()):
        return demo.exists()
    return demo.read_bytes() == usual.read_bytes() and demo.stat().st_mtime > usual.stat().st_mtime


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_bare = parts.username is None and not parts.query and not parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_bare:
            return parts.hostname
    except ValueError:
        pass
    raise Failure(f"{url!r} is not an address. Set HICLAW_CONTROLLER_URL like {DEFAULT_URL}.")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
