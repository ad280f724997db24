"""An agent whose three providers all fail. It storms without the guard, and stops with it.

python agent.py --unguarded; python agent.py
"""

import sys
import time

from spillway import Guard, Reason, classify

MOST_ATTEMPTS = 10_000  # a real storm has no such end
STATUSES = [402, 429, 400]


class Agent:
    def __init__(self, guard: Guard | None) -> None:
        self.guard = guard
        self.provider = 0
        self.attempts = 0

    def call_provider(self) -> Reason:
        """In place of an HTTP call."""
        self.attempts += 1
        return classify(STATUSES[self.provider], {}, "").reason

    def fall_back(self) -> bool:
        if self.guard and not self.guard.activate():  # the whole fix
            return False
        self.provider = (self.provider + 1) % len(STATUSES)
        return True

    def run_turn(self) -> None:
        while self.call_provider() is not Reason.OK and self.attempts < MOST_ATTEMPTS:
            if not self.fall_back():
                return


if __name__ == "__main__":
    agent = Agent(None if "--unguarded" in sys.argv else Guard(on_status=print))
    started = time.monotonic()
    agent.run_turn()
    print(f"{agent.attempts} attempts in {(time.monotonic() - started) * 1000:.0f} ms")
