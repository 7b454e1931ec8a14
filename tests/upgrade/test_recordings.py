from tests.upgrade.recordings import CHECKSUMS, archive_of, checksum_line, releases


def test_no_recording_has_been_edited_or_removed():
    """A migration that fails on a recording would fail on real installations, so it is the migration that changes."""
    archives = [archive_of(release, database) for release in releases() for database in ("sqlite", "postgresql")]
    assert sorted(map(checksum_line, archives)) == sorted(CHECKSUMS.read_text().splitlines())
    assert "d6dce38" in releases()
