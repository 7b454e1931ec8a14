"""What commands do to a database that is yet to be upgraded, and the copy that is kept from before."""

import os
import time
from datetime import timedelta

import pytest
import time_machine

from app.core.store import schema
from app.privacy import erasure
from tests.support.contents import rows_of
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import database_at

pytestmark = [
    pytest.mark.parametrize("release", ["d6dce38"]),
    pytest.mark.parametrize("recording", ["in place"], indirect=True),
]


def revision(url):
    with database_at(url) as connection:
        return schema.revision_of(connection)


def test_commands_that_read_leave_it_as_the_older_release_had_it(recording, environment, database, tmp_path):
    def run(*arguments):
        return run_command(environment | recording.settings, *arguments)

    before = rows_of(recording.url)
    assert "admin@example.com" in run("user", "list").stdout
    doctor = run("doctor")
    assert ("It is in format 1" in doctor.stdout, "Jobs" in doctor.stdout, "Traceback" in doctor.stderr) == (
        True,
        True,
        False,
    )
    assert "run `signwatch upgrade`" in run("webhook", "list").stderr
    if database == "sqlite":
        assert run("backup", tmp_path / "backup").returncode == 0
        assert revision(f"sqlite:///{tmp_path / 'backup'}") == "1"
    assert (rows_of(recording.url), revision(recording.url)) == (before, "1")
    assert f"from format 1 to {schema.head()}" in run("upgrade").stderr


@on("sqlite")
def test_the_copy_is_the_old_database_until_an_erasure_deletes_it(recording, environment, tmp_path):
    before, copy = rows_of(recording.url), tmp_path / "data/signwatch.db.format-1.backup"
    assert f"The way back is {copy}" in run_command(environment, "upgrade").stderr
    assert (revision(f"sqlite:///{copy}"), copy.stat().st_mode & 0o077) == ("1", 0)
    assert rows_of(f"sqlite:///{copy}") | {"counters": []} == before | {"counters": []}

    assert f"It deletes {copy}" in run_command(environment, "erase", "maya.hartley@example.com").stderr
    assert f"Deleted {copy}" in run_command(environment, "erase", "maya.hartley@example.com", "--yes").stderr
    assert [path.name for path in copy.parent.iterdir() if b"hartley" in path.read_bytes().lower()] == []


@on("sqlite")
def test_the_copy_goes_after_two_weeks(recording, open_site, tmp_path):
    site, copy = recording.upgrade(open_site), tmp_path / "data/signwatch.db.format-1.backup"
    os.utime(copy, (time.time(), time.time()))
    for days, is_there in ((13, True), (15, False)):
        with time_machine.travel(recording.known["now"] + timedelta(days).total_seconds()):
            site.tick("local copies")
        assert copy.exists() is is_there


@on("sqlite")
def test_without_room_for_the_copy_nothing_is_upgraded(recording, environment, tmp_path):
    (tmp_path / "data/signwatch.db.format-1.backup/in the way").mkdir(parents=True)
    done = run_command(environment, "upgrade")
    assert (done.returncode, "was not upgraded" in done.stderr, revision(recording.url)) == (1, True, "1")


@on("sqlite")
def test_erasing_again_takes_out_what_the_older_release_left(recording, open_site):
    # The older release left a name that was run together, and kept only hashes of it.
    with database_at(recording.url) as connection:
        joined = """CAST(replace(CAST(data AS TEXT), '"Lease"', '"ZebulonQuixote_NDA.pdf"') AS BLOB)"""
        connection.exec_driver_sql(f"UPDATE event_facts SET data = {joined} WHERE document_id = 'lease'")
    site = recording.upgrade(open_site)
    assert site.api("documents/lease")["title"] == "ZebulonQuixote_NDA.pdf"
    site.call(erasure.erase_now, recording.known["erased"]["signer"]["signerEmail"], print)
    assert site.api("documents/lease")["title"] == "[erased]_NDA.pdf"
