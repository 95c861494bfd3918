"""What to say when an optional part of the package is not installed."""

import shlex
import sys


def install_hint(extra: str) -> str:
    """Names this Python, as any other pip would look for HiClaw on PyPI, where it is not."""
    return f"Run `{shlex.quote(sys.executable)} -m pip install 'hiclaw[{extra}]'`."
