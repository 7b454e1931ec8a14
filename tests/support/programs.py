"""Finds the outside programs that tests need. As a command, its exit status says whether one is there."""

import os
import shutil
import sys
from pathlib import Path


def postgresql():
    """The folder of the server's programs, which distributions keep off the PATH."""
    patterns = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
    folders = [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern), reverse=True)]
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    return next((folder for folder in folders if (folder / "postgres").exists()), None)


def chromium():
    """None leaves Playwright to use its own browser."""
    names = ("chromium", "google-chrome", "google-chrome-stable")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def nginx():
    return shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


if __name__ == "__main__":
    finders = {"postgresql": postgresql, "pgbouncer": pgbouncer, "chromium": chromium, "nginx": nginx}
    sys.exit(not finders[sys.argv[1]]())
