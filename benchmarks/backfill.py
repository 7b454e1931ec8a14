"""`signwatch reconcile` on an account of 50,000 documents that signwatch has never seen."""

import subprocess
import time
from contextlib import suppress

import psutil

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from benchmarks.stage import fresh_settings, report, scalar
from tests.support.server import BIN, clean_environment


def measure(cluster, *, seed, documents=50_000):
    account = Account(seed=seed, now=int(time.time()))
    account.add_old_documents(documents)
    api = DocumentsApi(account)
    with fresh_settings(cluster) as settings, transport.serve(api) as url:
        access = {
            "BOLDSIGN_API_KEY": api.key,
            "BOLDSIGN_API_URL": url,
            "BOLDSIGN_ENVIRONMENT": "live",
            "BOLDSIGN_SCOPE": "account",
        }
        environment = clean_environment(settings | access | {"SIGNWATCH_API_BUDGET": 1800})
        began, memory = time.perf_counter(), []
        process = psutil.Popen(
            [BIN / "signwatch", "reconcile"],
            env=environment,
            cwd=settings["SIGNWATCH_DATA_DIR"],
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory.append(process.memory_info().rss / 1e6)
            time.sleep(0.2)
        assert process.returncode == 0
        found, known = (
            scalar(settings, "SELECT count(*) FROM documents"),
            sum(map(api.knows, account.documents.values())),
        )
    name, lists = "PostgreSQL" if cluster else "SQLite", sum(call.endpoint != "properties" for call in api.calls)
    report(
        f"{name}: backfill of {known:,} documents",
        f"{found:,} found in {time.perf_counter() - began:.0f} s",
        "all",
        found == known,
    )
    report(f"{name}: its list calls", f"{lists}", "about 500", lists < 550)
    report(
        f"{name}: its memory, a fifth of the way and at most",
        f"{memory[len(memory) // 5]:.0f} MB, {max(memory):.0f} MB",
        "under 150 MB",
        max(memory) < 150,
    )
