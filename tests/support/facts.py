"""From bodies to what the rules make of them, with no database."""

from app.boldsign.payload import fact_of
from app.documents.rules.record import build_record
from app.documents.rules.sentences import sentence_for


def story(*bodies):
    return build_record(map(fact_of, bodies))


def sentences(*bodies):
    return [sentence_for(entry) for entry in story(*bodies).timeline]
