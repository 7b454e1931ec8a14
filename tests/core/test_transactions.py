import pytest

from app.core.store import counters
from app.core.store.transactions import Lane, write_transaction
from app.errors import StorageError
from app.receiving import intake
from tests.support.bodies import event
from tests.support.marks import on


@on("sqlite", "postgresql", "pgbouncer")
def test_a_second_process_cannot_commit_an_event_ahead_of_an_open_transaction(open_site, monkeypatch):
    """Otherwise a higher id could appear first, and the feed would move past the lower one."""
    first, second = open_site(), open_site()
    with first.app.app_context(), write_transaction(Lane.DELIVERIES) as session, monkeypatch.context() as patch:
        # Or PostgreSQL would end this transaction on a slow machine.
        if session.get_bind().dialect.name == "postgresql":
            session.connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        patch.setattr(intake, "WRITE_TIMEOUT", 1)
        assert second.post(event()) == 503
    assert second.post(event()) == 200


@on("sqlite", "postgresql", "pgbouncer")
def test_a_writer_gives_up_at_its_deadline(open_site):
    def write():
        with write_transaction(timeout=0.1):
            pass

    first, second = open_site(), open_site()
    with first.app.app_context(), write_transaction():
        for site in (first, second):
            with pytest.raises(StorageError):
                site.call(write)


def test_a_transaction_that_raises_leaves_nothing(site):
    def fail():
        with write_transaction() as session:
            counters.write(session, "half done", 1)
            raise KeyError

    with pytest.raises(KeyError):
        site.call(fail)
    assert site.sql("SELECT value FROM counters WHERE name = 'half done'") == []


def test_a_nested_transaction_fails_at_once_and_the_next_one_works(site):
    with site.app.app_context():
        with write_transaction(), pytest.raises(RuntimeError, match="already open"), write_transaction():
            pass
        with write_transaction() as session:
            assert session.is_active
