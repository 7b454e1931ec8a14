"""What trying a secret on the held deliveries showed, in the words that pages and commands share."""

from typing import NamedTuple

from app.core.rules.wording import plural


class SecretTrial(NamedTuple):
    tried: int
    verified: int
    # Of those that verify, how many a guard would still refuse.
    guarded: int

    @property
    def all_pass(self) -> bool:
        return 0 < self.tried == self.verified - self.guarded

    @property
    def summary(self) -> str:
        if not self.tried:
            return "No signed delivery is held for this webhook, so there is nothing to try it on."
        found = f"This secret verifies {self.verified:,} of {held_deliveries(self.tried)}."
        if not self.verified:
            return f"{found} Check that it comes from this webhook in BoldSign, in the right environment."
        return f"{found} A guard still refuses {self.guarded:,} of them." if self.guarded else found


def held_deliveries(count: int) -> str:
    return plural(count, "held delivery", "held deliveries")
