"""How incidents end and escalate, their history, and failing jobs."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

BIG_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("incidents", sa.Column("job", sa.Text(), nullable=True))
    op.add_column("incidents", sa.Column("escalation", sa.String(40), nullable=False, server_default="once"))
    op.add_column("incidents", sa.Column("confirmed", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("incidents", sa.Column("missing", BIG_INTEGER, nullable=False, server_default="0"))
    op.add_column("incidents", sa.Column("outcome", sa.String(40), nullable=True))
    op.execute("UPDATE incidents SET escalation = 'countdown' WHERE kind = 'delivery_failing'")
    op.execute("UPDATE incidents SET kind = 'certificate_expiring', cause = '' WHERE cause = 'certificate'")
    op.execute(
        "UPDATE incidents SET outcome = CASE WHEN closed_by IS NOT NULL THEN 'closed'"
        " WHEN resolution = 'The webhook was retired.' THEN 'switched_off' ELSE 'resolved' END"
        " WHERE resolved_at IS NOT NULL"
    )

    op.create_table(
        "incident_transitions",
        sa.Column("id", BIG_INTEGER, nullable=False),
        sa.Column("incident_id", BIG_INTEGER, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("trigger", sa.String(40), nullable=False),
        sa.Column("actor", sa.Text(), nullable=True),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["incident_id"], ["incidents.id"], name="fk_incident_transitions_incident_id"),
        sa.PrimaryKeyConstraint("id", name="pk_incident_transitions"),
    )
    op.create_index("ix_incident_transitions_incident_id", "incident_transitions", ["incident_id"])
    op.execute(
        'INSERT INTO incident_transitions (incident_id, at, "trigger", actor, cause)'
        " SELECT id, acknowledged_at, 'acknowledged', acknowledged_by, cause FROM incidents"
        " WHERE acknowledged_at IS NOT NULL ORDER BY id"
    )

    op.create_table(
        "failing_jobs",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_failing_jobs"),
    )
