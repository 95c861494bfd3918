"""The four kinds of resource, in the shapes of both hiclaw.io and agentteams.io.

The text under each field becomes docs/manifests.md, by `scripts/reference`.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from hiclaw.domain.fields import Body, Duration, Email, Handle, Line, Name, Text, Variable, any_case
from hiclaw.domain.records import Json, Kind, RunState
from hiclaw.domain.text import storable

MAX_TEAM_WORKERS = 200
MAX_FREE_FORM_DEPTH = 16
# What `toolRules` can name. The tools themselves live in a higher layer.
TOOLS = (
    *("bash", "read", "write", "edit", "submit", "ask", "review", "request_revision", "schedule"),
    *("delegate", "create_project", "steer_task", "status", "read_file", "create_worker", "manage"),
    *("publish", "find_tools", "call_tool", "find_templates", "hire_from_template", "load_skill"),
    *("find_skills", "install_skill", "promote_skill", "look_up", "worker_state", "share_file"),
    *("post", "grant_mcp", "allow_host", "set_budget", "manage_service", "remember", "recall"),
    *("edit_self", "repo_result", "web_search", "web_fetch", "browse", "search_knowledge"),
    *("read_document", "prepare_documents", "host_folders", "take_copy", "write_back"),
)
PERMISSION = "permission"  # the rule for what an outside runtime asks leave to do


def _as_text(value: Any) -> Any:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value


def _all_as_text(value: Any, depth: int = 0) -> Any:
    """Manifests are read as text, so a free-form value is kept that way from any source."""
    if depth > MAX_FREE_FORM_DEPTH:
        raise ValueError(f"nests more than {MAX_FREE_FORM_DEPTH} levels deep")
    if isinstance(value, dict):
        return {storable(key): _all_as_text(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_all_as_text(item, depth + 1) for item in value]
    return storable(str(_as_text(value)))


Runtime = Annotated[Name, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]
Names = Annotated[list[Line], Field(max_length=1000)]
Scalar = Annotated[Text, BeforeValidator(_as_text)]
FreeForm = Annotated[Json, AfterValidator(lambda value: _all_as_text(value))]


class Spec(Body):
    """A blank string is absent too, since that is how upstream's tools write an unset field."""

    @staticmethod
    def _is_absent(value: object) -> bool:
        return value is None or (isinstance(value, str) and not storable(value).strip())


class McpServer(Spec):
    name: Line
    url: Text = ""
    transport: Annotated[Literal["http", "sse"], any_case("http", "sse")] = "http"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Expose(Spec):
    port: Annotated[int, Field(ge=1, le=65535)]
    protocol: Annotated[Literal["http", "grpc"], any_case("http", "grpc")] = "http"


class ChannelPolicy(Spec):
    group_allow_extra: Names = []
    group_deny_extra: Names = []
    dm_allow_extra: Names = []
    dm_deny_extra: Names = []


class AccessEntry(Spec):
    service: Literal["object-storage", "ai-gateway", "ai-registry", "schedulerx3"]
    permissions: Names = []
    scope: FreeForm = {}


class RemoteSkill(Spec):
    name: Line
    version: Line = ""
    label: Line = ""


class RemoteSkills(Spec):
    source: Annotated[str, Field(pattern=r"^nacos://[^/]+/[^/?#]+$")]
    auth_type: Literal["nacos", "sts-hiclaw", "sts-agentteams", "none"] | None = None
    skills: Annotated[list[RemoteSkill], Field(min_length=1, max_length=50)]

    @field_validator("source")
    @classmethod
    def _without_login(cls, source: str) -> str:
        if "@" in source:
            raise ValueError("holds a login; set HICLAW_NACOS_USERNAME and HICLAW_NACOS_PASSWORD")
        return source


class Quantities(Spec):
    cpu: Line = ""
    memory: Line = ""
    ephemeral_storage: Line = Field("", alias="ephemeral-storage")
    pids: Line = ""


class Resources(Spec):
    requests: Quantities | None = None
    limits: Quantities | None = None


class AgentSpec(Spec):
    model: Line = ""
    """A model or an alias. By default the provider's own."""
    model_provider: Line = ""
    """The provider that serves it."""
    runtime: Runtime = "native"
    """`native`, or an outside runtime. Until that is installed, the agent is `Failed` and takes no
    work."""
    image: Line = ""
    """The image of its sandboxes. No effect under bubblewrap."""
    identity: Text = ""
    """Becomes IDENTITY.md. An edit of the file lasts until this field changes."""
    soul: Text = ""
    """Becomes SOUL.md, likewise."""
    agents: Text = ""
    """Becomes your part of AGENTS.md, likewise."""
    skills: Names = []
    """Built-in and assigned skills, by name."""
    mcp_servers: list[McpServer] = []
    """Grants all of each registered server. Only the name counts, and it may stand alone."""
    package: Text = ""
    """The URI of a package with its soul, skills and jobs."""
    state: Annotated[RunState, any_case("Running", "Sleeping", "Stopped")] = "Running"
    """Work wakes one that is `Sleeping`, and waits for one that is `Stopped`."""
    access_entries: list[AccessEntry] = []
    """Further rights in the file store."""
    labels: dict[Line, Scalar] = {}
    """Labels of its containers or Pods. No effect under bubblewrap."""
    env: dict[Variable, Scalar] = {}
    """Variables of a Worker's sandboxes, except `HOME`, `HICLAW_*`, `AGENTTEAMS_*` and
    `OPENCLAW_*`. No effect on a Manager or Leader."""
    resources: Resources | None = None
    """The limits of its sandboxes. Requests matter only to a cluster's scheduler."""
    tool_rules: dict[
        Line, Annotated[Literal["allow", "ask", "deny"], any_case("allow", "ask", "deny")]
    ] = {}
    """`allow`, `ask` or `deny`, by a tool's name."""


class WorkerSpec(AgentSpec):
    expose: list[Expose] = []
    """Ports on which it may publish a service without approval."""
    channel_policy: ChannelPolicy | None = None
    """Adjusts whose mentions it takes."""
    container_managed: bool = True
    """`false` makes it a remote Worker."""
    worker_name: Handle | None = None
    """Its Matrix name and home folder. Fixed once created."""
    remote_skills: Annotated[list[RemoteSkills], Field(max_length=10)] = []
    """Skills to fetch from Nacos."""
    idle_timeout: Duration | None = None
    """A duration such as `90s`, `30m` or `1h30m`, after which it sleeps."""
    channels: FreeForm = {}
    deploy_mode: Annotated[Literal["Local", "Edge"], any_case("Local", "Edge")] = "Local"
    backend_runtime: Line = ""
    service_enabled: bool = False
    agent_identity: FreeForm = {}
    credential_bindings: list[FreeForm] = []
    volumes: list[FreeForm] = []
    mounts: list[FreeForm] = []


class ManagerConfig(Spec):
    heartbeat_interval: Duration = "15m"
    """The time between the patrol's rounds."""
    worker_idle_timeout: Duration = "720m"
    """For Workers that have no other."""
    notify_channel: Line = "admin-dm"
    """Where the patrol reports: `admin-dm`, a room's name or its Matrix id."""


class ManagerSpec(AgentSpec):
    config: ManagerConfig = ManagerConfig()
    """Only that of the Manager `default` has an effect."""


class Heartbeat(Spec):
    enabled: bool = True
    every: Duration = "30m"


class TeamWorker(WorkerSpec):
    name: Name
    """The member's name."""


class TeamLeader(TeamWorker):
    heartbeat: Heartbeat | None = None
    """When it reads its HEARTBEAT.md."""
    worker_idle_timeout: Duration | None = None
    """For the Team's Workers that have no `idleTimeout`."""


class WorkerMember(Spec):
    name: Name
    role: Annotated[Literal["team_leader", "worker"], any_case("team_leader", "worker")] = "worker"


class TeamAdmin(Spec):
    name: Line
    matrix_user_id: Line = ""


class HumanMember(TeamAdmin):
    role: Annotated[Literal["coordinator"], any_case("coordinator")] = "coordinator"


class TeamSpec(Spec):
    description: Text = ""
    """What the Manager chooses Teams by."""
    team_name: Handle | None = None
    """The alias of the Team's room, when that is first made."""
    admin: TeamAdmin | None = None
    """The person in charge."""
    human_members: list[HumanMember] = []
    """Further people in charge."""
    peer_mentions: bool = True
    """Whether its Workers take each other's mentions."""
    channel_policy: ChannelPolicy | None = None
    """Adds to each member's."""
    leader: TeamLeader | None = None
    """The Leader, declared inline."""
    workers: Annotated[list[TeamWorker], Field(max_length=MAX_TEAM_WORKERS)] = []
    """Workers declared inline, each with `name` and a Worker's fields."""
    worker_members: Annotated[list[WorkerMember], Field(max_length=MAX_TEAM_WORKERS)] = []
    """Members that are Workers of their own, with the role `team_leader` or `worker`. Both ways of
    naming members can be mixed."""
    heartbeat_every: Duration | None = None
    """When the Leader reads its HEARTBEAT.md."""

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


class IdentitySource(Spec):
    issuer: Text
    subject: Text


class HumanSpec(Spec):
    display_name: Line
    """The name that rooms show."""
    # As text, `true` is refused instead of being read as level 1.
    permission_level: Annotated[int, Field(ge=1, le=3), BeforeValidator(_as_text)]
    """1 reaches every agent, 2 the listed Teams and Workers, 3 the listed Workers."""
    email: Email = ""
    """For the welcome mail, password resets and notifications."""
    note: Text = ""
    """Free text."""
    username: Handle | None = None
    """The login and Matrix name. Fixed once created."""
    accessible_teams: Names = []
    """Names, which need not exist yet. For level 2."""
    accessible_workers: Names = []
    """Likewise, for levels 2 and 3."""
    identity_source: IdentitySource | None = None


SPECS: dict[Kind, type[Body]] = {
    "Worker": WorkerSpec,
    "Manager": ManagerSpec,
    "Team": TeamSpec,
    "Human": HumanSpec,
}

# Fields that are stored and returned, but that nothing in this deployment acts on.
_WITHOUT_EFFECT = {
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
        "it is for upstream's own cloud deployments",
    ),
}


def inline_members(team: Json) -> dict[str, Json]:
    """The members that a stored Team spec declares itself, by name."""
    members = [*filter(None, [team.get("leader")]), *team.get("workers", [])]
    return {member["name"]: member for member in members}


def is_reserved_variable(name: str) -> bool:
    return name == "HOME" or name.startswith(("HICLAW_", "AGENTTEAMS_", "OPENCLAW_"))


def notes_on(spec: Json) -> list[str]:
    """One line for each field of a stored spec that has no effect."""
    notes = [
        f"{field} has no effect: {why}" for field, why in _WITHOUT_EFFECT.items() if spec.get(field)
    ]
    notes += [
        f"env.{name} has no effect: the system sets it"
        for name in spec.get("env", ())
        if is_reserved_variable(name)
    ]
    return notes
