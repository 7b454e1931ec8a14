"""For near matches: an index of the search text's whole words, and how each word of the vocabulary sounds.

Words get their sounds when their documents are next rebuilt.
"""

from zlib import crc32

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("search_words", sa.Column("sound", sa.Text(), nullable=True))
    has_sound = sa.text("sound IS NOT NULL")
    op.create_index(
        "ix_search_words_sound", "search_words", ["sound"], sqlite_where=has_sound, postgresql_where=has_sound
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE document_search_by_word USING fts5(terms, tokenize=ascii, detail=none, columnsize=0)"
        )
        op.get_bind().connection.dbapi_connection.create_function("word_tokens", 1, _word_tokens)
        op.execute(
            "INSERT INTO document_search_by_word (rowid, terms) SELECT rowid, word_tokens(terms) FROM document_search"
        )
    else:
        # An index entry holds about 2,000 bytes at most, so very long words are left out.
        op.execute(
            "CREATE INDEX ix_document_search_words ON document_search USING gin (array_to_tsvector(array_remove("
            "string_to_array(CASE WHEN octet_length(terms) < 2000 THEN terms "
            "ELSE regexp_replace(terms, '[^ ]{255,}', '', 'g') END, ' '), '')))"
        )


def _word_tokens(text: str) -> str:
    return " ".join(
        [f"{word[:3] if word[:3].isalnum() else ''}{crc32(word.encode()) >> 12:x}" for word in set(text.split())]
    )
