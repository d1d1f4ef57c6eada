"""How much of each kind the depth CNN is shown."""

from stereoface.simulation.kinds import LIVE

# Flat things are easy, so most of the attacks are those that come nearest to a face.
_PERCENTAGES = {
    LIVE: 42,
    "worn": 13,
    "paper-nose": 14,
    "domed": 5,
    "folded": 5,
    "crumpled": 5,
    "curved": 3,
    "cutout": 3,
    "two-pictures": 3,
    "flat": 1,
    "tilted": 1,
    "waved": 1,
    "tablet": 1,
    "monitor": 1,
    "one-camera": 1,
    "covered": 1,
}


def training_mix(shot_count: int) -> dict[str, int]:
    return {kind: max(1, shot_count * share // 100) for kind, share in _PERCENTAGES.items()}
