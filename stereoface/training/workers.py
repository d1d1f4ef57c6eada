"""Running many rendering jobs, one process to a core, and resuming where a stopped run left off."""

import hashlib
import io
import multiprocessing
import os
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stereoface import __version__
from stereoface.files import write_private
from stereoface.simulation.assets import Assets

Progress = Callable[[str, int, int], None]
"""Told what is under way, how much of it is done, and how much there is."""

Job = Callable[..., np.ndarray]
"""A module-level function of the assets and a task's arguments."""

_assets: Assets | None = None


@dataclass(frozen=True)
class Workers:
    """Each task's result is kept in `folder` under a hash of all that it depends on."""

    assets: Assets
    folder: Path
    progress: Progress

    def run(self, label: str, job: Job, tasks: Sequence[tuple[Any, ...]]) -> np.ndarray:
        """The tasks' structured arrays, end to end and in order."""
        portraits = [(each.person, each.image[::50, ::50].tolist()) for each in self.assets.portraits]
        basis = (__version__, job.__name__, self.assets.split, sorted(self.assets.head_sets), portraits)
        prefix = hashlib.sha256(repr(basis).encode()).hexdigest()
        paths = [
            self.folder / f"{hashlib.sha256(repr((prefix, task)).encode()).hexdigest()[:24]}.npz" for task in tasks
        ]
        waiting = [(job, task, path) for task, path in zip(tasks, paths, strict=True) if not path.is_file()]
        if waiting:
            self._work(label, waiting, len(tasks))
        return np.concatenate([_read(path) for path in paths])

    def _work(self, label: str, waiting: list[tuple[Job, tuple[Any, ...], Path]], total: int) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read by the workers as they import numpy
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(None, context, _start, (pickle.dumps(self.assets),))
        try:
            futures = [pool.submit(_run, *each) for each in waiting]
            self.progress(label, total - len(waiting), total)
            for done, future in enumerate(as_completed(futures), start=total - len(waiting) + 1):
                future.result()
                self.progress(label, done, total)
        finally:
            pool.shutdown(cancel_futures=True)


def _start(assets: bytes) -> None:
    global _assets
    _assets = pickle.loads(assets)
    cv2.setNumThreads(1)


def _run(job: Job, task: tuple[Any, ...], path: Path) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, rows=job(_assets, *task))
    write_private(path, content.getvalue())


def _read(path: Path) -> np.ndarray:
    with np.load(path) as arrays:
        return arrays["rows"]
