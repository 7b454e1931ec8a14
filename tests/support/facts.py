"""From bodies to what the rules make of them, with no database."""

from app.rules.payload import read_envelope, read_fact
from app.rules.sentences import sentence_for
from app.rules.story import story_of


def fact_of(body):
    envelope = read_envelope(body)
    return read_fact(
        body,
        event_id=envelope.id,
        event_type=envelope.type,
        at=envelope.created_at or 1,
        environment=envelope.environment,
    )


def story(*bodies):
    return story_of(map(fact_of, bodies))


def sentences(*bodies):
    return [sentence_for(entry) for entry in story(*bodies).timeline]
