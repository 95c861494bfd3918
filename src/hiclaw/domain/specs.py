"""The four kinds of resource, in the shapes of both hiclaw.io and agentteams.io."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hiclaw.domain.fields import Body, Duration, Email, Handle, Line, Name, Text, Variable, any_case
from hiclaw.domain.records import Json, Kind, RunState

RUNTIMES = ("native", "openclaw", "copaw", "qwenpaw", "hermes", "openhuman")
MAX_TEAM_WORKERS = 200

Runtime = Annotated[
    Literal["native", "openclaw", "copaw", "qwenpaw", "hermes", "openhuman"], any_case(*RUNTIMES)
]
Names = Annotated[list[Line], Field(max_length=1000)]
Scalar = Annotated[Text, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]


class McpServer(Body):
    name: Line
    url: Text = ""
    transport: Annotated[Literal["http", "sse"], any_case("http", "sse")] = "http"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Expose(Body):
    port: Annotated[int, Field(ge=1, le=65535)]
    protocol: Annotated[Literal["http", "grpc"], any_case("http", "grpc")] = "http"


class ChannelPolicy(Body):
    group_allow_extra: Names = []
    group_deny_extra: Names = []
    dm_allow_extra: Names = []
    dm_deny_extra: Names = []


class AccessEntry(Body):
    service: Literal["object-storage", "ai-gateway", "ai-registry", "schedulerx3"]
    permissions: Names = []
    scope: Json = {}


class RemoteSkill(Body):
    name: Line
    version: Line = ""
    label: Line = ""


class RemoteSkills(Body):
    source: Annotated[str, Field(pattern=r"^nacos://[^/]+/[^/?#]+$")]
    auth_type: Literal["nacos", "sts-hiclaw", "sts-agentteams", "none"] | None = None
    skills: Annotated[list[RemoteSkill], Field(min_length=1)]


class Quantities(Body):
    cpu: Line = ""
    memory: Line = ""


class Resources(Body):
    requests: Quantities | None = None
    limits: Quantities | None = None


class AgentSpec(Body):
    model: Line = ""
    model_provider: Line = ""
    runtime: Runtime = "native"
    image: Line = ""
    identity: Text = ""
    soul: Text = ""
    agents: Text = ""
    skills: Names = []
    mcp_servers: list[McpServer] = []
    package: Text = ""
    state: Annotated[RunState, any_case("Running", "Sleeping", "Stopped")] = "Running"
    access_entries: list[AccessEntry] = []
    labels: dict[Line, Scalar] = {}
    env: dict[Variable, Scalar] = {}
    resources: Resources | None = None
    tool_rules: dict[
        Line, Annotated[Literal["allow", "ask", "deny"], any_case("allow", "ask", "deny")]
    ] = {}


class WorkerSpec(AgentSpec):
    expose: list[Expose] = []
    channel_policy: ChannelPolicy | None = None
    container_managed: bool = True
    worker_name: Handle | None = None
    remote_skills: list[RemoteSkills] = []
    idle_timeout: Duration | None = None
    channels: Json = {}
    deploy_mode: Annotated[Literal["Local", "Edge"], any_case("Local", "Edge")] = "Local"
    backend_runtime: Line = ""
    service_enabled: bool = False
    agent_identity: Json = {}
    credential_bindings: list[Json] = []
    volumes: list[Json] = []
    mounts: list[Json] = []


class ManagerConfig(Body):
    heartbeat_interval: Duration = "15m"
    worker_idle_timeout: Duration = "720m"
    notify_channel: Line = "admin-dm"


class ManagerSpec(AgentSpec):
    config: ManagerConfig = ManagerConfig()


class Heartbeat(Body):
    enabled: bool = True
    every: Duration = "30m"


class TeamWorker(WorkerSpec):
    name: Name


class TeamLeader(TeamWorker):
    heartbeat: Heartbeat | None = None
    worker_idle_timeout: Duration | None = None


class WorkerMember(Body):
    name: Name
    role: Annotated[Literal["team_leader", "worker"], any_case("team_leader", "worker")] = "worker"


class TeamAdmin(Body):
    name: Line
    matrix_user_id: Line = ""


class HumanMember(TeamAdmin):
    role: Annotated[Literal["coordinator"], any_case("coordinator")] = "coordinator"


class TeamSpec(Body):
    description: Text = ""
    team_name: Handle | None = None
    admin: TeamAdmin | None = None
    human_members: list[HumanMember] = []
    peer_mentions: bool = True
    channel_policy: ChannelPolicy | None = None
    leader: TeamLeader | None = None
    workers: Annotated[list[TeamWorker], Field(max_length=MAX_TEAM_WORKERS)] = []
    worker_members: Annotated[list[WorkerMember], Field(max_length=MAX_TEAM_WORKERS)] = []
    heartbeat_every: Duration | None = None

    @model_validator(mode="after")
    def _one_leader(self) -> Self:
        leaders = [m for m in self.worker_members if m.role == "team_leader"]
        if len(leaders) + (self.leader is not None) != 1:
            raise ValueError(
                "a Team has exactly one Leader: `leader`, or one of `workerMembers` with the "
                "role team_leader"
            )
        names = self.member_names
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"listed twice in this Team: {', '.join(twice)}")
        return self

    @property
    def inline_members(self) -> list[TeamWorker]:
        return [self.leader, *self.workers] if self.leader else self.workers

    @property
    def member_names(self) -> list[str]:
        return [m.name for m in self.inline_members] + [m.name for m in self.worker_members]

    @property
    def leader_name(self) -> str:
        if self.leader:
            return self.leader.name
        return next(m.name for m in self.worker_members if m.role == "team_leader")

    @property
    def people(self) -> list[TeamAdmin]:
        return [*([self.admin] if self.admin else []), *self.human_members]


class IdentitySource(Body):
    issuer: Text
    subject: Text


class HumanSpec(Body):
    display_name: Line
    permission_level: Annotated[int, Field(ge=1, le=3)]
    email: Email = ""
    note: Text = ""
    username: Handle | None = None
    accessible_teams: Names = []
    accessible_workers: Names = []
    identity_source: IdentitySource | None = None


SPECS: dict[Kind, type[Body]] = {
    "Worker": WorkerSpec,
    "Manager": ManagerSpec,
    "Team": TeamSpec,
    "Human": HumanSpec,
}

# Fields that are stored and returned, but that nothing in this deployment acts on.
_WITHOUT_EFFECT = {
    "image": "bubblewrap sandboxes use the host's toolchain",
    "resources": "bubblewrap sandboxes take no resource requests",
    "labels": "they label Kubernetes Pods",
    "skills": "skills are not supported",
    "remoteSkills": "skills are not supported",
    "mcpServers": "MCP servers are not supported",
    "package": "packages are not supported",
    "expose": "ports are not published",
    "accessEntries": "agents keep the default file access",
    "modelProvider": "there is one provider",
    "channels": "Matrix is the only channel",
    "identitySource": "people log in with a password",
    **dict.fromkeys(
        (
            "deployMode",
            "backendRuntime",
            "serviceEnabled",
            "agentIdentity",
            "credentialBindings",
            "volumes",
            "mounts",
        ),
        "it is for Kubernetes and cloud deployments",
    ),
}


def is_reserved_variable(name: str) -> bool:
    return name == "HOME" or name.startswith(("HICLAW_", "AGENTTEAMS_", "OPENCLAW_"))


def notes_on(spec: Json) -> list[str]:
    """One line for each field of a stored spec that has no effect."""
    notes = []
    for field, why in _WITHOUT_EFFECT.items():
        if value := spec.get(field):
            named = ""
            if field in ("skills", "mcpServers", "package"):
                items = value if isinstance(value, list) else [value]
                named = f" ({', '.join(i['name'] if isinstance(i, dict) else i for i in items)})"
            notes.append(f"{field}{named} has no effect: {why}")
    notes += [
        f"env.{name} has no effect: the system sets it"
        for name in spec.get("env", ())
        if is_reserved_variable(name)
    ]
    return notes


def obstacle(spec: Json) -> str:
    """Why an agent with this spec cannot work here. Nothing else stands in for what it names."""
    if spec.get("runtime", "native") != "native":
        return f"runtime {spec['runtime']} is not available; set `runtime: native`"
    if not spec.get("containerManaged", True):
        return "remote Workers are not supported; set `containerManaged: true`"
    return ""
