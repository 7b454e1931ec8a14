"""How each word of the search vocabulary sounds. Words get their sounds when their documents are next rebuilt."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("search_words", sa.Column("sound", sa.Text(), nullable=True))
    op.create_index("ix_search_words_sound", "search_words", ["sound"])
