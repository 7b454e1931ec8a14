"""Runs on the connection that `app.store.schema` hands over, inside its write transaction."""

from alembic import context

from app.store import schema

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=schema.metadata(),
    include_name=schema.is_modelled,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
