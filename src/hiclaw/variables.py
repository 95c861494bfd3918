"""Telling people of HICLAW_ variables that do nothing: upstream's, and misspelt ones."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from hiclaw.settings import Settings

PREFIX = "HICLAW_"
_LATER_PREFIX = "AGENTTEAMS_"  # upstream's, from its version 1.2
# For one command or one process, so there is no use in saving them.
PASSING = (
    *("CONTROLLER_URL", "AUTH_TOKEN", "AUTH_TOKEN_FILE", "DEBUG", "JOIN_TOKEN", "SOURCE_LOGIN"),
    *("WORKER_NAME", "GATEWAY_URL", "TASK_DIR", "NON_INTERACTIVE", "ENV_FILE", "AS_SERVICE"),
    *("DATA_DIR", "OWN_USER", "WEBHOOK_SECRET"),
)
_READ_ELSEWHERE = (*PASSING, "CONDA_CHANNEL", "MATRIX_DATABASE_URL", "LOCAL_ONLY")
# Kubernetes sets these for every Service whose name begins with ours.
_SERVICE_LINK = re.compile(r"(.*_)?(SERVICE_(HOST|PORT(_\w+)?)|PORT_\d+_(TCP|UDP)(_\w+)?)")
_UPSTREAM = {
    "One port serves everything: HICLAW_PORT_GATEWAY": (
        "PORT_CONSOLE PORT_ELEMENT_WEB PORT_MANAGER_CONSOLE HTTP_ADDR"
    ),
    "One address serves everything: HICLAW_PUBLIC_URL": (
        "MATRIX_CLIENT_DOMAIN AI_GATEWAY_DOMAIN FS_DOMAIN CONSOLE_DOMAIN"
    ),
    "Memory and knowledge are searched by their words": "EMBEDDING_MODEL",
    "Set it for a provider: `hiclaw provider update NAME --set`": "MODEL_REASONING",
    "A bucket takes HICLAW_FS_ACCESS_KEY and HICLAW_FS_SECRET_KEY": "MINIO_USER MINIO_PASSWORD",
    "Agents hold no password or key": "MANAGER_PASSWORD MANAGER_GATEWAY_KEY",
    "Nobody registers; `hiclaw create human` adds a person": "REGISTRATION_TOKEN",
    "Give it to `hiclaw mcp add github --preset github`, or to `hiclaw repo add`": "GITHUB_TOKEN",
    "Use `hiclaw update manager default --runtime`": "MANAGER_RUNTIME",
    "Give each Worker its `--runtime`": "DEFAULT_WORKER_RUNTIME",
    "Use `--idle-timeout`, or the Manager's config.workerIdleTimeout": "WORKER_IDLE_TIMEOUT",
    "There is always a Manager; `hiclaw update manager default --state Stopped` stops it": (
        "MANAGER_ENABLED"
    ),
    "There is no installer: a start upgrades the data, and /readyz says when it serves": (
        "UPGRADE READY_TIMEOUT WELCOME_TIMEOUT VERSION"
    ),
    "HICLAW_SANDBOX_IMAGE or a Worker's `--image` names an image": "REGISTRY INSTALL_*_IMAGE",
    "The Manager's files are in the data folder; `hiclaw fs sync` mirrors them": "WORKSPACE_DIR",
    "Agents see no folder of the host's until `hiclaw share add`": "HOST_SHARE_DIR",
    "No agent reaches a container engine; HICLAW_SANDBOX_ENGINE names the server's": (
        "MOUNT_SOCKET DOCKER_PROXY"
    ),
    "Prometheus scrapes /metrics": "CMS_METRICS_ENABLED",
    "Sandboxes are named by the server": "RESOURCE_PREFIX",
    "The gateway is built in; add Higress with `hiclaw provider add higress`": "GATEWAY_PROVIDER",
    "Use HICLAW_SANDBOX_MEMORY, or a Worker's resources": "K8S_WORKER_CPU K8S_WORKER_MEMORY",
}
UPSTREAM = {name: instead for instead, names in _UPSTREAM.items() for name in names.split()}


def known() -> set[str]:
    """Without the prefix."""
    return {*map(str.upper, Settings.model_fields), *_READ_ELSEWHERE}


def without_effect(environment: Mapping[str, str]) -> list[str]:
    """One remark for each, which never holds its value."""
    working, remarks = known(), []
    for variable, value in sorted(environment.items()):
        if value and variable.startswith(_LATER_PREFIX):
            remarks.append(f"{variable} has no effect: the prefix here is {PREFIX}.")
        name = variable.upper().removeprefix(PREFIX)
        if not (value and variable.upper().startswith(PREFIX)) or name in working:
            continue
        if _SERVICE_LINK.fullmatch(name) or value.startswith("tcp://"):
            continue
        if instead := UPSTREAM.get(re.sub(r"^INSTALL_\w+_IMAGE$", "INSTALL_*_IMAGE", name)):
            remarks.append(f"{variable} has no effect. {instead}.")
            continue
        longer = sorted(other for other in working if other.startswith(f"{name}_"))
        near = longer or get_close_matches(name, sorted(working), 1, 0.7)
        hint = f"Did you mean {PREFIX}{near[0]}?" if near else "docs/settings.md lists them."
        remarks.append(f"{variable} has no effect: there is no such setting. {hint}")
    return remarks
