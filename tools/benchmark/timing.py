"""Timing steps and whole processes on a chosen number of cores. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

STEREOFACE = (sys.executable, "-m", "stereoface")
_MIN_RECOGNISED = 0.95


@dataclass(frozen=True)
class Timing:
    times_ms: list[float]
    peak_mb: float

    @property
    def median_ms(self) -> float:
        return float(np.median(self.times_ms))

    @classmethod
    def joined(cls, timings: Sequence[Self]) -> Self:
        return cls([ms for each in timings for ms in each.times_ms], max(each.peak_mb for each in timings))

    def __str__(self) -> str:
        """The median, the 99th percentile and the peak memory."""
        digits = int(self.median_ms < 100)
        return f"{self.median_ms:.{digits}f} / {np.percentile(self.times_ms, 99):.{digits}f} / {self.peak_mb:.0f}"


def times_of(step: Callable[[], object], limit_s: float, fewest: int, warm_up: int = 0) -> list[float]:
    """`step` returns whether it got its answer, so that a run which skipped a stage cannot pass for a fast one."""
    for _ in range(warm_up):
        step()
    times_ms: list[float] = []
    answered = 0
    while len(times_ms) < fewest or sum(times_ms) < 1000 * limit_s:
        start_s = time.perf_counter()
        answered += bool(step())
        times_ms.append(1000 * (time.perf_counter() - start_s))
    if answered < _MIN_RECOGNISED * len(times_ms):
        raise RuntimeError(f"Only {answered} of {len(times_ms)} steps got their answer. Try another --seed.")
    return times_ms


@contextmanager
def running(command: Sequence[object], cores: int, log: int | None = None) -> Iterator[subprocess.Popen[str]]:
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    arguments = ["taskset", "--cpu-list", chosen, *map(str, command)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def whole_process(command: Sequence[object], cores: int, before: Callable[[], object] = list, runs: int = 2) -> Timing:
    """From its start to its exit, which must be with 0."""
    timings = []
    for _ in range(runs):
        before()
        start_s = time.perf_counter()
        # A child's own count of its peak memory starts from its parent's, so a small process stands between.
        with running([sys.executable, "-S", "-c", _TELL_PEAK, *command], cores) as process:
            lines = process.communicate()[0].splitlines()
        if process.returncode:
            raise RuntimeError(f"{command} failed: {lines}")
        timings.append(Timing([1000 * (time.perf_counter() - start_s)], int(lines[-1]) / 1024))
    return Timing.joined(timings)


_TELL_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    """The peak or, with "VmRSS", the present."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def describe_processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    return f"{name[1] if name else os.uname().machine}, {'with' if 'vnni' in info else 'without'} VNNI"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *cells: object) -> None:
    print(f"\n{title}\n")
    row(*cells)
    row(*["---"] * len(cells))
