"""The server's log: one JSON object a line, or plain text on a terminal."""

import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from gunicorn import glogging

# Masks URL tokens, query strings and email addresses, which a library's message may quote.
_PRIVATE = (
    (re.compile(r"(/(?:webhooks/boldsign|welcome|join|demo|people)/)[^\s'\"]+"), r"\1…"),
    (re.compile(r"(?<=\S)\?[^\s'\"]+"), "?…"),
    (re.compile(r"(?<![^\s'\"/<(])[^\s'\"/<(@]+(?:@|%40)[\w.-]+"), "…@…"),
)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()[:2000]
        if record.name == "gunicorn.error" and message.startswith("Invalid request from"):
            # The rest quotes the request, whose headers can be credentials.
            message = message.partition(": ")[0]
        for pattern, replacement in _PRIVATE:
            message = pattern.sub(replacement, message)
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": message,
        }
        if record.exc_info and (error := record.exc_info[1]):
            # The exception's message is left out, because it often quotes the data that caused it.
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "at": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
        if not sys.stderr.isatty():
            return json.dumps(line, ensure_ascii=False)
        return "\n    ".join(
            [f"{line['time']} {line['level']:7} {message} {line.get('error', '')}", *line.get("at", [])]
        )


class Logger(glogging.Logger):  # type: ignore[misc]
    """Sends gunicorn's lines, ours and every library's through one handler."""

    def setup(self, config: Any) -> None:
        super().setup(config)
        root = logging.getLogger()
        root.handlers = list(self.error_log.handlers)
        for handler in root.handlers:
            handler.setFormatter(Formatter())
        logging.getLogger("app").setLevel(logging.INFO)
        logging.captureWarnings(True)
