"""`make bench`. Every target is on loopback, and every input comes from the simulator."""

import os
import platform
import random
from contextlib import nullcontext

import click

from benchmarks import receiving
from tests.support import programs
from tests.support.postgresql import Cluster


@click.command()
@click.option("--database", "databases", multiple=True, type=click.Choice(["sqlite", "postgresql"]))
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="A new one each run, unless given.")
def main(databases, seed):
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, seed {seed}")
    for database in databases or ("sqlite", "postgresql"):
        if database == "postgresql" and not programs.postgresql():
            print("PostgreSQL is not installed, so it was not measured. `make test` installs it.")
            continue
        with Cluster(durable=True) if database == "postgresql" else nullcontext() as cluster:
            receiving.measure(cluster, seed=seed)


main()
