"""What the ledger holds for the gateway. A `sealed` value is encrypted by the vault."""

from dataclasses import dataclass, field

from hiclaw.domain.records import HandedIn, Json


@dataclass(frozen=True, slots=True)
class ProviderEntry:
    name: str
    config: Json
    sealed_key: str


@dataclass(frozen=True, slots=True)
class ModelAlias:
    name: str
    config: Json


@dataclass(frozen=True, slots=True)
class BudgetRule:
    """A standing limit. Money is in nano-dollars."""

    scope: str
    token_limit: int | None = None
    money_limit: int | None = None


@dataclass(frozen=True, slots=True)
class McpServer:
    name: str
    config: Json
    sealed: str
    tools: list[Json]
    updated_at: float


@dataclass(frozen=True, slots=True)
class McpGrant:
    server: str
    agent: str
    tools: list[str]


@dataclass(frozen=True, slots=True)
class EgressRule:
    host: str
    scope: str
    config: Json
    author: str
    at: float


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    agent: str
    person: str
    config: Json
    updated_at: float
    task: str | None = None
    files: list[HandedIn] = field(default_factory=list)
    generation: int = 1
    status: Json = field(default_factory=dict)
