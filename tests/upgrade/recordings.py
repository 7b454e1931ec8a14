"""Where the recordings of released installations are, and how their API is asked."""

import hashlib
from pathlib import Path

RELEASES = Path(__file__).parent / "releases"
CHECKSUMS = RELEASES / "SHA256SUMS"


def releases():
    return sorted(folder.name for folder in RELEASES.iterdir() if folder.is_dir())


def archive_of(release, database):
    return RELEASES / release / f"{database}.tar.xz"


def checksum_line(path):
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(RELEASES).as_posix()}"


def ask(site, token, path):
    reply = site.client.get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})
    assert reply.status_code == 200, (path, reply.text)
    return reply.json
