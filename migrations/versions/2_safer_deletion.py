"""What decides whether something may be deleted: clock steps, dismissed grades, and bodies that wait for an edit."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

EXPENDABLE = "held_bytes > 0 AND (held_bytes > 32768 OR event_type IS NULL OR recovered_at IS NOT NULL)"


def upgrade() -> None:
    op.add_column("downtimes", sa.Column("is_clock_step", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("erasures", sa.Column("withheld_event_ids", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("rejections", sa.Column("dismissed_evidence", sa.String(40), nullable=True))
    for name, table, columns, where in (
        ("ix_rejections_expendable", "rejections", ["evidence", "held_bytes"], EXPENDABLE),
        ("ix_events_with_body", "events", ["received_at", "id"], "length(packed_body) > 0"),
    ):
        op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
    # So that a wrong clock is doubted at the very first start.
    op.execute(
        "INSERT INTO counters (name, value) SELECT 'clock.seen_at', tried_at FROM self_checks WHERE name = 'running'"
    )
