"""Takes one person out of a fact. Facts outlive dropped bodies, and are all that is kept of the API's replies."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from app.boldsign import statuses
from app.boldsign.facts import Fact, Person, Signer, Source
from app.boldsign.signer_rows import pair_rows
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.spelling import joined
from app.redaction.rules.suppression import ERASED_NAME, ERASED_TEXT, SuppressionList, is_alias


def redactor_for(suppression: SuppressionList, facts: Sequence[Fact]) -> TextRedactor:
    """`facts` must be all of one owner's facts. What they reveal about the person is added to `suppression`."""
    people = {person for fact in facts for person in _people(fact)}
    for fact in facts:
        for detail in details_in_fact(fact, suppression):
            suppression.add_detail(detail)
    for person in people:
        if suppression.has_email(person.email):
            suppression.add_signer_id(person.id)
    for person in people:
        # The same signer id and name with another address means that the sender corrected the address.
        if person.email and not is_alias(person.email) and _is_their_row(person, suppression):
            suppression.add_email(person.email)
    for message in _messages_by(suppression, facts):
        suppression.add_message(message)
    redactor = TextRedactor(suppression)
    for person in people:
        # A history line may give only a name, which could be the erased person's, so a bare name is not spared.
        if (person.email or person.id) and not (is_suppressed(person, suppression) or is_alias(person.email)):
            redactor.spare(person.name, person.email)
    return redactor


def details_in_fact(fact: Fact, suppression: SuppressionList) -> set[str]:
    """The names and phone numbers that `fact` gives for the suppressed addresses."""
    names = {person.name for person in _people(fact) if suppression.has_email(person.email)}
    return (names | {one.phone for one in _signers(fact) if suppression.has_email(one.person.email)}) - {""}


def is_suppressed(person: Person, suppression: SuppressionList) -> bool:
    if person.email:
        return suppression.has_email(person.email)
    return _is_their_row(person, suppression) or (suppression.has_signer_id(person.id) and not joined(person.name))


def _is_their_row(person: Person, suppression: SuppressionList) -> bool:
    """A reassigned row keeps its signer id, so the name must match the erased person's too."""
    letters = joined(person.name)
    return suppression.has_signer_id(person.id) and (suppression.has_name(letters) or suppression.has_part(letters))


def redact_fact(fact: Fact, redactor: TextRedactor) -> Fact:
    old, suppression = fact.snapshot, redactor.suppression

    def person(one: Person, *, known_as: Person | None = None) -> Person:
        if is_suppressed(known_as or one, suppression):
            return replace(one, name=one.name and ERASED_NAME, email=one.email and suppression.alias(one.email))
        return replace(one, name=redactor.addresses(one.name) if (known_as or one).email else redactor.text(one.name))

    def signer(one: Signer) -> Signer:
        return replace(
            one,
            person=person(one.person),
            role=redactor.text(one.role),
            decline_message=redactor.message(one.decline_message),
            reassign_message=redactor.message(one.reassign_message),
            members=tuple(map(signer, one.members)),
            phone="" if is_suppressed(one.person, suppression) else one.phone,
        )

    snapshot = replace(
        old,
        title=redactor.text(old.title),
        sender=person(old.sender),
        signers=tuple(map(signer, old.signers)),
        labels=tuple(map(redactor.text, old.labels)),
        metadata=tuple(
            sorted((redactor.text(key, lone_words=False), redactor.text(value)) for key, value in old.metadata)
        ),
        cc=tuple(map(person, old.cc)),
        on_behalf_of=redactor.addresses(old.on_behalf_of),
        revoke_message=redactor.message(old.revoke_message),
        decline_message=redactor.message(old.decline_message),
        error=redactor.text(old.error),
    )
    return replace(
        fact,
        snapshot=snapshot,
        changed=tuple(person(one, known_as=whole) for one, whole in zip(fact.changed, _changed(fact), strict=True)),
        history=tuple(replace(one, person=person(one.person), recipient=person(one.recipient)) for one in fact.history),
    )


def completed(earlier: Person, rows: Mapping[str, Person]) -> Person:
    """Fills the blanks in a signer's earlier values from the current row; BoldSign omits unchanged values."""
    now = rows.get(earlier.id, earlier) if earlier.id else earlier
    return replace(earlier, name=earlier.name or now.name, email=earlier.email or now.email)


def _signers(fact: Fact) -> Iterator[Signer]:
    return (one for signer in fact.snapshot.signers for one in signer.with_members)


def _changed(fact: Fact) -> list[Person]:
    rows = {one.person.id: one.person for one in _signers(fact)} if fact.changed else {}
    return [completed(person, rows) for person in fact.changed]


def _people(fact: Fact) -> Iterator[Person]:
    yield from (one.person for one in _signers(fact))
    yield from (fact.snapshot.sender, *fact.snapshot.cc, *_changed(fact))
    yield from (person for item in fact.history for person in (item.person, item.recipient))


def _messages_by(suppression: SuppressionList, facts: Sequence[Fact]) -> Iterator[str]:
    for fact in facts:
        if is_suppressed(fact.snapshot.sender, suppression):
            yield fact.snapshot.revoke_message
        for signer in _signers(fact):
            if is_suppressed(signer.person, suppression):
                yield signer.decline_message
                yield fact.snapshot.decline_message if signer.status == statuses.DECLINED else ""
    yield from _reassign_messages_by(suppression, facts)


def _reassign_messages_by(suppression: SuppressionList, facts: Sequence[Fact]) -> Iterator[str]:
    """The erased person's reassign messages. The row with such a message may hold its author or the new signer."""

    def who(person: Person) -> str | None:
        return None if is_alias(person.email) or is_suppressed(person, suppression) else person.email.casefold()

    rows: Sequence[Signer] = ()
    for fact in sorted(facts, key=lambda fact: (fact.at, any(one.reassign_message for one in _signers(fact)))):
        named = {person.id: person for person in fact.changed if person.email}
        last_in_turn = {signer.person.order: signer for signer in fact.snapshot.signers}
        with_message = [(index, one) for index, one in enumerate(fact.snapshot.signers) if one.reassign_message]
        pairs = pair_rows(rows, fact.snapshot.signers) if with_message else {}
        for index, signer in with_message:
            before = rows[pairs[index]] if index in pairs else None
            holder = named.get(signer.person.id, before.person if before else signer.person)
            earlier = before.reassign_message if before else ""
            if who(holder) != who(signer.person):
                is_theirs = who(holder) is None and (fact.type == "Reassigned" or earlier != signer.reassign_message)
            elif earlier:
                is_theirs = earlier == ERASED_TEXT
            else:
                is_theirs = who(holder) is None and bool(before or last_in_turn[signer.person.order] is not signer)
            yield signer.reassign_message if is_theirs else ""
        if fact.source is Source.WEBHOOK and fact.kind == "document":
            rows = fact.snapshot.signers or rows
