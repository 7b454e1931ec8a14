"""Finds the search texts that hold a pattern. An index narrows them down, and the text itself is then checked."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from math import sqrt
from zlib import crc32

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, TSQUERY
from sqlalchemy.orm import Session

from app.boldsign.facts import Environment
from app.core.store.base import Conditions, as_dict, dialect_of
from app.documents.rules.search_terms import ONE_WORD, Needle, Pattern, holds
from app.documents.store.documents import Document

# Every text, indexed by its trigrams. PostgreSQL indexes its words too, where SQLite needs a second table.
TEXTS = sa.table("document_search", sa.column("rowid", sa.BigInteger), sa.column("terms", sa.Text))
TEXTS_BY_WORD = sa.table("document_search_by_word", sa.column("rowid", sa.BigInteger), sa.column("terms", sa.Text))

_FEW = 20_000
_CHECKS_IN_A_SAMPLE = 1000
_SMALLEST_SAMPLE = 50
_SCANNED_FOR_EACH = 40
_LONGEST_WORD = 254
_WORD_OR_START = re.compile(ONE_WORD.pattern + "?")
# pg_trgm indexes only letters and digits, so it finds `+44` wherever a number starts with 44.
_SHORT_NUMBER = re.compile(r"\W*\d{1,3}\W*")
# PostgreSQL uses the index only if the query spells its expression the same way.
_WORDS: sa.ColumnClause[str] = sa.literal_column(
    "array_to_tsvector(array_remove(string_to_array(CASE WHEN octet_length(terms) < 2000 THEN terms "
    "ELSE regexp_replace(terms, '[^ ]{255,}', '', 'g') END, ' '), ''))"
)


def word_tokens(text: str) -> str:
    """What SQLite indexes for each word: its start and a short checksum.

    FTS5 keeps deleted tokens until it merges them away, so whole words would outlive a document that retention drops.
    """
    return " ".join(
        [f"{word[:3] if word[:3].isalnum() else ''}{crc32(word.encode()) >> 12:x}" for word in set(text.split())]
    )


def newest_holding(
    session: Session, pattern: Pattern, where: Conditions, *, by_word: bool, below: int, limit: int
) -> dict[int, str]:
    """The texts by row id.

    `by_word` is far quicker if some group's needles all start at a word. On SQLite, a needle that is one word then also
    finds the rare other word that has the same token.
    """
    find = _on_sqlite if dialect_of(session) == "sqlite" else _on_postgresql
    return as_dict(find(session, pattern, where, by_word, below, limit))


def _holds(pattern: Pattern, contains: Callable[[str], sa.ColumnElement[bool]]) -> Conditions:
    return [sa.or_(*(sa.and_(*map(contains, needle)) for needle in needles)) for needles in pattern]


def _beyond(pattern: Pattern, answered: re.Pattern[str]) -> Pattern:
    """The groups with a needle that an index cannot answer alone."""
    return [needles for needles in pattern if not all(answered.fullmatch("|".join(one)) for one in needles)]


def _words(needle: Needle) -> list[tuple[str, bool]]:
    """The words that a text with this needle has, each with whether it may go on."""
    _, *whole, last = needle[0].split(" ") if " " in needle[0] else ("", "")
    words = [(word, False) for word in whole] + [(last, True)] * (last not in ("", "|"))
    return [(word, goes_on) for word, goes_on in words if len(word) <= _LONGEST_WORD]


def _index_query(pattern: Pattern, keys: Callable[[Needle], Collection[str]], *, both: str, either: str) -> str:
    """Leaves out each group that has a needle which the index cannot find, so it may be empty."""

    def joined(operator: str, parts: Iterable[str]) -> str:
        return "(" + f" {operator} ".join(sorted(set(parts))) + ")"

    groups = [list(map(keys, needles)) for needles in pattern]
    usable = [joined(either, (joined(both, one) for one in group)) for group in groups if group and all(group)]
    return joined(both, usable) if usable else ""


def _on_sqlite(
    session: Session, pattern: Pattern, where: Conditions, by_word: bool, below: int, limit: int
) -> Iterable[sa.Row[int, str]]:
    def matching(table: sa.TableClause, match: str) -> sa.Select[int, str]:
        query = sa.select(TEXTS).where(sa.literal_column(table.name).op("MATCH")(match) if match else sa.true())
        return query.where(*_sqlite_filter(session, table, where), table.c.rowid < below).order_by(table.c.rowid.desc())

    match = _index_query(pattern, _fts_words, both="AND", either="OR") if by_word else ""
    # An export can run on the format before this table.
    if match and sa.inspect(session.connection()).has_table(TEXTS_BY_WORD.name):
        # `+ 0` keeps the match as the outer loop.
        query = matching(TEXTS_BY_WORD, match).where(TEXTS.c.rowid == TEXTS_BY_WORD.c.rowid + 0)
        # A near match has dozens of needles, which Python checks far faster than SQL.
        checked = _beyond(pattern, ONE_WORD)
        with session.connection().execute(query) as rows:
            return list(islice((row for row in rows if holds(row[1], checked)), limit))
    match = _index_query(pattern, _trigrams, both="AND", either="OR") or _any_trigram(pattern)
    # The text check comes after the filters, since it costs a read for each candidate.
    query = matching(TEXTS, match).where(*_holds(pattern, lambda part: sa.func.instr(TEXTS.c.terms, part) > 0))
    return session.connection().execute(query.limit(limit))


def _sqlite_filter(session: Session, table: sa.TableClause, where: Conditions) -> Conditions:
    """Rewrites `where` so that the FTS match is the outer loop; SQLite would otherwise rerun it for each document."""
    if not where:
        return []
    passing = sa.select(Document.id).where(Document.environment.in_(list(Environment)), *where)
    if session.scalar(passing.offset(_FEW).limit(1)) is None:
        return [(table.c.rowid + 0).in_(passing)]
    # Many documents pass the filter, so checking each match by id reaches the limit quickly.
    this_one = sa.select(Document.id).where(Document.id == table.c.rowid, *where)
    return [this_one.scalar_subquery().is_not(None)]


def _fts_words(needle: Needle) -> list[str]:
    words = _words(needle)
    starts = [
        f"{_fts_string(word[:3])}*" for word, goes_on in words if goes_on and len(word) > 2 and word[:3].isalnum()
    ]
    return starts + [_fts_string(word_tokens(word)) for word, goes_on in words if not goes_on]


def _trigrams(needle: Needle) -> list[str]:
    """Non-overlapping trigrams are nearly as selective as all of them."""
    parts = [part for part in needle if len(part) >= 3]
    return [_fts_string(part[min(at, len(part) - 3) :][:3]) for part in parts for at in range(0, len(part), 3)]


def _any_trigram(pattern: Pattern) -> str:
    """For needles that are shorter than a trigram: matches any trigram that starts with one."""
    for needles in pattern:
        if min(map(len, longest := [max(needle, key=len) for needle in needles])) > 1:
            trigrams = {(part + chr(code))[:3] for part in longest for code in range(32, 127)}
            return " OR ".join(map(_fts_string, sorted(trigrams)))
    return ""


def _fts_string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _on_postgresql(
    session: Session, pattern: Pattern, where: Conditions, by_word: bool, below: int, limit: int
) -> Iterable[sa.Row[int, str]]:
    """Scans the newest rows if they often match, and otherwise uses an index. The planner cannot tell which is best."""

    def among(rows: sa.FromClause, checked: Pattern) -> sa.Select[int, str]:
        query = sa.select(rows.c.rowid, rows.c.terms).where(*(_holds_any(rows.c.terms, group) for group in checked))
        if where:
            query = query.where(sa.exists().where(Document.id == rows.c.rowid, *where))
        return query.limit(limit)

    def among_newest(count: int) -> list[sa.Row[int, str]]:
        newest = sa.select(TEXTS).where(TEXTS.c.rowid < below).order_by(TEXTS.c.rowid.desc()).limit(count).subquery()
        return list(session.connection().execute(among(newest, pattern).order_by(newest.c.rowid.desc())))

    needles = sum(map(len, pattern))
    found = among_newest(sample := max(_SMALLEST_SAMPLE, _CHECKS_IN_A_SAMPLE // needles))
    # A scan costs more with each needle and less with each match, and an index costs more with each match.
    scanned_for_each = _SCANNED_FOR_EACH / sqrt(needles)
    if sample / scanned_for_each < len(found) < limit:
        found = among_newest(round(3 * limit * scanned_for_each))
    if len(found) == limit:
        return found
    if by_word and (narrowed := _by_words(pattern)) is not None:
        query = among(TEXTS, _beyond(pattern, _WORD_OR_START)).where(narrowed)
    else:
        query = among(TEXTS, pattern).where(_by_trigrams(pattern))
    # `+ 0` stops the planner from using the primary key instead.
    position = TEXTS.c.rowid + 0
    return session.connection().execute(query.where(position < below).order_by(position.desc()))


def _holds_any(text: sa.ColumnElement[str], needles: Collection[Needle]) -> sa.ColumnElement[bool]:
    """A check that the planner cannot take to an index."""
    text = text + ""
    single = sa.literal([_anywhere(needle[0]) for needle in needles if len(needle) == 1], ARRAY(sa.Text))
    others = (sa.and_(*(text.like(_anywhere(part)) for part in needle)) for needle in needles if len(needle) > 1)
    return sa.or_(text.like(sa.any_(single)), *others)


def _anywhere(part: str) -> str:
    return "%" + re.sub(r"([\\%_])", r"\\\1", part) + "%"


def _by_words(pattern: Pattern) -> sa.ColumnElement[bool] | None:
    query = _index_query(pattern, _lexemes, both="&", either="|")
    return _WORDS.bool_op("@@")(sa.cast(query, TSQUERY)) if query else None


def _by_trigrams(pattern: Pattern) -> sa.ColumnElement[bool]:
    """Each LIKE costs a scan of the trigram index, so needles of whole words are still left to the other index."""
    whole = [one for needles in pattern for one in needles if any(not goes_on for _, goes_on in _words(one))]
    rest = [[one for one in needles if one not in whole] for needles in pattern]
    telling = [needles for needles in rest if not any(_SHORT_NUMBER.fullmatch(one[0]) for one in needles)] or rest
    by_parts = sa.and_(*_holds(telling, lambda part: TEXTS.c.terms.like(_anywhere(part)))) if all(rest) else sa.false()
    by_words = _by_words([whole] if all(rest) else pattern)
    return by_parts if by_words is None else by_parts | by_words


def _lexemes(needle: Needle) -> list[str]:
    return ["'" + re.sub(r"(['\\])", r"\1\1", word) + "'" + ":*" * goes_on for word, goes_on in _words(needle)]
