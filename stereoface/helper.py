"""A second thread for work that can go on beside the caller's."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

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
