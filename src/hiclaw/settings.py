"""Settings, from HICLAW_* variables and the flags of `hiclaw up`.

The headings and the text under each field become docs/settings.md, by `scripts/reference`.
"""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from tzlocal import get_localzone_name

from hiclaw import saved_settings
from hiclaw.domain import cron
from hiclaw.domain.blueprints import DEFAULT_LIMITS, in_bytes
from hiclaw.domain.errors import CannotStart, Invalid
from hiclaw.domain.fields import Handle, describe

Size = Annotated[int, BeforeValidator(in_bytes)]

MATRIX_PREFIX = "hiclaw_"


def _pairs(text: object) -> object:
    if not isinstance(text, str):
        return text
    pairs = [entry.strip().split("=") for entry in text.split(",")]
    if any(len(pair) != 2 or pair[0].count("/") != 1 for pair in pairs):
        raise ValueError("must be like namespace/account=person, with commas between several")
    return dict(pairs)


def _like(example: str, pattern: str) -> AfterValidator:
    """A refusal shows the example, which tells people more than the pattern does."""

    def checked(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must look like {example}")
        return value

    return AfterValidator(checked)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HICLAW_", env_ignore_empty=True, frozen=True, validate_by_name=True
    )

    # The server
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: user_data_path("hiclaw")
    )
    """Where everything is kept. By default `~/.local/share/hiclaw`."""
    host: str = "127.0.0.1"
    """The address to listen on. It speaks plain HTTP, so put a TLS proxy in front of any other."""
    port_gateway: Annotated[int, Field(ge=1, le=65535)] = 18080
    """The one port for the console, API, gateway and Matrix."""
    public_url: Annotated[str, _like("https://hiclaw.example.org", r"^(https?://[^/\s]+/?)?$")] = ""
    """The address that people use, for links and Matrix discovery."""

    # Matrix
    matrix_domain: Annotated[str, _like("example.org", r"^([A-Za-z0-9.-]+(:\d+)?)?$")] = ""
    """The part of user ids after the colon, else `hiclaw.local`. Fixed at the first start."""
    matrix_e2ee: bool = False
    """Encrypts all rooms, for good."""
    matrix_url: Annotated[str, _like("https://matrix.example.org", r"^(https?://\S+)?$")] = ""
    """A homeserver elsewhere, in place of the embedded one."""
    matrix_login: Literal["homeserver", "ledger"] = "homeserver"
    """Who holds the passwords for that homeserver."""
    matrix_as_token: SecretStr = SecretStr("")
    """What HiClaw shows that homeserver. Generated if unset."""
    matrix_hs_token: SecretStr = SecretStr("")
    """What that homeserver shows HiClaw. Generated if unset."""
    matrix_container: bool = sys.platform == "darwin"
    """Runs Synapse in a container. On by default on macOS, where it has no wheels."""

    # People
    admin_user: Handle = "admin"
    """Fixed at the first start."""
    admin_password: Annotated[SecretStr, Field(min_length=8)] | None = None
    """At least 8 characters, and set at every start that has it. Generated if unset."""
    timezone: str = ""
    """For daily budgets, and for people who have chosen none. By default the host's."""
    language: Literal["", "en", "zh"] = ""
    """For people who have chosen none. By default the host's."""
    yolo: bool | None = None
    """`1` or `0` sets YOLO mode at the start."""
    banner: str = ""
    """A line shown on every page of the console."""

    # Several servers
    database_url: SecretStr = SecretStr("")
    """A `postgresql://` address. Without it, the ledger is in SQLite."""
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    """The vault's key, of 32 or more characters, in place of the data folder's `secret.key`."""
    peer_host: str = ""
    """Where other servers reach this one. By default `HOST`; if that is `0.0.0.0` or `::`, the
    address from which it reaches the database."""
    peer_port: Annotated[int, Field(ge=0, le=65535)] = 0
    """The port for calls between servers. 0 takes any that is free."""

    # Models
    llm_provider: str = ""
    """The default provider's preset, such as `anthropic` or `qwen`."""
    openai_base_url: str = ""
    """The default provider's address. Alone, it selects an OpenAI-compatible one."""
    llm_api_key: SecretStr = SecretStr("")
    """The default provider's key."""
    default_model: str = ""
    """The model of agents that name none."""
    model_max_tokens: Annotated[int, Field(ge=1)] = 8192
    """The output limit of a request that sets none."""
    model_context_window: Annotated[int, Field(ge=1024)] = 150_000
    """In tokens, where a provider has no `contextWindow`."""
    model_vision: bool = False
    """Whether models take images, where a provider has no `vision`."""
    model_timeout: Annotated[float, Field(gt=0)] = 600
    """Seconds of silence after which a model call fails."""
    model_calls_per_minute: Annotated[int, Field(ge=1)] = 120_000
    """For each key, and for each agent's sandboxes."""
    provider_retry_seconds: Annotated[float, Field(gt=0)] = 60
    """How soon a task that an outage blocked is tried again."""
    task_budget_tokens: Annotated[int, Field(ge=1)] = 5_000_000
    """The default budget of a task with its subtasks."""

    # Work
    max_turns: Annotated[int, Field(ge=1)] = 256
    """Turns and checks at once on this server. Past it tasks queue; chats do not."""
    command_timeout: Annotated[float, Field(gt=0)] = 1800
    """Seconds for one command of a Worker."""
    check_timeout: Annotated[float, Field(gt=0)] = 600
    """Seconds for one check."""
    package_cache_bytes: Annotated[int, Field(ge=0)] = 5 << 30
    """The size of the package cache. 0 turns it off."""
    services_domain: Annotated[str, _like("apps.example.org", r"^[a-z0-9.-]+$")] = "localhost"
    """Published services get host names below this domain."""

    # Web search
    search_provider: Literal["searxng", "brave"] = "searxng"
    """Who answers `web_search`."""
    search_url: Annotated[str, _like("http://localhost:8888", r"^(https?://[^\s?#]+)?$")] = ""
    """SearXNG's address, which may hold a login."""
    search_api_key: SecretStr = SecretStr("")
    """Brave's key."""

    # Sandboxes
    sandbox: str = "auto"
    """The backend: `auto`, `bubblewrap` or `containers`."""
    sandbox_engine: str = ""
    """The path or URL of the engine's socket. By default Docker's, else Podman's."""
    sandbox_image: str = ""
    """The image of containers and Pods. Outside Kubernetes, one is built if this is unset."""
    sandbox_memory: Annotated[Size, Field(ge=32 << 20)] = DEFAULT_LIMITS.memory
    """For all of a sandbox's processes together, written like `8Gi`."""
    sandbox_disk: Annotated[Size, Field(ge=1 << 20)] = DEFAULT_LIMITS.disk
    """For all that a sandbox writes."""
    sandbox_processes: Annotated[int, Field(ge=8)] = DEFAULT_LIMITS.processes
    """Processes and threads in one sandbox."""

    # Kubernetes
    kube_mode: Literal["embedded", "incluster"] = "embedded"
    """`incluster` turns on custom resources and sandbox Pods."""
    k8s_namespace: Annotated[str, _like("hiclaw", r"^[a-z0-9-]*$")] = ""
    """The namespace of both."""
    k8s_pod_name: str = ""
    """This server's own Pod."""
    k8s_pod_uid: str = ""
    """That Pod's uid."""
    k8s_pod_template: Path | None = None
    """The path of a PodTemplateSpec for sandboxes."""
    k8s_runtimes_claim: str = ""
    """The claim that is mounted at `runtimes/` in the data folder."""
    k8s_allow_open_network: bool = False
    """Skips the test of the NetworkPolicy."""
    k8s_service_accounts: Annotated[dict[str, Handle], NoDecode, BeforeValidator(_pairs)] = {}
    """`namespace/account=person`, with commas between several."""

    # Registries
    skills_api_url: str = Field(
        "https://skills.sh",
        validation_alias=AliasChoices("SKILLS_API_URL", "HICLAW_SKILLS_API_URL"),
    )
    """skills.sh, a server with its API, `nacos://host[:port]/namespace`, or `off`. It is also read
    without the prefix."""
    nacos_registry_uri: str = ""
    """The registry of Worker templates."""
    nacos_username: str = ""
    """This login goes only to a Nacos that one of the two above names."""
    nacos_password: SecretStr = SecretStr("")
    """Its password."""
    nacos_token: SecretStr = SecretStr("")
    """In place of that login."""

    # Storage
    fs_quota_bytes: Annotated[int, Field(ge=1)] = 20 << 30
    """For the current files of each task, project, Team, agent and other top folder."""

    storage_provider: Literal["", "local", "minio", "s3", "aws", "oss"] = ""
    """`s3` is any compatible service. If this is unset, an endpoint selects a bucket."""
    storage_prefix: Annotated[str, _like("alias/bucket/folder", r"^([\w.-]+(/[\w.-]+)+/?)?$")] = ""
    """`alias/bucket/folder`, to use one folder of the bucket. The alias is ignored."""
    fs_bucket: Annotated[str, _like("hiclaw-storage", r"^([a-z0-9][a-z0-9.-]{2,62})?$")] = ""
    """By default `hiclaw-storage`."""
    fs_endpoint: Annotated[
        str, _like("https://minio.example.com:9000", r"^(https?://[\w.:\[\]-]+/?)?$")
    ] = ""
    """Such as `https://minio.example.com:9000`. `aws` and `oss` derive it from the region; set it
    for an internal address."""
    fs_region: Annotated[str, _like("eu-west-1", r"^[\w-]*$")] = ""
    """Such as `eu-west-1` or `cn-hangzhou`. Required for `aws` and `oss`."""
    fs_access_key: str = ""
    """A fixed key, in place of a workload identity."""
    fs_secret_key: SecretStr = SecretStr("")
    """That key's secret."""
    fs_instance_role: bool = False
    """Uses an EC2 instance's role. Without it, the metadata address is never asked."""
    fs_cache_bytes: Annotated[int, Field(ge=1 << 20)] = 256 << 20
    """The local cache of a bucket's bodies of up to 1 MiB."""
    fs_history_days: Annotated[int, Field(ge=1)] | None = None
    """Forgets a file's version this long after it was replaced or deleted."""

    # Operating
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Libraries never log below `warning`."""
    metrics_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    """Opens `/metrics` and nothing else. At least 16 characters."""
    shutdown_seconds: Annotated[float, Field(ge=0, le=3600)] = 20
    """How long running steps get after SIGTERM."""
    transcript_days: Annotated[int, Field(ge=1, le=36500)] | None = None
    """Deletes the steps of ended tasks, and what chats set aside, once this old."""
    event_days: Annotated[int, Field(ge=1, le=36500)] | None = None
    """Deletes the audit log's entries once this old."""
    cms_traces_enabled: bool = False
    """Sends traces to Alibaba Cloud Monitor."""
    cms_endpoint: Annotated[str, _like("https://traces.example.com", r"^(https?://[^\s?#]+)?$")] = (
        ""
    )
    """Its address."""
    cms_license_key: SecretStr = SecretStr("")
    """Its key."""
    cms_project: str = ""
    """The project there."""
    cms_workspace: str = ""
    """The workspace there."""
    cms_service_name: str = ""
    """The name that the traces carry."""

    # Mail
    smtp_host: str = ""
    """The mail server. Without it, no mail is sent."""
    smtp_port: int = 465
    """Its port."""
    smtp_user: str = ""
    """The login there."""
    smtp_pass: SecretStr = SecretStr("")
    """Its password."""
    smtp_from: str = ""
    """The sender's address."""
    smtp_security: Literal["auto", "tls", "starttls", "none"] = "auto"
    """`auto` is TLS on port 465, and STARTTLS on any other."""

    @property
    def local_url(self) -> str:
        """Where programs on this machine reach the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port_gateway}"

    @property
    def shares_ledger(self) -> bool:
        """Whether the ledger is in PostgreSQL, where other servers may use it too."""
        return bool(self.database_url.get_secret_value())

    @property
    def in_cluster(self) -> bool:
        return self.kube_mode == "incluster"

    @property
    def cookie_port(self) -> int:
        """Part of each cookie's name, which the servers behind one address must agree on."""
        if self.shares_ledger and self.public_url:
            return urlsplit(self.public_url).port or 0
        return self.port_gateway

    @property
    def matrix_prefix(self) -> str:
        """What our Matrix users' names start with, on a homeserver that has users of its own."""
        return MATRIX_PREFIX if self.matrix_url and self.matrix_login == "homeserver" else ""

    @property
    def zone_name(self) -> str:
        return self.timezone or get_localzone_name() or "UTC"

    @property
    def language_code(self) -> str:
        host = os.getenv("LC_ALL") or os.getenv("LC_MESSAGES") or os.getenv("LANG", "")
        return self.language or ("zh" if host.startswith("zh") else "en")

    @property
    def url(self) -> str:
        return self.public_url.rstrip("/") or self.local_url


def load(*, saved: bool = True, **flags: Any) -> Settings:
    """Flags win over variables, and those over what is saved in the data folder."""
    folder = flags.get("data_dir") or os.getenv("HICLAW_DATA_DIR")
    if saved:
        saved_settings.adopt(Path(folder or user_data_path("hiclaw")).expanduser())
        if not folder:  # a file cannot move the folder, or other commands would not find it
            os.environ.pop("HICLAW_DATA_DIR", None)
    if os.getenv("HICLAW_LOCAL_ONLY") == "0" and not os.getenv("HICLAW_HOST"):
        flags.setdefault("host", "0.0.0.0")
    try:
        settings = Settings(**flags)
        cron.zone(settings.zone_name)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = describe({**fault, "loc": [f"HICLAW_{str(fault['loc'][0]).upper()}"]})
        raise CannotStart(problem) from None
    except Invalid as error:
        raise CannotStart(f"HICLAW_TIMEZONE: {error}") from None
    return settings
