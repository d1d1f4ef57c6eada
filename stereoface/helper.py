"""A second thread for work that can go on beside the caller's."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")


class Helper(ThreadPoolExecutor):
    """Python stops every pool when the main thread ends. A thread that outlives it then works alone."""

    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        try:
            return super().submit(work, *arguments, **options)
        except RuntimeError:
            done: Future[T] = Future()
            done.set_result(work(*arguments, **options))
            return done

    def side_by_side(self, work: Callable[[S], T], items: Sequence[S]) -> list[T]:
        """The first item is worked on by the caller."""
        others = [self.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(other.result() for other in others)]
