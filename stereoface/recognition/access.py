"""Where and until when a person may enter."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from stereoface.errors import StereofaceError
from stereoface.names import clean_name, name_key

MAX_DOORS = 1000


@dataclass(frozen=True)
class Access:
    """`until` is their last day, by each door's own clock. `doors` of None means every door."""

    suspended: bool = False
    until: date | None = None
    doors: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.doors is not None:
            if isinstance(self.doors, str) or not 1 <= len(self.doors) <= MAX_DOORS:
                raise StereofaceError(f"Expected a list of 1 to {MAX_DOORS} doors. To allow none, suspend the person.")
            object.__setattr__(self, "doors", tuple(dict.fromkeys(map(clean_name, self.doors))))

    @classmethod
    def from_row(cls, row: Any) -> Self:
        return cls(row.suspended, row.until, row.doors)

    def why_barred(self, door: str, today: date) -> str | None:
        if self.suspended:
            return "suspended"
        if self.until and today > self.until:
            return f"access ended on {self.until}"
        if self.doors and name_key(door) not in map(name_key, self.doors):
            return "not allowed at this door"
        return None

    def __str__(self) -> str:
        limits = (
            self.suspended and "suspended",
            self.until and f"until {self.until}",
            self.doors and f"only at {', '.join(self.doors)}",
        )
        return "; ".join(each for each in limits if isinstance(each, str)) or "no limits"
