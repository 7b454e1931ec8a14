"""Names and addresses as people type them."""

import re
from email.utils import parseaddr

from app.errors import InputError

MAX_NAME = 60
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def clean_name(typed: str, of: str) -> str:
    name = " ".join(typed.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"A {of}'s name is ordinary text of 1 to {MAX_NAME} characters.")
    return name


def clean_email(typed: str) -> str:
    """Also takes `Name <address>`, as mail programs copy it."""
    email = typed.strip()
    if "<" in email and len(email) < 1000:
        email = parseaddr(email)[1]
    email = email.lower().removeprefix("mailto:")
    if len(email) > 254 or not email.isprintable() or not _EMAIL.fullmatch(email):
        raise InputError("That is not an email address. It should look like name@example.com.")
    return email
