"""The runbook in the manual, cut into its sections so that pages can link to each."""

import re
from functools import cache

from markdown_it import MarkdownIt

from app import paths

_HEADING = re.compile(r"^### `(\w+)`\n", re.MULTILINE)


@cache
def sections() -> dict[str, str]:
    """HTML, by the code of the incident kind or cause."""
    _, *parts = _HEADING.split((paths.DOCS / "alerts.md").read_text(encoding="utf-8"))
    markdown = MarkdownIt(options_update={"html": False})
    return {code: markdown.render(text) for code, text in zip(parts[::2], parts[1::2], strict=True)}
