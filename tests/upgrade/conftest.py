import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import time_machine

from app.operations import backups
from tests.support import programs
from tests.support.site import database_at
from tests.upgrade.recordings import archive_of, releases


class Recording:
    """A released installation, put where the test's own would be and not yet opened by today's code."""

    def __init__(self, folder, environment, *, is_restored):
        recorded = json.loads((folder / "recording.json").read_text())
        self.settings, self.known, self.answers = recorded["settings"], recorded["known"], recorded["answers"]
        self.is_restored = is_restored
        self._backup = None
        data = Path(environment["SIGNWATCH_DATA_DIR"])
        if url := environment.get("SIGNWATCH_DATABASE_URL"):
            self.url = url
            restore = [programs.postgresql() / "pg_restore", "--no-owner", f"--dbname={url}", folder / "backup"]
            subprocess.run(restore, check=True)
            if not is_restored:
                # As in the database that was dumped, where the sequence held its own object id.
                with database_at(url) as connection:
                    connection.exec_driver_sql("SELECT setval('birthmark', 'birthmark'::regclass::oid::bigint)")
        elif is_restored:
            self._backup = folder / "backup"
            self.url = f"sqlite:///{self._backup}"
            shutil.copytree(folder / "data", data, ignore=shutil.ignore_patterns("signwatch.db*"))
        else:
            self.url = f"sqlite:///{data / 'signwatch.db'}"
            shutil.copytree(folder / "data", data)

    def upgrade(self, open_site):
        if self._backup:
            with backups.checked(self._backup) as source:
                open_site(**self.settings).call(backups.restore, source, print)
        return open_site(**self.settings)


@pytest.fixture(params=releases())
def release(request):
    return request.param


@pytest.fixture(params=["in place", "restored"])
def recording(request, release, database, environment, tmp_path):
    """The clock stands at the moment of the recording."""
    with tarfile.open(archive_of(release, database)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path / "recording")
    found = Recording(tmp_path / "recording", environment, is_restored=request.param == "restored")
    with time_machine.travel(found.known["now"], tick=False):
        yield found
