"""What each release wrote is all there after an upgrade, and works."""

import re
from collections import Counter

import pytest

from app.core import restore_pause
from app.documents import rederive
from app.operations import key_check
from tests.support.bodies import event, signer
from tests.support.contents import highest_ids, rows_of, schema_of
from tests.support.everything import tables_holding
from tests.support.probe import REBUILD_EVERY_TABLE, append_migration
from tests.support.receiver import Receiver
from tests.support.site import Site
from tests.upgrade.recordings import ask

# Sentences that the code composes, which a later release may reword.
PROSE = {"summary", "sentence", "remedy"}
PAGES = "/ /documents /alerts /rejections /reconciliation /forwarding /settings /settings/notifications".split()


@pytest.fixture
def fresh_schema(request, database, environment, tmp_path):
    elsewhere = {"SIGNWATCH_DATA_DIR": str(tmp_path / "fresh")}
    if database == "postgresql":
        elsewhere["SIGNWATCH_DATABASE_URL"] = request.getfixturevalue("cluster").create_database()
    site = Site(environment | elsewhere)
    site.close()
    return schema_of(site.settings.database_url)


@pytest.mark.parametrize("probe", ["", REBUILD_EVERY_TABLE], ids=["as it is", "every table rebuilt"])
def test_everything_is_there_and_works(recording, probe, fresh_schema, open_site, monkeypatch, tmp_path):
    old_rows, old_ids = rows_of(recording.url), highest_ids(recording.url)
    assert [table for table, rows in old_rows.items() if not rows] == []
    revision = probe and append_migration(monkeypatch, tmp_path, probe)

    site = recording.upgrade(open_site)

    url, known = site.settings.database_url, recording.known
    assert not probe or site.sql("SELECT version_num FROM alembic_version") == [(revision,)]
    assert lost_rows(old_rows, rows_of(url), is_restored=recording.is_restored) == {}
    assert schema_of(url) == fresh_schema
    new_ids = highest_ids(url)
    assert [name for name, highest in old_ids.items() if new_ids.get(name, 0) < highest] == []
    assert site.call(restore_pause.is_paused) == recording.is_restored
    check_answers(site, recording)
    while not site.call(rederive.is_done):
        site.tick("upgrade of documents")
    check_answers(site, recording)
    admin = check_credentials(site, known)
    check_owed_events_are_forwarded(site, admin, recording)
    check_held_deliveries_recover(site, admin, known)
    check_ids_grow_and_deletes_cascade(site, admin, known)
    check_the_erased_person_stays_out(site, known)


def lost_rows(old, new, *, is_restored):
    """How many of each table's rows are gone, or differ in a column that they had."""
    if is_restored:
        # A restore ends the leases and clears the mark of a backup.
        old = old | {"leases": [], "counters": [row for row in old["counters"] if "is_backup" not in row["name"]]}
    lost = {}
    for table, rows in old.items():
        columns = list(rows[0]) if rows else []
        before, after = (Counter(tuple(map(row.get, columns)) for row in side) for side in (rows, new.get(table, [])))
        if missing := (before - after).total():
            lost[table] = missing
    return lost


def cut_to(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in PROSE else cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def check_answers(site, recording):
    """These include searches, and every document's timeline."""
    for path, old in recording.answers.items():
        new = ask(site, recording.known["token"], path)
        if path.startswith("audit-log"):
            # An upgrade or a restore may add entries of its own.
            new["items"] = new["items"][-len(old["items"]) :]
        assert cut_to(old, new) == old, path


def check_credentials(site, known):
    still_logged_in, admin = site.visitor(), site.visitor()
    still_logged_in.client.set_cookie(*known["cookie"])
    assert "Europe/Paris" in still_logged_in.get("/settings/time-zone").text
    assert admin.log_in(known["email"], known["password"]).status_code == 303
    assert {page: admin.get(page).status_code for page in PAGES} == dict.fromkeys(PAGES, 200)
    assert site.call(key_check.problem) == ""
    site.deliver(event(documentId="new", messageTitle="Brand new", environment="Test"), **known["webhook"])
    assert [one["id"] for one in site.items("documents", q="brand new")] == ["new"]
    return admin


def check_owed_events_are_forwarded(site, admin, recording):
    destination = recording.known["destination"]
    with Receiver(destination["secret"]) as receiver:
        # The saved headers would not follow a new address, so it is put into the sealed value itself.
        [(sealed,)], key = site.sql("SELECT sealed FROM destinations"), site.app.extensions["vault"]
        moved = re.sub(r"http://[\d.:]+/hook", receiver.start().url, key.decrypt(sealed))
        site.sql("UPDATE destinations SET sealed = :sealed", sealed=key.encrypt(moved))
        admin.act(f"/forwarding/{destination['id']}/resume")
        if recording.is_restored:
            site.tick("forwarding")
            assert receiver.requests == []
            admin.act("/settings/resume")
        site.tick("forwarding")
    assert [body.decode() for body in receiver.accepted] == recording.known["owed"]
    assert all(destination["headers"].items() <= dict(headers).items() for headers, _ in receiver.requests)


def check_held_deliveries_recover(site, admin, known):
    assert "Recovered" in admin.act("/settings/webhooks/1/secrets", secret=known["held"]["secret"])
    site.tick("timelines")
    assert {tuple(site.timeline(document)) for document in known["held"]["documents"]} == {("Sent",)}


def check_ids_grow_and_deletes_cascade(site, admin, known):
    admin.submit("/settings/users", email="next@example.com", role="viewer")
    assert site.sql("SELECT id FROM users WHERE email = 'next@example.com'")[0][0] > known["removed_user"]
    admin.act(f"/forwarding/{known['destination']['id']}/remove")
    assert site.sql("SELECT count(*) FROM forward_attempts") == [(0,)]
    with Receiver() as receiver:
        added = site.client.post(
            "/api/v1/destinations", json={"name": "next", "url": receiver.url}, headers=site.bearer()
        )
    assert added.json["id"] > known["removed_destination"]
    admin.act(f"/forwarding/{added.json['id']}/remove")


def check_the_erased_person_stays_out(site, known):
    document, person = known["erased"]["document"], known["erased"]["signer"]
    assert tables_holding(site, *person.values()) == ["events"], "one edit was waiting for the destination"
    site.tick("erased bodies")
    assert tables_holding(site, *person.values()) == []
    site.deliver(event("Reminder", at=known["now"], documentId=document, signerDetails=[signer(2, **person)]))
    assert "Reminder" in site.timeline(document)
    assert tables_holding(site, *person.values()) == []
