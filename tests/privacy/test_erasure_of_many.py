"""Erases every signer of many simulated documents, one at a time, and looks everywhere after each."""

import html
import json
import random
import re
import unicodedata
from collections import Counter
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

import pytest
from anyascii import anyascii
from selectolax.lexbor import LexborHTMLParser

from app.core.store.lifecycle import OnErasure
from app.events.store.compression import decompress
from app.privacy import erasure
from app.simulator.clock import DAY, HOUR
from app.simulator.model import Person
from app.simulator.script import Fate, Script, Twist
from app.simulator.switches import CONTRARY, LIKELY
from tests.support.boldsign import reconcile
from tests.support.everything import every_table, lifecycle_of
from tests.support.receiver import Receiver
from tests.support.scale import scaled

TWISTS = (Twist.REASSIGNMENT, Twist.BOUNCE, Twist.EDIT, Twist.REMINDER, Twist.IDENTITY_CHECK, Twist.DRAFT_FIRST)
FATES = (Fate.COMPLETED, Fate.COMPLETED, Fate.DECLINED, Fate.REVOKED, Fate.MANUAL)
# Every invented name has a pair of letters that no id, word or other name has.
GIVEN = ("Zé{}a", "Ø{}ín", "Mar{}y-Jo", "Љ{}а")
FAMILY = ("Qü{}er", "O'{}xhe", "Mc{}wix", "Ñu{}ez", "van {}ijk")


class Signer(NamedTuple):
    given: str
    family: str
    email: str
    phone: str
    marks: tuple[str, ...]

    @property
    def name(self):
        return f"{self.given} {self.family}"


def invent_signers(dice):
    stems = [f"{a}{b}q{c}z" for a in "kvw" for b in "aeiou" for c in "jkvwxy"]
    stems += [f"{stem}h{letter}" for stem in [f"x{a}q{b}" for a in "aeiou" for b in "jkvwxy"] for letter in "gjkmnprst"]
    dice.shuffle(stems)
    for first, last in zip(stems[::2], stems[1::2], strict=True):
        phone = f"20{dice.randrange(10**7, 10**8)}"
        given, family = dice.choice(GIVEN).format(first), dice.choice(FAMILY).format(last)
        yield Signer(given, family, f"{first}.{last}+work@example.com", phone, (first, last, phone[-7:]))


def mention(dice, who):
    given, family, email, phone, _ = who
    plain_given, plain_family = (re.sub(r"\W", "", anyascii(part)) for part in (given, family))
    return dice.choice(
        [
            f"{plain_given}{plain_family}_NDA.pdf",
            f"Onboarding - {anyascii(who.name)}",
            f"{family.upper()}, {given}",
            f"{plain_given}.{plain_family}-2027".lower(),
            f"nda{plain_given}{plain_family}v2".lower(),
            f"{plain_family}_{plain_given}".upper(),
            plain_family.lower(),
            f"For {given[0]}. {family}'s review",
            f"{plain_given[0]}{plain_family}".lower(),
            unicodedata.normalize("NFD", f"Offer for {who.name}"),
            f"https://crm.example.com/find?name={quote_plus(who.name)}&mail={quote(email, safe='')}",
            f"https://example.com/go?next={quote('/people?q=' + quote(email, safe=''), safe='')}",
            html.escape(f"<{email.upper()}>").replace("@", "&#64;"),
            f"Scan_{email}.pdf",
            f"Call +44 (0){phone[:2]} {phone[2:6]} {phone[6:]}",
            f"0{phone[:3]}-{phone[3:6]}-{phone[6:]}",
            f"tel:%2B44{phone}",
        ]
    )


def searchable(text):
    """As loosely as any search could read it."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return re.sub(r"[ ()-]", "", html.unescape(unquote(unquote(text)))).lower()


def leaves(value, path=()):
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def stored_values(site):
    rows = site.sql("SELECT boldsign_id, packed_body FROM events WHERE length(packed_body) > 0")
    return dict(leaves({event_id: json.loads(decompress(packed)) for event_id, packed in rows}))


def everything_shown(site):
    """Follows every link, from the front page on."""
    waiting, pages = ["/", "/api/v1/openapi.json"], {}
    while waiting:
        # Signed files pass through from BoldSign, which an erasure does not reach.
        if (path := waiting.pop()) not in pages and not path.startswith("/files/"):
            pages[path] = (reply := site.admin.get(path)).data.decode(errors="replace")
            links = LexborHTMLParser(reply.text).css("a[href^='/']") if reply.mimetype == "text/html" else ()
            found = (link.attributes["href"].partition("#")[0] for link in links)
            waiting += [one for one in found if "?" not in one or "cursor" in one or "/exports/" in one]
    assert {"/rejections/1/body", "/forwarding/1"} <= pages.keys()
    assert any("/exports/documents" in path for path in pages)
    details = [site.api(f"documents/{one['id']}") for one in site.items("documents")]
    return searchable(f"{pages} {details}")


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running.start()


@pytest.mark.parametrize("seed", range(scaled(1, 6)))
def test_each_signer_is_gone_everywhere_and_nobody_elses_text_changes(open_site, simulate, receiver, database, seed):
    dice = random.Random(f"{database} {seed}")
    boldsign = simulate(seed=seed, tick=False, switches=LIKELY if database == "sqlite" else CONTRARY)
    site, account, people, invented = open_site(**boldsign.settings), boldsign.account, {}, invent_signers(dice)
    site.client.post("/api/v1/destinations", json={"name": "app", "url": receiver.url}, headers=site.bearer())

    def with_phones(url, headers, body):
        for who in people.values():
            address = f'"signerEmail":"{who.email}"'
            body = body.replace(address.encode(), f'{address},"phone":{{"number":"{who.phone}"}}'.encode())
        body = body.replace(b'"phoneNumber":null,', b"").replace(b'"phone":', b'"phoneNumber":')
        if dice.random() < 0.15:
            site.post(dice.choice([body, body, body[:-30]]), "wrong")
        return site.post(body)

    def quoting(body):
        named = [who for who in people.values() if who.email.encode() in body] or [None]
        who = dice.choice(named)
        return json.dumps({"saved": who and [who.name, mention(dice, who)]}).encode()

    boldsign.connect(site).deliver, receiver.reply = with_phones, quoting
    for number in range(14):
        # The first is often on an earlier document too.
        signers = {dice.choice([*people.values()][-3:] or [next(invented)]), next(invented), next(invented)}
        signers = sorted(signers)[: dice.randint(2, 3)]
        people |= {who.email: who for who in signers}
        script = Script(
            title=" / ".join(mention(dice, who) for who in signers[:2]),
            description=f"Dear {signers[0].given}, please sign before {mention(dice, signers[1])} does.",
            signers=[Person(who.name, who.email) for who in signers],
            fate=dice.choice(FATES),
            twists=dice.sample(TWISTS, 2),
            labels=["legal", *(mention(dice, who) for who in signers)],
            metadata={f"field{n}": mention(dice, who) for n, who in enumerate(signers * 4)},
            has_context=bool(number % 3),
        )
        account.start_document(script)
        boldsign.advance(12 * HOUR)
    boldsign.advance(3 * DAY)
    site.tick("timelines", "forwarding")
    reconcile(site)
    # The oldest documents are then known by their facts alone.
    site.admin.act("/settings/retention", signwatch_keep_bodies_days="8")
    site.tick("retention")
    assert 0 < site.sql("SELECT count(*) FROM events WHERE length(packed_body) = 0")[0][0] < len(account.events)

    order = dice.sample(sorted(people.values()), len(people))
    tables, values = every_table(site), stored_values(site)
    for done, who in enumerate(order, 1):
        preview = site.call(erasure.preview, who.email, "")
        result = site.call(erasure.erase_now, who.email, lambda *progress: None)
        assert (preview.documents, preview.bodies) == (result.documents, result.bodies)
        before, tables = tables, every_table(site)
        for name, rows in tables.items():
            text = searchable(" | ".join(rows))
            assert [mark for mark in who.marks if mark in text] == [], (who, name)
            assert rows == before[name] or lifecycle_of(name).erasure is not OnErasure.UNTOUCHED, name
        earlier, values = values, stored_values(site)
        check_only_their_text_changed(who, earlier, values, account, preview)
        for name in ("events", "event_facts", "api_snapshots", "forward_attempts"):
            # A reply loses every phone number once its event's body is gone.
            others = [mark for other in order[done:] for mark in other.marks[: 2 if name == "forward_attempts" else 3]]
            old, new = (searchable(" | ".join(state[name])) for state in (before, tables))
            assert list(map(old.count, others)) == list(map(new.count, others)), (who, name)
        if done in (len(order) // 2, len(order)):
            # Their open documents go on meanwhile.
            boldsign.advance(4 * DAY)
            site.tick("timelines", "forwarding", "erased bodies")
            reconcile(site, full=True)
            shown, stored = everything_shown(site), searchable(str(tables := every_table(site)))
            gone = "|".join(mark for one in order[:done] for mark in one.marks)
            assert [
                text[max(0, at.start() - 40) : at.end() + 20]
                for text in (stored, shown)
                for at in re.finditer(gone, text)
            ] == []
            assert [one for one in order[done:] if one.marks[1] not in shown] == []
            values = stored_values(site)


def check_only_their_text_changed(who, before, after, account, preview):
    spoken = Counter((event.type, event.document_id) for event in account.events if event.actor_email == who.email)
    documents = {event.id: event.document_id for event in account.events}
    wrote = {"reassignMessage": "Reassigned", "declineMessage": "Declined"}
    for path, old in before.items():
        is_their_message = old and spoken[wrote.get(path[-1]), documents[path[0]]]
        holds_them = any(mark in searchable(str(old)) for mark in who.marks)
        if path[-1] in wrote and old and not is_their_message:
            assert after[path] == old, path
        elif is_their_message and old != "[erased]":
            assert preview.changed[old] == after[path] == "[erased]"
        elif after.get(path) != old:
            assert holds_them, (path, old, after.get(path))
            if {"labels", "messageTitle", "metaData"} & set(path):
                # The made-up address differs from one document to the next.
                assert len({re.sub(r"erased-\w+", "", text) for text in (preview.changed[old], after[path])}) == 1
