"""A second thread for work that can go on beside the caller's."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")


class Helper(ThreadPoolExecutor):
    def submit(self, work: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        """Python stops every pool when the main thread ends. A thread that outlives it then works alone."""
        try:
            return super().submit(work, *arguments, **options)
        except RuntimeError as error:
            if "cannot schedule new futures" not in str(error):
                raise
        done: Future[T] = Future()
        done.set_result(work(*arguments, **options))
        return done

    def side_by_side(self, work: Callable[[S], T], items: Sequence[S]) -> list[T]:
        """The first item is worked on by the caller. Even after an error, no work goes on once this is over."""
        others = [self.submit(work, item) for item in items[1:]]
        try:
            return [work(items[0]), *(other.result() for other in others)]
        finally:
            wait(others)

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False)  # the garbage collector may close a generator, and a join there can deadlock
