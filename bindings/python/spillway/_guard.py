import asyncio
import threading
import time
from collections.abc import Callable

from . import _core

_LONGEST_S = 1e9


def _milliseconds(name: str, seconds: float) -> int:
    if not 0 <= seconds <= _LONGEST_S:
        raise ValueError(f"{name} must be from 0 to {_LONGEST_S:.0f} seconds, not {seconds}")
    return max(round(seconds * 1000), int(seconds > 0))


class Guard:
    """Keeps fallbacks `throttle` seconds apart, and refuses more than `limit` in `window` seconds.

    `on_status` gets a line for a person at each wait and each refusal. Threads and tasks may share
    one guard.
    """

    def __init__(
        self,
        throttle: float = 2.0,
        window: float = 60.0,
        limit: int = 5,
        on_status: Callable[[str], object] | None = None,
    ) -> None:
        self._guard = _core.new_guard(
            _milliseconds("throttle", throttle), _milliseconds("window", window), limit
        )
        self._on_status = on_status
        self._lock = threading.Lock()

    def activate(self) -> bool:
        """Sleep out the throttle and return True, or return False at once if the breaker has tripped."""
        while isinstance(answer := self._ask(), float):
            time.sleep(answer)
        return answer

    async def activate_async(self) -> bool:
        """The same, without blocking the event loop."""
        while isinstance(answer := self._ask(), float):
            await asyncio.sleep(answer)
        return answer

    def _ask(self) -> bool | float:
        """Whether to go on, or else the seconds to wait before asking again."""
        with self._lock:
            kind, wait_ms, message = _core.try_guard(self._guard, time.monotonic_ns() // 1_000_000)
        if message and self._on_status:
            self._on_status(message)
        # The clock is rounded down, so one more millisecond keeps the gap whole.
        return (wait_ms + 1) / 1000 if kind == _core.WAIT else kind == _core.GO
