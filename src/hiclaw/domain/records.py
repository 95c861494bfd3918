"""What the ledger holds. Each record is one row; times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from hiclaw.domain.lifecycle import DEFAULT_ATTEMPTS, Reason, State, Verified
from hiclaw.domain.words import Words, restored

Json = dict[str, Any]
Kind = Literal["Worker", "Manager", "Team", "Human"]
Role = Literal["admin", "person", "manager", "leader", "worker", "consumer"]
RunState = Literal["Running", "Sleeping", "Stopped"]

AGENT_ROLES: tuple[Role, ...] = ("manager", "leader", "worker")
PERSON_ROLES: tuple[Role, ...] = ("admin", "person")
SYSTEM = "hiclaw"
MANAGER = "manager"
DEFAULT_MANAGER = "default"


class HandedIn(TypedDict):
    """One file of a frozen hand-in. `path` is relative to the task's folder."""

    path: str
    hash: str
    size: int
    executable: bool
    version: int


class Attachment(TypedDict):
    """A stored file, or without `hash` the archive of a task's hand-in."""

    name: str
    url: str
    size: NotRequired[int]
    hash: NotRequired[str]
    key: NotRequired[str]  # of a file that was sent in a room
    image: NotRequired[Json]  # its scaled copy for models


@dataclass(frozen=True, slots=True)
class Resource:
    """Desired state, as it was applied. `owner` is the Team that declares a member inline."""

    kind: Kind
    name: str
    spec: Json
    metadata: Json
    created_at: float
    generation: int = 1
    owner: str | None = None
    applied: bool = False


@dataclass(frozen=True, slots=True)
class Account:
    """Someone who can act, with the rights that their resources add up to."""

    name: str
    handle: str  # Matrix localpart, login name and storage key
    role: Role
    display_name: str = ""
    about: str = ""  # one line by which coordinators choose an agent
    room: str = ""  # an agent's own room, or a person's room with the Manager
    team: str | None = None
    level: int = 0
    teams: list[str] = field(default_factory=list)
    workers: list[str] = field(default_factory=list)
    policy: Json = field(default_factory=dict)
    peer_mentions: bool = True
    state: RunState = "Running"
    asleep: bool = False
    obstacle: str = ""  # why this agent cannot work in this deployment
    runtime: str = "native"
    model: str = ""
    model_override: str = ""
    models: list[str] = field(default_factory=list)  # what its key may use; empty: the default
    skills: list[str] = field(default_factory=list)
    access_entries: list[Json] = field(default_factory=list)
    env: Json = field(default_factory=dict)
    tool_rules: Json = field(default_factory=dict)
    seeded: Json = field(default_factory=dict)  # hash of what code last put in each prompt file
    password_hash: str = ""
    language: str = ""  # a person's own; empty: the host's
    timezone: str = ""  # likewise
    matrix_ids: list[str] = field(default_factory=list)  # on a homeserver that is not ours
    email_sent: bool = False
    active_at: float = 0
    heartbeat_at: float = 0

    @property
    def is_agent(self) -> bool:
        return self.role in AGENT_ROLES

    @property
    def is_person(self) -> bool:
        return self.role in PERSON_ROLES

    @property
    def can_work(self) -> bool:
        return self.is_agent and self.state != "Stopped" and not self.obstacle


@dataclass(frozen=True, slots=True)
class Credential:
    hash: str
    account: str
    kind: Literal["token", "session", "key", "invitation", "files"]
    expires_at: float | None = None
    scope: Json | None = None  # for a files token: whom it acts for, and in which task


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    title: str
    alias: str
    kind: Literal["direct", "worker", "team", "project", "private"]
    members: list[str]
    host: str | None = None  # the agent that hears messages without a mention
    team: str | None = None
    matrix_id: str | None = None
    last_message: int = 0
    opened_by: str | None = None  # the person whose own direct chat in Matrix this is

    @property
    def is_direct(self) -> bool:
        return self.kind == "direct" or self.opened_by is not None


@dataclass(frozen=True, slots=True)
class Message:
    room: str
    sender: str
    body: str
    at: float
    kind: Literal["text", "notice", "progress", "file"] = "text"
    mentions: list[str] = field(default_factory=list)
    task: str | None = None
    attachment: Attachment | None = None
    reply_to: int | None = None
    matrix_id: str | None = None
    thread: int | None = None  # the message that began it
    edited_at: float | None = None  # by a person
    asks: str | None = None  # the approval, plan or review that it asks a person to decide
    english: str = ""  # what models read, if the server said it otherwise
    idempotency_key: str | None = None
    request_hash: str = ""
    seq: int = 0


@dataclass(frozen=True, slots=True)
class Delivery:
    """An entry of the outbox: something that Matrix has yet to be told."""

    room: str
    action: Literal["send", "edit", "members", "logout"]
    priority: int
    message: int | None = None
    handle: str | None = None
    goes_next: bool = False  # it was let past a long queue
    seq: int = 0


@dataclass(frozen=True, slots=True)
class Event:
    at: float
    type: str
    actor: str
    person: str
    subject: str
    task: str | None
    room: str | None
    data: Json
    seq: int = 0


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    title: str
    spec: str
    assignee: str
    requester: str
    person: str  # whom the work is for, and whose rights it carries
    report_room: str
    work_room: str
    created_at: float
    updated_at: float
    state: State = "waiting"
    reason: Reason | None = None
    detail: str = ""
    wording: list[Any] | None = None  # how to say `detail` in another language
    budget_scope: str = ""  # of the budget that blocks it
    resume_state: State | None = None
    retry_at: float | None = None
    team: str | None = None
    asked_of: str = ""  # the name that the requester used: the assignee's, or its Team's
    origin: str | None = None  # the conversation that asked for it
    ancestors: list[str] = field(default_factory=list)  # root first
    parent: str | None = None
    project: str | None = None
    phase: str = ""
    schedule: str | None = None
    revises: str | None = None
    return_to: str | None = None
    reassign_to: str | None = None
    private: bool = False
    priority: int = 0
    hops: int = 0
    repo: str | None = None
    setup: str = ""
    checks: list[str] = field(default_factory=list)
    deliverables: list[str] = field(default_factory=list)
    reviewer: str | None = None
    briefed: bool = False
    attempts: int = 0
    max_attempts: int = DEFAULT_ATTEMPTS
    summary: str = ""
    files: list[HandedIn] = field(default_factory=list)
    check_output: str = ""
    verified: Verified | None = None
    finished_at: float | None = None
    idempotency_key: str | None = None
    request_hash: str = ""
    seq: int = 0

    @property
    def lineage(self) -> list[str]:
        """The ids from the root of its tree down to itself."""
        return [*self.ancestors, self.id]

    @property
    def why(self) -> Words:
        return restored(self.detail, self.wording)


@dataclass(frozen=True, slots=True)
class Dependency:
    task: str
    needs: str


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    title: str
    requester: str
    person: str
    report_room: str
    created_at: float
    state: Literal["planning", "active", "paused", "completed", "cancelled"] = "planning"
    origin: str | None = None
    team: str | None = None
    private: bool = False
    repo: str | None = None
    confirmed_at: float | None = None
    change_log: list[str] = field(default_factory=list)
    idempotency_key: str | None = None
    request_hash: str = ""


@dataclass(frozen=True, slots=True)
class Schedule:
    name: str
    cron: str
    timezone: str
    request: Json
    person: str
    report_room: str
    next_at: float | None  # None while disabled
    last_at: float | None = None
    last_task: str | None = None


@dataclass(frozen=True, slots=True)
class Approval:
    id: str
    agent: str
    person: str
    action: str
    arguments: Json
    summary: str
    room: str
    admin_only: bool
    created_at: float
    conversation: str | None = None
    task: str | None = None
    state: Literal["pending", "approved", "denied", "used", "withdrawn"] = "pending"
    decided_by: str | None = None
    wording: list[Any] | None = None  # how to say `summary` in another language
    premises: Json | None = None  # by name, the state of what it acts on when it was asked

    @property
    def deed(self) -> Words:
        return restored(self.summary, self.wording)


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    agent: str
    kind: Literal["room", "task", "review"]
    room: str
    person: str
    task: str | None = None
    due: bool = False  # a room or review turn is owed; a task's own state says so for it
    in_turn: bool = False
    stalled: bool = False  # the last turn ended on a provider's error
    start: int = 0  # entries up to here were set aside by /new or by compaction
    heard: int = 0  # the last room message given as context
    unanswered: list[str] = field(default_factory=list)  # ids of tool calls without a result
    hops: int = 0  # turns since a person last spoke
    reminded: bool = False
    progress: int | None = None
    skills: list[str] = field(default_factory=list)  # those loaded, whose tools it has
    context: Json = field(default_factory=dict)  # what compaction needs to know
    roster: Json = field(default_factory=dict)
    recent_calls: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Entry:
    conversation: str
    content: Json
    seq: int = 0


@dataclass(frozen=True, slots=True)
class Pending:
    """Text that joins a conversation at its next step."""

    conversation: str
    text: str
    person: str
    wakes: bool
    hops: int
    from_person: bool
    image: Json | None = None
    seq: int = 0


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to carry on one conversation or check. Its token fences every write."""

    scope: str
    token: str
    holder: str
    expires_at: float
    agent: str | None = None
    task: str | None = None


@dataclass(frozen=True, slots=True)
class File:
    """One version of a key. The newest is `current`; without a hash it is a tombstone."""

    key: str
    version: int
    hash: str | None
    size: int
    executable: bool
    author: str
    at: float
    current: bool = True


@dataclass(slots=True)
class Meter:
    """A budget and what has been spent and reserved against it. Money is in nano-dollars.

    It is not frozen, so that a batch of calls can be added up on one copy.
    """

    scope: str
    token_limit: int | None = None
    money_limit: int | None = None
    tokens: int = 0
    money: int = 0
    reserved_tokens: int = 0
    reserved_money: int = 0
    unpriced: bool = False


@dataclass(frozen=True, slots=True)
class ModelCall:
    """While `open`, the figures are the reservation; afterwards, what was charged."""

    id: str
    agent: str
    person: str
    task: str | None
    model: str
    scopes: list[str]
    at: float
    input_tokens: int
    output_tokens: int
    money: int | None
    open: bool = True
    estimated: bool = True
    team: str | None = None
    day: str = ""  # in the server's time zone
    server: str = ""  # the one that sends it, and must settle it


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    value: Json
