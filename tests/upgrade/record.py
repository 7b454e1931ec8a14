"""Records a full installation as this checkout writes it. At a release: `python -m tests.upgrade.record 0.2.0`."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import click
import time_machine

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from tests.support import programs
from tests.support.bodies import SECRET
from tests.support.boldsign import SimulatedBoldSign
from tests.support.full import fill
from tests.support.postgresql import Cluster
from tests.support.server import clean_environment, run_command
from tests.support.site import Site
from tests.upgrade.recordings import CHECKSUMS, RELEASES, archive_of, ask, checksum_line

_LISTS = "events documents rejections webhooks incidents destinations audit-log".split()
_SEARCHES = "hartley agreement hartly signer1@example.com quixote".split()


@click.command()
@click.argument("release")
def main(release):
    if not re.fullmatch(r"\w[\w.-]*", release) or (RELEASES / release).exists():
        raise click.ClickException("Give a new release's version. A recording is never replaced.")
    if not programs.postgresql():
        raise click.ClickException("Recording needs PostgreSQL, which `make test` installs.")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {database: Path(scratch, database) for database in ("sqlite", "postgresql")}
        record_sqlite(folders["sqlite"])
        record_postgresql(folders["postgresql"])
        (RELEASES / release).mkdir(parents=True)
        for database, folder in folders.items():
            pack(folder, archive := archive_of(release, database))
            with CHECKSUMS.open("a") as checksums:
                print(checksum_line(archive), file=checksums)
    click.echo(f"Recorded {RELEASES / release}. Commit it with {CHECKSUMS.name}.")


def record_sqlite(folder):
    where = {"SIGNWATCH_DATA_DIR": str(folder / "data")}
    record_answers(folder, where, {})
    # The command adds an audit entry, which the recorded answers do not have.
    untouched = (database := folder / "data/signwatch.db").read_bytes()
    run_command(where, "backup", folder / "backup").check_returncode()
    database.write_bytes(untouched)


def record_postgresql(folder):
    with Cluster() as cluster:
        url = cluster.create_database()
        where = {"SIGNWATCH_DATA_DIR": str(folder / "data"), "SIGNWATCH_DATABASE_URL": url}
        record_answers(folder, where, {"SIGNWATCH_SECRET_KEY": "the key of a recorded installation"})
        dump = [programs.postgresql() / "pg_dump", "--format=custom", "--compress=0", f"--file={folder}/backup", url]
        subprocess.run(dump, check=True)


def record_answers(folder, where, settings):
    folder.mkdir()
    settings = settings | {"BOLDSIGN_WEBHOOK_SECRET": SECRET}
    account = Account()
    api = DocumentsApi(account, hourly_limit=10**6, row_limit=10_000)
    with (
        mock.patch.dict(os.environ, clean_environment({}), clear=True),
        time_machine.travel(account.now, tick=False) as clock,
        transport.serve(api) as url,
    ):
        site = Site(where | settings)
        known = fill(site, SimulatedBoldSign(account, api, url, clock))
        paths = [
            *(f"{name}?limit=1000" for name in _LISTS),
            *(f"documents?q={words}" for words in _SEARCHES),
            *(f"documents/{one['id']}" for one in site.items("documents")),
        ]
        answers = {path: ask(site, known["token"], path) for path in paths}
        site.close()
    (folder / "recording.json").write_text(json.dumps({"settings": settings, "known": known, "answers": answers}))


def pack(folder, path):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
        return member

    with tarfile.open(path, "w:xz") as archive:
        for child in sorted(folder.iterdir()):
            archive.add(child, child.name, filter=anonymous)


if __name__ == "__main__":
    main()
