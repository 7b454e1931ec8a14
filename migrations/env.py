"""Runs on the connection that `app.core.store.schema` hands over, inside its write transaction."""

from alembic import context

from app.core.store import schema, table_rebuilds

connection = context.config.attributes["connection"]
context.configure(
    connection=connection,
    target_metadata=schema.metadata(),
    include_name=schema.is_modelled,
    render_as_batch=True,
    transactional_ddl=True,
)
with table_rebuilds.checking_foreign_keys(connection):
    context.run_migrations()
