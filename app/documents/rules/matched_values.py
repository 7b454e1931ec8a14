"""Picks the values to show as the reason why a document was found."""

from collections.abc import Mapping, Sequence

from app.documents.rules.search import Kind, search_text
from app.documents.rules.search_terms import Term, found_in

_MOST_LOOKED_AT = 500


def matched_values(values: Mapping[str, Kind], terms: Sequence[Term]) -> list[str]:
    """The fewest values that hold each term at its best, as they were written."""
    worths = {}
    for value, kind in list(values.items())[:_MOST_LOOKED_AT]:
        text = search_text({value: kind})
        if any(row := [found[0][1] if (found := found_in(text, term)) else 0 for term in terms]):
            worths[value] = row
    chosen, missing = [], set(range(len(terms)))
    while missing and worths:
        best = max(worths, key=lambda value: (sum(worths[value][index] for index in missing), -len(value)))
        if not (covered := {index for index in missing if worths[best][index]}):
            break
        chosen.append(best)
        missing -= covered
    return chosen
