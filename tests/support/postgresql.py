"""A throwaway PostgreSQL cluster on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support import programs
from tests.support.waiting import PATIENCE, free_port


class Cluster:
    def __init__(self, *, durable=False, copy_of=None, is_standby=False):
        self._original, self._is_standby = copy_of, is_standby
        self.port = free_port()
        self._password = copy_of._password if copy_of else secrets.token_hex(8)
        self._durable = durable
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="signwatch-postgresql-"))

    def __enter__(self):
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
        if self._original:
            options = "-D data --checkpoint=fast --no-sync" + " --write-recovery-conf" * self._is_standby
            self._run("pg_basebackup", *options.split(), f"--dbname={self._original.url('postgres')}")
        else:
            options = "-D data -U signwatch --pwfile=password --auth=password -E UTF8 --no-locale --no-sync"
            self._run("initdb", *options.split())
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self._durable else 'off'}"
        self._run("pg_ctl", "start", "-D", "data", "-w", "-t", str(PATIENCE), "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-D", "data", "-t", str(PATIENCE), "-m", mode)

    def promote(self):
        self._run("pg_ctl", "promote", "-D", "data", "-w", "-t", str(PATIENCE))

    @contextmanager
    def stopped(self, mode="fast"):
        """`immediate` is a crash: the next start has to replay the log."""
        self.stop(mode)
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its sockets stay open and nothing answers, as when its host is suspended."""
        postmaster = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        postmaster.suspend()
        processes = [postmaster, *postmaster.children()]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def url(self, database):
        return f"postgresql://signwatch:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, options=""):
        name = f"signwatch_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments, check=True):
        command = [programs.postgresql() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=check, stdout=subprocess.DEVNULL)
