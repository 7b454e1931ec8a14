"""Words a fault of the database as one line: its own reason, and the remedy."""

import re

GRANT_TABLES = "Have the owner run: GRANT ALL ON ALL TABLES IN SCHEMA <schema> TO <user>, and the same for SEQUENCES."
# By the reason's words, because a failure to connect has no code. The first that matches is used.
_REMEDIES = {
    "no password|authentication failed|role … does not exist|no such user": (
        "Check the user and password in the database URL. Write a % in the password as %25."
    ),
    "pg_hba.conf|SSL|certificate": "Check the URL's sslmode, and that the server admits this user from this machine.",
    "database .* does not exist|no such database": "Create the database, or correct its name in the URL.",
    "permission denied for database": "Have its owner run: GRANT CONNECT ON DATABASE <database> TO <user>",
    "permission denied for schema": "Have its owner run: GRANT USAGE, CREATE ON SCHEMA <schema> TO <user>",
    "permission denied for (table|sequence)": GRANT_TABLES,
    "must be owner": "Run `signwatch upgrade` once as the user that owns the tables.",
    "read-only|during recovery": "Point the URL at the primary server, with a user that may write.",
    "statement pooling|transaction blocks not allowed": "Set the pooler's pool_mode to transaction.",
    "unsupported startup parameter": "Remove that from the URL, and set it with ALTER ROLE <user> SET instead.",
    "too many|connection slots|no more connections": "Allow more connections, or run fewer workers.",
    "invalid .* value|invalid connection option": "Correct that option in the database URL.",
    "resolve host|connection (failed|timeout|is bad)": (
        "Check the host and port in the database URL, and that the server is running."
    ),
    "no such (module|tokenizer)": "Use a Python whose SQLite has FTS5.",
    "unable to open|readonly database|Permission denied": (
        "Run this as the server's user, who must own the data folder and its files."
    ),
    "malformed|not a database": "Check SIGNWATCH_DATA_DIR. If it is right, restore a backup into a new folder.",
}
_OTHERWISE = "Check that the database is running, has space and is not locked."


def reason_of(error: BaseException | None) -> str:
    # psycopg puts the last host's failure first, and lists every host's below it.
    lines = re.findall(r"^- host: .*?, hostaddr: (?:None|'.*?'): (.*)", str(error), re.MULTILINE)
    return "; ".join(dict.fromkeys(map(_tidy, lines or [str(error).strip().partition("\n")[0]])))


def _tidy(line: str) -> str:
    # With a mistyped colon in the URL, the user's name includes the password.
    return re.sub(r'\b(user|role) ".*?"(?=$|[ ,])', r"\1 …", " ".join(line.split()).rstrip("."))


def explain(error: BaseException | None) -> str:
    reason = reason_of(error)
    remedy = next((remedy for words, remedy in _REMEDIES.items() if re.search(words, reason)), _OTHERWISE)
    return f"The database cannot be used: {reason}. {remedy}"
