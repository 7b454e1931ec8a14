"""How long work says how far it is."""

from collections.abc import Callable

# Takes the stage, how much is done, and of how much if that is known.
ProgressCallback = Callable[[str, int, int | None], None]
