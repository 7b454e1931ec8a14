"""The words that invented names, titles and messages are combined from."""


def _list(text: str) -> tuple[str, ...]:
    return tuple(" ".join(entry.split()) for entry in text.split(","))


GIVEN_NAMES = _list("""
    Aisha, Amara, Anders, André, Anika, Beatriz, Callum, Camille, Chidi, Chloé, Clara, Daniel, Darius,
    Elena, Eli, Emeka, Esther, Farah, Felix, Freya, Grace, Hana, Hugo, Imran, Inês, Ingrid, Isaac, Jonas,
    José, Julia, Kavya, Kofi, Laila, Leo, Lucía, Malik, Marta, Mateo, Maya, Mei, Nadia, Niamh, Noah, Olivia,
    Omar, Oskar, Priya, Rafael, Renée, Rohan, Ruth, Samir, Sofia, Tariq, Tessa, Tomás, Uma, Victor, Yusuf,
    Zoë
""")

FAMILY_NAMES = _list("""
    Abara, Adeyemi, Almeida, Ashworth, Banerjee, Bergström, Brennan, Calloway, Castillo, Chandra, Costa,
    Delacroix, Dvořák, Eriksen, Farouk, Fernández, Fischer, Gallagher, Haddad, Hartley, Holloway, Ibáñez,
    Iyer, Jansen, Kaplan, Keller, Kowalski, Laurent, Lindqvist, Marchetti, Mensah, Moreau, Müller, Nakamura,
    Navarro, Nguyễn, Novak, O'Brien, Okafor, Osei, Park, Pereira, Quinn, Rahman, Reyes, Rossi, Sandoval,
    Schäfer, Sinclair, Tanaka, Thornton, Underwood, van Dijk, Varga, Virtanen, Walsh, Whitaker, Yamada,
    Young, Zielinski
""")

# Each with the Latin spelling that its email address uses.
NON_LATIN_NAMES = (
    ("佐藤 美咲", "misaki.sato"),
    ("高橋 健", "ken.takahashi"),
    ("陈静", "jing.chen"),
    ("김민준", "minjun.kim"),
    ("Ольга Соколова", "olga.sokolova"),
    ("Νίκος Παππάς", "nikos.pappas"),
    ("ليلى منصور", "layla.mansour"),
    ("נועה לוי", "noa.levi"),
    ("अनन्या शर्मा", "ananya.sharma"),
)

COMPANY_NAMES = _list("""
    Alder, Ashgrove, Bellwether, Birchline, Bluefern, Brightwater, Cedarholm, Copperleaf, Driftwood,
    Eastmere, Fernhill, Foxglove, Glenmoor, Harbourside, Hazelmere, Ironbark, Juniper, Kestrel, Larkspur,
    Lumière, Marlowe, Millbrook, Northgate, Oakhaven, Pinecrest, Quarry Lane, Redwing, Saltmarsh, Südwind,
    Thistledown
""")

TRADES = _list("""
    Analytics, Architects, Bakery, Clinics, Design, Energy, Foods, Freight, Labs, Logistics, Media,
    Partners, Properties, Robotics, Studio, Textiles
""")

# Agreement titles, keyed by document label.
AGREEMENTS = {
    "sales": _list("Order form, Master services agreement, Renewal, Statement of work, Reseller agreement"),
    "legal": _list("Mutual NDA, Data processing addendum, Licence agreement, Amendment, 秘密保持契約書"),
    "people": _list("Offer letter, Contractor agreement, Equipment loan, Relocation terms, Contrat de travail"),
    "finance": _list("Purchase order, Direct debit mandate, Supplier terms, Credit application"),
    "property": _list("Office lease, Lease renewal, Maintenance contract, Mietvertrag für Büroräume"),
}

EXTRA_LABELS = _list("priority, renewal, emea, americas, apac, enterprise, self-serve")
GROUP_NAMES = _list("Legal approvers, Finance desk, Procurement, Board signatories")

OPENINGS = (
    "Here is the version that we agreed on the call, with the schedule attached at the end.",
    "Thanks for your patience. This copy has the changes that your team asked for last week.",
    "Following our conversation, the final wording is ready for your signature.",
)

CLOSINGS = (
    "Please check the dates and amounts on the second page before signing, and reply with any questions.",
    "It should take about five minutes. Everyone gets a copy by email once the last person has signed.",
    "If someone else should sign for your organisation, you can reassign it to them from the menu.",
)

DECLINE_REASONS = (
    "The start date should be the first of next month.",
    "Our company name is misspelt on page 2.",
    "The payment terms differ from the quote.",
    "We have decided not to go ahead.",
    "Le montant ne correspond pas au devis.",
)

REVOKE_REASONS = (
    "Replaced by a corrected version.",
    "Sent to the wrong contact.",
    "The pricing has changed; a new copy will follow.",
)

REASSIGN_REASONS = (
    "I am away this week, so my colleague will sign.",
    "This needs our director's signature.",
    "I have moved to another team.",
)

SEND_ERRORS = (
    "The uploaded file is protected by a password.",
    "A signature field lies outside page 3.",
    "One signer has no field to fill in.",
)
