"""Add fair queues and repeats"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "rotas",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("served", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("jumps", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("agent"),
        sqlite_autoincrement=False,
    )
    with op.batch_alter_table("approvals", schema=None) as batch_op:
        batch_op.add_column(sa.Column("premises", sa.JSON(none_as_null=True), nullable=True))

    with op.batch_alter_table("events", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("events_task_seq"))
        batch_op.create_index(
            "events_task_set_seq",
            ["task", "seq"],
            unique=False,
            sqlite_where=sa.text("task IS NOT NULL"),
            postgresql_where=sa.text("task IS NOT NULL"),
        )

    with op.batch_alter_table("leases", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("leases_agent"))
        batch_op.create_index(
            "leases_agent_set",
            ["agent"],
            unique=False,
            sqlite_where=sa.text("agent IS NOT NULL"),
            postgresql_where=sa.text("agent IS NOT NULL"),
        )

    with op.batch_alter_table("messages", schema=None) as batch_op:
        batch_op.add_column(sa.Column("idempotency_key", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("request_hash", sa.Text(), server_default="", nullable=False))
        batch_op.drop_index(batch_op.f("messages_matrix_id"))
        batch_op.drop_index(batch_op.f("messages_thread_seq"))
        batch_op.create_index(
            "messages_idempotency_key_set",
            ["idempotency_key"],
            unique=True,
            sqlite_where=sa.text("idempotency_key IS NOT NULL"),
            postgresql_where=sa.text("idempotency_key IS NOT NULL"),
        )
        batch_op.create_index(
            "messages_matrix_id_set",
            ["matrix_id"],
            unique=True,
            sqlite_where=sa.text("matrix_id IS NOT NULL"),
            postgresql_where=sa.text("matrix_id IS NOT NULL"),
        )
        batch_op.create_index(
            "messages_thread_set_seq",
            ["thread", "seq"],
            unique=False,
            sqlite_where=sa.text("thread IS NOT NULL"),
            postgresql_where=sa.text("thread IS NOT NULL"),
        )

    with op.batch_alter_table("outbox", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("goes_next", sa.Boolean(), server_default="0", nullable=False)
        )
        batch_op.create_index(
            "outbox_room_priority_seq",
            ["room", "priority", "seq"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    with op.batch_alter_table("projects", schema=None) as batch_op:
        batch_op.add_column(sa.Column("idempotency_key", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("request_hash", sa.Text(), server_default="", nullable=False))
        batch_op.create_index(
            "projects_idempotency_key_set",
            ["idempotency_key"],
            unique=True,
            sqlite_where=sa.text("idempotency_key IS NOT NULL"),
            postgresql_where=sa.text("idempotency_key IS NOT NULL"),
        )

    with op.batch_alter_table("tasks", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("tasks_assignee_finished_at"))
        batch_op.drop_index(batch_op.f("tasks_idempotency_key"))
        batch_op.drop_index(batch_op.f("tasks_origin_state"))
        batch_op.drop_index(batch_op.f("tasks_parent_state"))
        batch_op.drop_index(batch_op.f("tasks_project_state"))
        batch_op.drop_index(batch_op.f("tasks_requester_finished_at"))
        batch_op.drop_index(batch_op.f("tasks_revises"))
        batch_op.create_index(
            "tasks_assignee_finished_at_set",
            ["assignee", "finished_at"],
            unique=False,
            sqlite_where=sa.text("finished_at IS NOT NULL"),
            postgresql_where=sa.text("finished_at IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_assignee_state_person_priority_seq",
            ["assignee", "state", "person", "priority", "seq"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )
        batch_op.create_index(
            "tasks_idempotency_key_set",
            ["idempotency_key"],
            unique=True,
            sqlite_where=sa.text("idempotency_key IS NOT NULL"),
            postgresql_where=sa.text("idempotency_key IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_origin_set_state",
            ["origin", "state"],
            unique=False,
            sqlite_where=sa.text("origin IS NOT NULL"),
            postgresql_where=sa.text("origin IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_parent_set_state",
            ["parent", "state"],
            unique=False,
            sqlite_where=sa.text("parent IS NOT NULL"),
            postgresql_where=sa.text("parent IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_project_set_state",
            ["project", "state"],
            unique=False,
            sqlite_where=sa.text("project IS NOT NULL"),
            postgresql_where=sa.text("project IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_requester_finished_at_set",
            ["requester", "finished_at"],
            unique=False,
            sqlite_where=sa.text("finished_at IS NOT NULL"),
            postgresql_where=sa.text("finished_at IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_revises_set",
            ["revises"],
            unique=False,
            sqlite_where=sa.text("revises IS NOT NULL"),
            postgresql_where=sa.text("revises IS NOT NULL"),
        )
