"""A count out of a total, with its confidence interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import binomtest


@dataclass(frozen=True)
class Rate:
    """`low` and `high` are the exact 95% interval (Clopper-Pearson), which takes the trials as independent."""

    count: int
    total: int
    rate: float | None
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        if not total:
            return cls(0, 0, None, 0.0, 1.0)
        interval = binomtest(count, total).proportion_ci()
        return cls(count, total, count / total, float(interval.low), float(interval.high))

    @classmethod
    def among(cls, happened: np.ndarray) -> Self:
        return cls.of(int(happened.sum()), happened.size)

    def __str__(self) -> str:
        if self.rate is None:
            return "no trials"
        return f"{share(self.rate)} ({self.count:,} of {self.total:,}; {share(self.low)} to {share(self.high)})"


def share(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.1e}" if 0 < value < 1e-4 else f"{value:.2%}"
