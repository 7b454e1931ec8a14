"""Splits the runbook (docs/alerts.md) into sections that pages can link to."""

import re
from functools import cache

from markdown_it import MarkdownIt

from app import paths

_HEADING = re.compile(r"^### `(\w+)`\n", re.MULTILINE)


@cache
def sections() -> dict[str, str]:
    """Each section's HTML, keyed by incident kind or cause."""
    _, *parts = _HEADING.split((paths.DOCS / "alerts.md").read_text(encoding="utf-8"))
    markdown = MarkdownIt(options_update={"html": False})
    return {code: markdown.render(text) for code, text in zip(parts[::2], parts[1::2], strict=True)}
