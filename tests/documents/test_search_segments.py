"""SQLite's search indexes forget deleted text, however often they are asked to."""

import random
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.documents.store.search_segments import merge_segments

TABLES = ("document_search", "document_search_by_word")


@contextmanager
def small_paged_indexes():
    engine = sa.create_engine("sqlite://")
    with Session(engine) as session:
        on_both(session, "CREATE VIRTUAL TABLE {0} USING fts5(terms, detail=none, columnsize=0)")
        on_both(session, "INSERT INTO {0} ({0}, rank) VALUES ('pgsz', 64)")
        yield session
    engine.dispose()


def on_both(session, statement, *values):
    results = [session.connection().exec_driver_sql(statement.format(table), values) for table in TABLES]
    found = [result.scalars().all() for result in results if result.returns_rows]
    session.commit()
    return found


def add(session, row_id, text):
    on_both(session, "INSERT INTO {0} (rowid, terms) VALUES (?, ?)", row_id, text)


def erase(session, row_id, meanwhile=lambda: None):
    on_both(session, "DELETE FROM {0} WHERE rowid = ?", row_id)
    # This search also leaves the connection with a copy of the index's structure.
    assert on_both(session, "SELECT rowid FROM {0} WHERE {0} MATCH 'secret'") == [[], []]
    is_first = True
    while merge_segments(session, is_first=is_first):
        session.commit()
        meanwhile()
        is_first = False


def assert_sound_and_clean(session, kept):
    on_both(session, "INSERT INTO {0} ({0}) VALUES ('integrity-check')")
    assert on_both(session, "SELECT rowid FROM {0} WHERE {0} MATCH 'kept' ORDER BY rowid") == [kept, kept]
    assert on_both(session, "SELECT id FROM {0}_data WHERE instr(block, CAST('secret' AS BLOB))") == [[], []]


def words(count, rng):
    return " ".join(f"{rng.getrandbits(32):x}" for _ in range(count))


def test_over_a_thousand_erasures_leave_the_indexes_sound():
    with small_paged_indexes() as session:
        add(session, 1, "kept " + words(100, random.Random(1)))
        # Plain full merges are quicker than erasures, and the thousandth would corrupt an index on SQLite 3.40.
        for _ in range(990):
            on_both(session, "INSERT INTO {0} (terms) VALUES ('other')")
            on_both(session, "INSERT INTO {0} ({0}) VALUES ('optimize')")
        for _ in range(20):
            add(session, 0, "secret")
            erase(session, 0)
        assert_sound_and_clean(session, [1])


def test_no_token_outlives_its_erasure_whatever_the_sizes_of_the_segments():
    for seed in range(12):
        rng, kept = random.Random(seed), []
        with small_paged_indexes() as session:

            def write(rng=rng, kept=kept):
                if rng.random() < 0.3:
                    kept.append(len(kept) + 1)
                    add(session, kept[-1], "kept " + words(rng.choice([0, 5, 50]), rng))

            for _ in range(8):
                write()
                add(session, 0, "secret " + words(rng.choice([0, 10, 100, 600]), rng))
                erase(session, 0, write)
                assert_sound_and_clean(session, kept)
