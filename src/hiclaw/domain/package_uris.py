"""Where a package is, and how that is shown."""

import re
from typing import Any

STORE_ROOT = "hiclaw-config/"
# An agent's obstacle until its first package is in place.
AWAITED = "its package is being fetched"

# The first branch is a password with a slash that should have been escaped.
_LOGIN = re.compile(r"^([^:/]*://)(?:[^/:@\[]*:(?!\d+/)[^@/]*/.*|[^/]*)@")


def without_login(uri: str) -> str:
    return _LOGIN.sub(r"\1", uri.strip())


def shown(uri: str) -> str:
    """Also without the query, which in a signed link is the secret."""
    return without_login(uri).partition("?")[0]


def without_logins(spec: Any) -> Any:
    """A spec, a Team's members included, as it may be shown."""
    if isinstance(spec, list):
        return [without_logins(member) for member in spec]
    hidden = {key: without_logins(spec[key]) for key in ("leader", "workers") if key in spec}
    if "package" in spec:
        hidden["package"] = without_login(spec["package"])
    return spec | hidden


def store_key(uri: str) -> str | None:
    if uri.lower().startswith("oss://"):
        return uri[len("oss://") :]
    return STORE_ROOT + uri if uri.startswith("packages/") else None
