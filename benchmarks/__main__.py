"""`make bench`. Every target is on loopback, and every input comes from the simulator."""

import os
import platform
import random
import tempfile
from contextlib import ExitStack, nullcontext
from pathlib import Path

import click

from benchmarks import backfill, browser, busy, commands, forwarding, pages, receiving, search
from benchmarks.history import history
from tests.support import programs
from tests.support.postgresql import Cluster

ON_A_HISTORY = ("pages", "commands", "ingest", "browser", "busy")
PARTS = ("receiving", "forwarding", "backfill", "search", *ON_A_HISTORY)


@click.command()
@click.option("--database", "databases", multiple=True, type=click.Choice(["sqlite", "postgresql"]))
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="A new one each run, unless given.")
@click.option("--only", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--events", default=1_000_000, help="The length of the long history.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder to keep the histories in, for later runs.")
def main(databases, seed, parts, events, keep):
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, seed {seed}")
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="signwatch-histories-")))
        for database in databases or ("sqlite", "postgresql"):
            if database == "postgresql" and not programs.postgresql():
                print("PostgreSQL is not installed, so it was not measured. `make test` installs it.")
                continue
            with Cluster(durable=True) if database == "postgresql" else nullcontext() as cluster:
                on_a_new_database(cluster, parts, seed)
                if "search" in parts:
                    search.measure(cluster, folder.resolve(), seed=seed)
                if set(parts) & set(ON_A_HISTORY):
                    on_a_history(cluster, parts, seed, folder.resolve(), events)


def on_a_new_database(cluster, parts, seed):
    recipe_rate = receiving.measure(cluster, seed=seed) if "receiving" in parts else None
    if "forwarding" in parts:
        forwarding.measure(cluster, seed=seed, recipe_rate=recipe_rate)
    if "backfill" in parts:
        backfill.measure(cluster, seed=seed)


def on_a_history(cluster, parts, seed, folder, events):
    with history(cluster, folder, events, seed=seed) as settings:
        if "pages" in parts:
            with history(cluster, folder, events // 10, seed=seed) as tenth:
                pages.measure(cluster, settings, tenth, seed=seed)
        if "commands" in parts:
            commands.measure(cluster, settings)
        if "ingest" in parts:
            receiving.measure_on_history(cluster, settings, seed=seed)
        if "browser" in parts:
            browser.measure(cluster, settings, seed=seed)
        if "busy" in parts:
            busy.measure(cluster, settings, seed=seed)


if __name__ == "__main__":
    main()
