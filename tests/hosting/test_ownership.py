import os

import pytest

from tests.support.marks import on
from tests.support.server import run_command

SERVICE = 65534


@on("sqlite")
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_makes_in_the_services_folder_belongs_to_the_service(site, environment, tmp_path):
    assert run_command(environment, "backup", tmp_path / "backup").returncode == 0
    (home := tmp_path / "service").mkdir()
    os.chown(home, SERVICE, SERVICE)
    (home / ".env").write_text(f"SIGNWATCH_DATA_DIR={home}/data")
    run_command({}, "doctor", cwd=home)
    assert run_command({}, "restore", tmp_path / "backup", cwd=home).returncode == 0
    (other := tmp_path / "other").mkdir()
    os.chown(other, SERVICE - 1, SERVICE - 1)
    for folder in (home / "data", other):
        assert run_command({}, "backup", folder / "nightly", cwd=home).returncode == 0
    assert (other / "nightly").stat().st_uid == 0
    made = [home / "data", *(home / "data").iterdir()]
    assert {path.name for path in made} >= {"nightly", "secret.key", "signwatch.db", "signwatch.db-lock"}
    assert {(path.stat().st_uid, path.stat().st_mode & 0o077) for path in made} == {(SERVICE, 0)}
