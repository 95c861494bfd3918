"""One table for each record. Columns follow the record's fields; keys and indexes are here."""

import dataclasses
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import sqlalchemy as sa

from hiclaw.domain import (
    attempt_records,
    cluster_records,
    gateway_records,
    library_records,
    machine_records,
    material_records,
    matrix_records,
    notification_records,
    personal_records,
    records,
    repo_records,
    rota_records,
    shared_records,
)

metadata = sa.MetaData()
TABLES: dict[type, sa.Table] = {}

_SCALARS: dict[object, type[sa.types.TypeEngine[Any]]] = {
    str: sa.Text,
    bytes: sa.LargeBinary,
    int: sa.BigInteger,
    float: sa.Double,
    bool: sa.Boolean,
}
# SQLite numbers rows only through a plain INTEGER key.
SEQUENCE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _column(field: dataclasses.Field[Any], annotation: Any) -> sa.Column[Any]:
    name = field.name
    if name == "seq":
        return sa.Column(name, SEQUENCE, nullable=False)
    nullable = NoneType in get_args(annotation)
    if nullable:
        annotation = get_args(annotation)[0]
    scalar = sa.Text if get_origin(annotation) is Literal else _SCALARS.get(annotation)
    kind = scalar or sa.JSON(none_as_null=True)
    # From the field, scripts/new-migration takes the value that stored rows get.
    return sa.Column(name, kind, nullable=nullable, info={"field": field})


def _index(table: str, spelled: str, unique: bool) -> sa.Index:
    """Rows that leave a column marked `?` unset stay out, which spares their commits a page."""
    columns = spelled.replace("?", "").split()
    marked = [name for name in columns if f"{name}?" in spelled.split()]
    where = sa.text(" AND ".join(f"{name} IS NOT NULL" for name in marked)) if marked else None
    name = "_".join([table, *spelled.replace("?", "_set").split()])
    return sa.Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


def _table(record: type, name: str, key: str, *indexes: str, unique: tuple[str, ...] = ()) -> None:
    hints = get_type_hints(record)
    TABLES[record] = sa.Table(
        name,
        metadata,
        *(_column(field, hints[field.name]) for field in dataclasses.fields(record)),
        sa.PrimaryKeyConstraint(*key.split()),
        *(_index(name, index, index in unique) for index in (*indexes, *unique)),
        sqlite_autoincrement=key == "seq",
    )


_table(records.Resource, "resources", "kind name", "owner")
_table(cluster_records.Binding, "cluster_bindings", "kind name")
_table(records.Account, "accounts", "name", "role", "team", unique=("handle",))
_table(records.Credential, "credentials", "hash", "account")
_table(records.Room, "rooms", "id", "host", "matrix_id")
_table(
    records.Message,
    "messages",
    "seq",
    "room seq",
    "thread? seq",
    unique=("matrix_id?", "idempotency_key?"),
)
_table(personal_records.ReadMark, "read_marks", "person room")
_table(notification_records.Channel, "channels", "person kind")
_table(notification_records.Notification, "notifications", "seq", "person channel seq")
_table(records.Delivery, "outbox", "seq", "room seq", "room priority seq")
_table(matrix_records.Arrival, "matrix_arrivals", "seq", "waits room seq", unique=("event_id",))
_table(matrix_records.MatrixKey, "matrix_keys", "owner kind name")
_table(records.Event, "events", "seq", "task? seq")
_table(
    records.Task,
    "tasks",
    "seq",
    "assignee state",
    "assignee state person priority seq",
    "state",
    "parent? state",
    "origin? state",
    "project? state",
    "revises?",
    "assignee finished_at?",
    "requester finished_at?",
    unique=("id", "idempotency_key?"),
)
_table(rota_records.Rota, "rotas", "agent")
_table(attempt_records.Attempt, "attempts", "task number")
_table(records.Dependency, "dependencies", "task needs", "needs")
_table(records.Project, "projects", "id", unique=("idempotency_key?",))
_table(records.Schedule, "schedules", "name", "next_at")
_table(records.Approval, "approvals", "id", "state", "conversation")
_table(records.Conversation, "conversations", "id", "agent due", "task")
_table(records.Entry, "entries", "seq", "conversation seq")
_table(records.Pending, "pending", "seq", "conversation seq")
_table(records.Lease, "leases", "scope", "agent?", "task")
_table(records.File, "files", "key version", "current key", "hash")
_table(records.Meter, "meters", "scope")
_table(records.ModelCall, "model_calls", "id", "open", "day", "task")
_table(records.Setting, "settings", "name")
_table(shared_records.Passage, "passages", "seq", "shelf source")
_table(shared_records.Server, "servers", "id")
_table(shared_records.Job, "jobs", "name")
_table(shared_records.Commit, "commits", "seq")
_table(shared_records.BodyClaim, "body_claims", "body")
_table(gateway_records.ProviderEntry, "providers", "name")
_table(gateway_records.ModelAlias, "model_aliases", "name")
_table(gateway_records.BudgetRule, "budget_rules", "scope")
_table(gateway_records.McpServer, "mcp_servers", "name")
_table(gateway_records.McpGrant, "mcp_grants", "server agent", "agent")
_table(gateway_records.EgressRule, "egress_rules", "host scope")
_table(gateway_records.Service, "services", "name", "agent")
_table(repo_records.Repository, "repositories", "name")
_table(repo_records.Pack, "packs", "repo_key hash")
_table(repo_records.Branch, "branches", "repo name", "due_at", "project")
_table(repo_records.Checkout, "checkouts", "task", "repo target")
_table(machine_records.Machine, "machines", "agent", "key_hash", "token_hash")
_table(library_records.SkillVersion, "skill_versions", "seq", "folder name")
_table(library_records.PackageUse, "package_uses", "agent", "state")
_table(library_records.FileLease, "file_leases", "prefix")
_table(library_records.FolderUse, "folder_uses", "folder")
_table(material_records.Share, "shares", "name")
_table(material_records.ShareCopy, "share_copies", "task share part", "taken")
_table(material_records.Upload, "uploads", "owner hash", "at")
_table(material_records.KnowledgeLimit, "knowledge_limits", "folder")
_table(material_records.IndexedFile, "indexed_files", "key")
