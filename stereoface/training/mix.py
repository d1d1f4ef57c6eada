"""What each method's network is shown, and for how long."""

from dataclasses import dataclass

from stereoface.liveness import MethodName
from stereoface.simulation.kinds import LIVE


@dataclass(frozen=True)
class Course:
    """Each of `shots` scenes goes through `takes` sets of sensors.

    The gate refuses at most `live_refusals` of the live validation frames, and is as strict as that allows.
    With `hard_negatives`, attacks are also shown turned over, and faces outside the working range are left out:
    their maps are mostly noise, and would teach the network that noise is alive.
    """

    shots: int
    takes: int
    epochs: int
    percentages: dict[str, int]
    live_refusals: float = 0.005
    hard_negatives: bool = False

    def mix(self, shots: int) -> dict[str, int]:
        return {kind: max(1, shots * share // 100) for kind, share in self.percentages.items()}


# Flat things are easy, so most of the attacks are those that come nearest to a face.
_DEPTH = {
    LIVE: 42, "worn": 13, "paper-nose": 14, "domed": 5, "folded": 5, "crumpled": 5, "curved": 3, "cutout": 3,
    "two-pictures": 3, "flat": 1, "tilted": 1, "waved": 1, "tablet": 1, "monitor": 1, "one-camera": 1, "covered": 1,
}  # fmt: skip
# With no scale to check, a phone looks like any other screen, and bent sheets matter more.
_DA3D = {
    LIVE: 42, "worn": 6, "paper-nose": 7, "domed": 7, "folded": 9, "crumpled": 6, "curved": 5, "cutout": 2,
    "two-pictures": 3, "flat": 2, "tilted": 2, "waved": 5, "phone": 1, "tablet": 2, "monitor": 1,
}  # fmt: skip
# Light shows slopes, and only creases have as many as a face.
_FLASH = {
    LIVE: 42, "worn": 4, "paper-nose": 9, "domed": 5, "folded": 7, "crumpled": 14, "curved": 3, "cutout": 2,
    "two-pictures": 4, "flat": 2, "tilted": 2, "waved": 3, "phone": 1, "tablet": 1, "monitor": 1,
}  # fmt: skip

COURSES = {
    MethodName.DEPTH: Course(20_000, 3, 16, _DEPTH),
    MethodName.DA3D: Course(10_000, 3, 20, _DA3D),
    MethodName.FLASH: Course(17_000, 3, 20, _FLASH, live_refusals=0.01, hard_negatives=True),
}
