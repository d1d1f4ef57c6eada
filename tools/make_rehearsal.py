"""Rebuild the rendered maps that retuning rehearses: `make_rehearsal.py METHOD ASSETS TRAINING_FOLDER`."""

import sys
from pathlib import Path

import numpy as np

from stereoface.auth.methods import METHODS
from stereoface.training.fit import reaching_network
from stereoface.training.runs import Training, rehearsal_path

MAPS = 600

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in METHODS:
        sys.exit(__doc__)
    method = METHODS[sys.argv[1]]
    first_takes = Training(method, Path(sys.argv[3]), lambda *_: None).rendered(Path(sys.argv[2]), "validation")[::2]
    judged = first_takes[reaching_network(method, first_takes)]
    np.savez_compressed(rehearsal_path(method), rows=judged[np.random.default_rng(0).permutation(len(judged))[:MAPS]])
