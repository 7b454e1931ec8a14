"""The address of a new user, read more strictly than a login's, because a slip in it makes a user who is nobody."""

import re

from app.core.rules.validation import clean_email
from app.errors import InputError

_ADDRESS = r"""[^\s@<>,;:"()\[\]]{1,64}@[\w-]+(?:\.[\w-]+)*"""
_ALONE_OR_NAMED = re.compile(rf"(?:mailto:)?({_ADDRESS})|[^<>]*<(?:mailto:)?({_ADDRESS})>")


def one_address(typed: str) -> str:
    """Takes what a mail program or a list leaves round an address, such as a name or a comma."""
    text = typed.lower().strip().strip(",;.").strip()
    if len(set(re.findall(_ADDRESS, text[:1000]))) > 1:
        raise InputError("Give one address at a time: each person is a user of their own.")
    match = _ALONE_OR_NAMED.fullmatch(text)
    return clean_email(match[1] or match[2] if match else "")
