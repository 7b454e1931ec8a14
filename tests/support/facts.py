"""From bodies to what the rules make of them, with no database."""

from app.rules.payload import fact_of
from app.rules.sentences import sentence_for
from app.rules.story import story_of


def story(*bodies):
    return story_of(map(fact_of, bodies))


def sentences(*bodies):
    return [sentence_for(entry) for entry in story(*bodies).timeline]
