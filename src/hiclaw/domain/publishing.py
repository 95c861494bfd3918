"""Published services: what is asked for, what they are called, and their limits."""

import hashlib
import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints

from hiclaw.domain.fields import Body, Line, Prose, Text

MAX_SERVICES = 20
MAX_SERVICES_PER_WORKER = 5
MAX_FILES = 5000
MAX_TOTAL_BYTES = 1 << 30
FAILURES_BEFORE_REPORT = 3
LONGEST_PAUSE = 300
EGRESS_PORT = 18128  # a service there would hand its visitors the egress proxy
UPSTREAM_SUFFIX = "-local.hiclaw.io"
_MAX_NAME_CHARS = 63 - len("-local")  # a label of a host name, with upstream's ending

Port = Annotated[int, Field(ge=1, le=65535)]
Command = Annotated[Prose, StringConstraints(max_length=4000)]
Setup = Annotated[Text, StringConstraints(max_length=4000)]


class Launch(Body):
    command: Command
    port: Port
    setup: Setup = ""
    folder: Line = ""
    public: bool = False


class ServiceRequest(Launch):
    task: Line | None = None


def why_not_served(port: int, protocol: str) -> str | None:
    if protocol != "http":
        why = f"only HTTP and WebSockets are, not {protocol}"
    elif port < 1024:
        why = "a sandbox cannot listen below 1024"
    elif port == EGRESS_PORT:
        why = "a sandbox has its egress proxy there"
    else:
        return None
    return f"port {port} is not served: {why}"


def service_name(worker: str, port: int) -> str:
    """It is also the first label of the service's host name."""
    name = f"worker-{worker}-{port}"
    if len(name) <= _MAX_NAME_CHARS:
        return name
    return f"worker-{worker[:31]}-{hashlib.sha256(worker.encode()).hexdigest()[:12]}-{port}"


def is_service_name(name: str) -> bool:
    return bool(re.fullmatch(r"worker-.+-[0-9]{4,5}", name))


def host_pattern(domain: str) -> re.Pattern[bytes]:
    """Matches the Host header of a request for a service. Group 1 is the service's name."""
    endings = "|".join(map(re.escape, (f".{domain}", UPSTREAM_SUFFIX)))
    return re.compile(rf"(worker-[a-z0-9-]+)({endings})\.?(:\d*)?".encode(), re.IGNORECASE)


def address(host: str, console_url: str) -> str:
    """Services share the console's scheme and port."""
    console = urlsplit(console_url)
    return f"{console.scheme}://{host}{f':{console.port}' if console.port else ''}"


def pause_after(failures: int) -> float:
    return min(0.25 * 2.0 ** min(failures, 20), LONGEST_PAUSE)
