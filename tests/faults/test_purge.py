import time
from contextlib import contextmanager

from app.privacy import retention_job
from benchmarks.history import fill
from tests.support.bodies import event
from tests.support.scale import scaled
from tests.support.waiting import eventually, reaches

RETENTION = {"SIGNWATCH_KEEP_DOCUMENTS_DAYS": "30", "SIGNWATCH_KEEP_BODIES_DAYS": "30"}


def completed(site):
    return site.sql("SELECT count(*) FROM documents WHERE status = 'Completed'")[0][0]


def test_no_delivery_is_refused_or_lost_during_a_long_purge(site, serve):
    fill(site, scaled(2500, 500_000), seed=1, ending_days_ago=60)
    server, answers = serve(**RETENTION), []

    def deliver():
        answers.append(server.post(event(at=int(time.time()))))
        return True

    reaches(0, lambda: deliver() and -completed(site))
    eventually(
        lambda: deliver() and site.sql("SELECT 1 FROM audit_log WHERE action = 'retention'"), seconds=scaled(600, 3600)
    )
    assert set(answers) == {200}
    assert site.items("documents", status="Completed") == []
    assert len(site.items("events", document_id="lease")) == len(answers)


def test_a_purge_lets_deliveries_in_after_every_few_documents(open_site, monkeypatch):
    site, transaction, left = open_site(**RETENTION), retention_job.throttled_transaction, [35]
    long_ago = int(time.time()) - 60 * 86400
    site.deliver(*(event("Completed", at=long_ago, documentId=f"d{n}", status="Completed") for n in range(35)))

    @contextmanager
    def then_deliver():
        with transaction() as session:
            yield session
        assert site.post(event(at=int(time.time()))) == 200
        left.append(completed(site))

    monkeypatch.setattr(retention_job, "throttled_transaction", then_deliver)
    site.tick("retention")
    assert left[:5] == [35, 25, 15, 5, 0]
