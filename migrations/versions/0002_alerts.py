"""Incidents, channels, the outbox, and signwatch's checks of itself."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
INSTANT = sa.BigInteger()
CODE = sa.String(40)


def upgrade() -> None:
    op.create_table(
        "incidents",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("kind", CODE, nullable=False),
        sa.Column("webhook_id", INTEGER),
        sa.Column("environment", CODE),
        sa.Column("severity", CODE, nullable=False),
        sa.Column("opened_at", INSTANT, nullable=False),
        sa.Column("stage_seconds", INTEGER),
        sa.Column("since", INSTANT, nullable=False),
        sa.Column("latest_at", INSTANT, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("fixed", sa.Boolean(), nullable=False),
        sa.Column("verified_at", INSTANT),
        sa.Column("acknowledged_at", INSTANT),
        sa.Column("acknowledged_by", sa.Text()),
        sa.Column("resolved_at", INSTANT),
        sa.Column("resolution", sa.Text()),
        sa.Column("closed_by", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_incidents"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_incidents_resolved_at", "incidents", ["resolved_at"])
    op.create_table(
        "channels",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ciphertext", sa.Text()),
        sa.Column("minimum", CODE, nullable=False),
        sa.Column("wants_test", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_channels"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("carrier", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("next_attempt_at", INSTANT),
        sa.Column("finished_at", INSTANT),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_outbox"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_outbox_topic", "outbox", ["topic"])
    waiting = sa.text("finished_at IS NULL")
    op.create_index(
        "ix_outbox_waiting", "outbox", ["carrier", "queue", "id"], sqlite_where=waiting, postgresql_where=waiting
    )
    op.create_table(
        "self_checks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("tried_at", INSTANT, nullable=False),
        sa.Column("worked_at", INSTANT),
        sa.Column("failures", INTEGER, nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.Column("certificate_ends_at", INSTANT),
        sa.PrimaryKeyConstraint("name", name="pk_self_checks"),
    )
    op.create_table(
        "downtimes",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("began_at", INSTANT, nullable=False),
        sa.Column("ended_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_downtimes"),
    )
