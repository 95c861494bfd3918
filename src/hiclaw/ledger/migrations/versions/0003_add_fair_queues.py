"""Add fair queues"""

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
    with op.batch_alter_table("messages", schema=None) as batch_op:
        batch_op.add_column(sa.Column("idempotency_key", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("request_hash", sa.Text(), server_default="", nullable=False))

    with op.batch_alter_table("outbox", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("goes_next", sa.Boolean(), server_default="0", nullable=False)
        )
        batch_op.create_index("outbox_room_priority_seq", ["room", "priority", "seq"], unique=False)

    with op.batch_alter_table("projects", schema=None) as batch_op:
        batch_op.add_column(sa.Column("idempotency_key", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("request_hash", sa.Text(), server_default="", nullable=False))

    with op.batch_alter_table("tasks", schema=None) as batch_op:
        batch_op.create_index(
            "tasks_assignee_state_person_priority_seq",
            ["assignee", "state", "person", "priority", "seq"],
            unique=False,
        )
