"""Seeded documents with realistic people on them: common names repeat, and some customers come back."""

import random
import uuid
from importlib import import_module
from itertools import accumulate
from typing import NamedTuple

from anyascii import anyascii

from tests.support.bodies import T0, event, signer

# Faker's names, by each locale's share of the customers. Its American and Chinese ones are weighted by census.
_LOCALES = {
    "en_US": 52,
    "en_GB": 8,
    "en_IE": 5,
    "en_IN": 5,
    "es_ES": 6,
    "de_DE": 4,
    "fr_FR": 3,
    "it_IT": 2,
    "nl_NL": 2,
    "pl_PL": 2,
    "pt_BR": 2,
    "sv_SE": 1,
    "zh_CN": 5,
    "ja_JP": 2,
    "ko_KR": 1,
}
_SURNAME_FIRST = ("zh_CN", "ja_JP", "ko_KR")
_DOMAINS = {"gmail.example": 40, "outlook.example": 15, "yahoo.example": 10, "icloud.example": 5, "": 30}
_TITLES = (
    "Mutual NDA|Lease agreement|Offer letter|Service agreement|Purchase order|Direct debit mandate|Consent form|"
    "Statement of work|Contract renewal|Onboarding pack|Loan agreement|Change order"
).split("|")
# The country code, and how a mobile number starts and how many more digits it has.
_PHONES = (("1", "", 10), ("44", "7", 9), ("49", "15", 9), ("91", "9", 9), ("61", "4", 8), ("353", "8", 8))


class Customer(NamedTuple):
    first: str
    last: str
    name: str
    email: str
    # The country code and the national number, or nothing.
    phone: tuple[str, ...]


class Paper(NamedTuple):
    id: str
    title: str
    sender: Customer
    signers: list[Customer]
    order_number: str
    # The address that the first signer meant to give, if the document went to one with a slip.
    meant_address: str

    @property
    def values(self):
        people = (self.sender, *self.signers)
        phones = ["".join(one.phone) for one in self.signers]
        values = [self.title, self.order_number, *phones, *(value for one in people for value in (one.name, one.email))]
        return list(filter(None, values))

    def body(self, number):
        return event(
            at=T0 + number,
            event_id=str(uuid.uuid5(uuid.NAMESPACE_OID, self.id)),
            documentId=self.id,
            messageTitle=self.title,
            createdDate=T0 + number,
            senderDetail={"name": self.sender.name, "emailAddress": self.sender.email},
            metaData={"order": self.order_number} if self.order_number else {},
            signerDetails=[
                signer(
                    order,
                    signerName=one.name,
                    signerEmail=one.email,
                    phoneNumber={"countryCode": f"+{one.phone[0]}", "number": one.phone[1]} if one.phone else None,
                )
                for order, one in enumerate(self.signers, 1)
            ],
        )


def papers(count, *, seed):
    dice = random.Random(seed)
    names = {locale: _names_of(locale) for locale in _LOCALES}
    staff = [_customer(dice, names, "en_US", domain="alder.example") for _ in range(60)]
    locales = dice.choices(list(_LOCALES), list(_LOCALES.values()), k=count)
    customers = [_customer(dice, names, locale) for locale in locales]
    return [_paper(dice, staff, customers, number) for number in range(count)]


def with_a_slip(dice, word):
    """One letter swapped with the next, left out, doubled or wrong, anywhere in the word."""
    while True:
        at, letter = dice.randrange(len(word)), dice.choice("abcdefghijklmnopqrstuvwxyz")
        head, here, tail = word[:at], word[at], word[at + 1 :]
        slipped = head + dice.choice([tail[:1] + here + tail[1:], tail, here + here + tail, letter + tail])
        if here.isalpha() and slipped.lower() != word.lower() and (not tail or tail[0].isalpha()):
            return slipped


def _names_of(locale):
    provider = import_module(f"faker.providers.person.{locale}").Provider

    def weighted(names):
        if isinstance(names, dict):
            return list(names), list(accumulate(names.values()))
        # Zipf's law, in an order that is the same for every seed.
        shuffled = random.Random(locale).sample(sorted(set(names)), len(set(names)))
        return shuffled, list(accumulate(1 / (rank + 20) for rank in range(len(shuffled))))

    return weighted(provider.first_names), weighted(getattr(provider, "unisex_last_names", provider.last_names))


def _customer(dice, names, locale, domain=""):
    def draw(part):
        return dice.choices(names[locale][part][0], cum_weights=names[locale][part][1])[0]

    first, last = draw(0), draw(1)
    if locale in _SURNAME_FIRST:
        name = last + dice.choice(["", "", " "]) + first
    else:
        first += f"{dice.choice('- ')}{draw(0)}" if dice.random() < 0.03 else ""
        last += f"{dice.choice('- ')}{draw(1)}" if dice.random() < 0.04 else ""
        name = f"{first} {last}"
    given, family, firm = ("".join(filter(str.isalpha, anyascii(one).lower())) for one in (first, last, draw(1)))
    local = dice.choice([f"{given}.{family}", f"{given[0]}{family}", f"{given}{family}", f"{given}_{family[0]}"])
    local += str(dice.randrange(100)) if dice.random() < 0.4 else ""
    domain = domain or dice.choices(list(_DOMAINS), list(_DOMAINS.values()))[0] or f"{firm}.example"
    code, start, length = dice.choice(_PHONES)
    phone = (code, start + str(dice.randrange(2 * 10 ** (length - 1), 10**length))) if dice.random() < 0.3 else ()
    return Customer(first, last, name, f"{local}@{domain}", phone)


def _paper(dice, staff, customers, number):
    # Squaring makes a few customers sign very often, and most once or twice.
    signers = [customers[int(dice.random() ** 2 * len(customers))] for _ in range(dice.choice([1, 1, 1, 2, 2, 3]))]
    meant_address = ""
    if dice.random() < 0.03:
        meant_address = signers[0].email
        signers[0] = signers[0]._replace(email=with_a_slip(dice, meant_address))
    forms = [f"PO-{100_000 + number}", f"INV-2026-{number:06}", f"{7_000_000 + number}", f"SO{300_000 + number}"]
    order_number = dice.choice(forms) if dice.random() < 0.5 else ""
    title = dice.choice(_TITLES) + dice.choice(["", "", f" - {signers[0].name}", f" {order_number}".rstrip()])
    document_id = str(uuid.UUID(int=dice.getrandbits(128), version=4))
    return Paper(document_id, title, dice.choice(staff), signers, order_number, meant_address)
