"""Alembic's entry point. `migrate` supplies the connection and owns the transaction."""

from alembic import context

from hiclaw.ledger.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
