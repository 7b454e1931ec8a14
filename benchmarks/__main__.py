"""`make bench`. Every target is on loopback, and every input comes from the simulator."""

import os
import platform
import random
from contextlib import nullcontext

import click

from benchmarks import backfill, forwarding, pages, receiving
from tests.support import programs
from tests.support.postgresql import Cluster

PARTS = ("receiving", "forwarding", "backfill", "pages")


@click.command()
@click.option("--database", "databases", multiple=True, type=click.Choice(["sqlite", "postgresql"]))
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="A new one each run, unless given.")
@click.option("--only", "parts", multiple=True, type=click.Choice(PARTS))
@click.option("--events", default=1_000_000, help="The length of the history that pages are timed on.")
def main(databases, seed, parts, events):
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, seed {seed}")
    for database in databases or ("sqlite", "postgresql"):
        if database == "postgresql" and not programs.postgresql():
            print("PostgreSQL is not installed, so it was not measured. `make test` installs it.")
            continue
        with Cluster(durable=True) if database == "postgresql" else nullcontext() as cluster:
            recipe_rate = receiving.measure(cluster, seed=seed) if "receiving" in (parts or PARTS) else None
            if "forwarding" in (parts or PARTS):
                forwarding.measure(cluster, seed=seed, recipe_rate=recipe_rate)
            if "backfill" in (parts or PARTS):
                backfill.measure(cluster, seed=seed)
            if "pages" in (parts or PARTS):
                pages.measure(cluster, seed=seed, events=events)


main()
