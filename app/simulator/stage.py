"""State shared across a simulated account: the clock, random generator, switches and event listeners."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.simulator import payloads
from app.simulator.clock import Clock
from app.simulator.dice import Dice
from app.simulator.model import Environment, Event, Json, User
from app.simulator.switches import Switches


@dataclass
class Stage:
    clock: Clock
    dice: Dice
    switches: Switches
    environment: Environment
    listeners: list[Callable[[Event], object]] = field(default_factory=list)
    revision: int = 0  # Incremented by every event, to invalidate the API's cached sorted list.

    def new_event(self, event_type: str, sender: User) -> Event:
        self.revision += 1
        return Event(self.dice.id(), event_type, self.clock.now, self.environment, sender)

    def publish(self, event: Event, content: Callable[[], Json]) -> None:
        # Replayed past events go to no listener, and not building their bodies keeps old documents cheap.
        if self.clock.replaying:
            return
        event.content = payloads.encode(content())
        for listener in self.listeners:
            listener(event)

    def pause(self, typical: int) -> int:
        return self.dice.pause(self.clock.now, typical)
