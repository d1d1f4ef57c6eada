"""From the cameras' thread to any number of HTTP streams, none of which can hold it up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

T = TypeVar("T")
_STALE_S = 1.0


class Broadcast(Generic[T]):
    """A listener that lags is kept the last `backlog` items, and none that is over a second old."""

    def __init__(self, backlog: int) -> None:
        self.closed = False
        self._backlog = backlog
        self._listeners: dict[Callable[[], object], deque[tuple[float, T]]] = {}

    @property
    def listeners(self) -> int:
        return len(self._listeners)

    def publish(self, item: T) -> None:
        for wake, waiting in self._listeners.copy().items():
            waiting.append((time.monotonic(), item))
            with suppress(RuntimeError):  # its loop has just ended
                wake()

    async def listen(self, patience_s: float) -> AsyncGenerator[T | None, None]:
        """Each item as it comes, and None at the start and after each `patience_s` without one."""
        arrived = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, arrived.set)
        waiting = self._listeners[wake] = deque(maxlen=self._backlog)
        try:
            yield None
            while not self.closed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(arrived.wait(), patience_s)
                arrived.clear()
                if not waiting:
                    yield None
                while waiting:
                    published_s, item = waiting.popleft()
                    if time.monotonic() - published_s <= _STALE_S:
                        yield item
        finally:
            del self._listeners[wake]
