from tests.support.contents import rows_of
from tests.support.full import fill


def test_the_next_recording_would_have_rows_in_every_table(simulate, open_site):
    boldsign = simulate(tick=False)
    site = open_site()
    fill(site, boldsign)
    assert [table for table, rows in rows_of(site.settings.database_url).items() if not rows] == []

    def count(table, condition):
        return site.sql(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]

    assert [
        (table, condition)
        for table, condition in (
            ("outbox", "topic LIKE 'event%' AND finished_at IS NULL"),
            ("outbox", "topic LIKE 'event%' AND finished_at IS NOT NULL AND problem = ''"),
            ("outbox", "topic LIKE 'event%' AND finished_at IS NOT NULL AND problem != ''"),
            ("edited_bodies", "edited_at IS NULL"),
            ("edited_bodies", "edited_at IS NOT NULL"),
            ("events", "length(packed_body) = 0"),
            ("incidents", "resolved_at IS NULL"),
            ("incidents", "resolved_at IS NOT NULL"),
        )
        if not count(table, condition)
    ] == []
