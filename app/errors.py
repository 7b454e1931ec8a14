"""Failures that a person can act on. Every door shows their text as it is, so it names cause and remedy."""


class SignwatchError(Exception):
    pass


class InputError(SignwatchError):
    """A setting, an argument or a form field is wrong."""


class ConflictError(InputError):
    """The form was drawn before someone else's change, which saving it would undo."""


class UnchangedError(SignwatchError):
    """What was asked for already holds. It is no failure: a page says so in grey, and a command exits with 0."""


class NotFoundError(SignwatchError):
    pass


class SendError(SignwatchError):
    """Another service could not be reached, or turned a request down."""


class StorageError(SignwatchError):
    """The database cannot be reached, or did not take a write in time."""
