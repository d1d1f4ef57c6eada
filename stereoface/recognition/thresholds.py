"""How alike two faces must be, by the size of the gallery. `stereoface evaluate` measures these."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from stereoface.errors import StereofaceError, explain_invalid

# Lower ones pass LFW's average, but let in strangers from the groups that FaceNet tells apart worst.
MIN_COSINE = 0.77
_SHIPPED = Path(__file__).parent / "thresholds.json"


class Thresholds(BaseModel):
    """`cosines` maps a number of people to the least similarity at which one of them is recognised."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    model_id: str
    cosines: dict[PositiveInt, Annotated[float, Field(ge=MIN_COSINE, lt=1)]] = Field(min_length=1)

    @property
    def max_people(self) -> int:
        return max(self.cosines)

    def for_gallery(self, people: int) -> float:
        """Interpolated over the logarithm of the size, and constant beyond the table's ends."""
        sizes, cosines = zip(*sorted(self.cosines.items()), strict=True)
        return float(np.interp(np.log(max(people, 1)), np.log(sizes), cosines))

    @classmethod
    def load(cls, model_id: str, measured_here: Path | None = None) -> Self:
        """The home's own table for this model, or else the shipped one."""
        for path in (measured_here, _SHIPPED):
            if path and path.exists():
                try:
                    table = cls.model_validate(json.loads(path.read_bytes()))
                except ValueError as error:
                    raise StereofaceError(f"{path} cannot be used ({explain_invalid(error)}). Delete it.") from error
                if table.model_id == model_id:
                    return table
        raise StereofaceError(
            f"No match threshold has been measured for {model_id}. "
            "Run `stereoface evaluate --lfw DIR --london DIR --set-thresholds`."
        )
