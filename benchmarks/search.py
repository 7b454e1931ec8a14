"""How often search finds the document that a caller means, and how long it takes."""

import gc
import secrets
import time
from datetime import UTC, datetime
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from app.boldsign.signature import SignatureMatch
from app.core.store.transactions import write_transaction
from app.documents import projector
from app.events.store.ingest import store_deliveries
from app.receiving.request import WebhookRequest, verified_delivery
from benchmarks.calls import KINDS, Call, calls
from benchmarks.customers import papers
from benchmarks.history import kept
from benchmarks.load import percentile
from benchmarks.stage import name_of, report
from tests.support.site import Site

DOCUMENTS = 200_000
_EACH_KIND = 200
# Words that thousands of documents hold, and the first letters typed into the box.
_BROAD = "agreement|lease agreement|agreemnt|smith|john smith|jon smith|gmail|m|ma|mar|mari|王|2026".split("|")


class Answer(NamedTuple):
    call: Call
    ids: list[str]
    ms: float
    cpu_ms: float


def fill(site, documents):
    with site.app.app_context():
        for start in range(0, len(documents), 4000):
            arrivals = [_arrival(one.body(start + n)) for n, one in enumerate(documents[start : start + 4000])]
            with write_transaction() as session:
                store_deliveries(session, arrivals, [1] * len(arrivals))
            projector.catch_up()


def _arrival(body):
    header = f"t=1, s0={secrets.token_hex(32)}"
    request = WebhookRequest("", body, len(body), "Sent", header, "", "192.0.2.1", datetime.now(UTC))
    return verified_delivery(request, 1, SignatureMatch("s0", "0" * 8))


def ask(visitor, path, call):
    began, cpu = time.perf_counter(), time.process_time()
    reply = visitor.get(path, query_string={"q": call.typed})
    ms, cpu_ms = 1000 * (time.perf_counter() - began), 1000 * (time.process_time() - cpu)
    assert reply.status_code == 200, call
    links = LexborHTMLParser(reply.text).css('a[href^="/documents/"]')
    return Answer(call, [link.attributes["href"].rpartition("/")[2] for link in links], ms, cpu_ms)


def measure(cluster, folder, *, seed):
    documents = papers(DOCUMENTS, seed=seed)
    asked = list(calls(documents, _EACH_KIND, seed=seed))
    with kept(cluster, folder, f"search-{seed}", lambda site: fill(site, documents)) as settings:
        site = Site(settings)
        report_on(name_of(cluster), site.admin, asked)
        site.close()


def report_on(name, visitor, asked):
    for path in ("/documents", "/search"):
        ask(visitor, path, asked[0])
    # As a worker does when it has started.
    gc.freeze()
    gc.set_threshold(20_000)
    answers = [ask(visitor, "/documents", call) for call in asked]
    for kind in KINDS:
        some = [one for one in answers if one.call.kind == kind]
        report(f"{name}: {kind}", f"{_found(some)[1]}; {_times(some)[1]}")
    share, words = _found(answers)
    report(f"{name}: the wanted document is in the first five", words, "98%", share >= 0.98)
    exact = [one.call.has_exact_first(one.ids) for one in answers if one.call.exact]
    report(f"{name}: exact matches come first", f"{sum(exact)} of {len(exact)}", "all", all(exact))
    suggested = [ask(visitor, "/search", call) for call in asked]
    broad = [ask(visitor, "/documents", Call("", typed, "", False, set())) for typed in _BROAD * 3]
    for what, some in (("the page of results", answers), ("suggestions", suggested), ("very common words", broad)):
        p95, words = _times(some)
        report(f"{name}: {what}", words, "50 ms", p95 < 50)
    for one in answers:
        if one.call.singles_out and not one.call.finds(one.ids):
            print(f"Not in the first five: {one.call.typed} ({one.call.kind}), for {one.call.wanted}")
    return answers + broad


def _found(answers):
    found = [one.call.finds(one.ids) for one in answers if one.call.singles_out]
    return (share := sum(found) / len(found)), f"{sum(found)} of {len(found)}, {share:.1%}"


def _times(answers):
    times = [one.ms for one in answers]
    p50, p95, cpu = percentile(times, 0.5), percentile(times, 0.95), percentile([one.cpu_ms for one in answers], 0.95)
    slow = sum(ms >= 50 for ms in times) / len(times)
    return p95, f"p50 {p50:.0f}, p95 {p95:.0f} (CPU {cpu:.0f}), most {max(times):.0f} ms, {slow:.1%} over 50"
