"""Rebuild the rendered depth maps that retuning rehearses: `make_rehearsal.py ASSETS RENDERS`."""

import sys
from pathlib import Path

import numpy as np

from stereoface.cli.train import SHOTS
from stereoface.training.fit import reaching_network
from stereoface.training.runs import REHEARSAL, rendered_samples

MAPS = 600

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    samples = rendered_samples(Path(sys.argv[1]), "validation", SHOTS, Path(sys.argv[2]), 0, lambda *_: None)
    first_takes = samples[::2]
    judged = first_takes[reaching_network(first_takes)]
    np.savez_compressed(REHEARSAL, rows=judged[np.random.default_rng(0).permutation(len(judged))[:MAPS]])
