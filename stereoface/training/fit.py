"""Training the depth CNN on a table of samples, and tuning its operating point."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stereoface.depthnet.gate import THRESHOLD, verdict_without_network
from stereoface.depthnet.network import build_network, graph_from_weights
from stereoface.errors import StereofaceError
from stereoface.simulation.kinds import LIVE
from stereoface.training.samples import depth_from_sample
from stereoface.training.workers import Progress

_BATCH = 64
_MAX_SHIFT_PX = 3
# The gate refuses this share of live validation frames, and is as strict as that allows.
LIVE_REFUSALS = 0.005


@dataclass(frozen=True)
class Fitted:
    """`graph` is ONNX. `history` has Keras's loss and accuracy for each epoch, on both tables."""

    graph: bytes
    history: dict[str, list[float]]


def reaching_network(samples: np.ndarray) -> np.ndarray:
    """The mask of samples that the working range and the size check leave to the network."""
    return np.array([row["found"] and not verdict_without_network(depth_from_sample(row)) for row in samples], bool)


def fit_gate(
    train: np.ndarray,
    validation: np.ndarray,
    epochs: int,
    progress: Progress,
    start: list[np.ndarray] | None = None,
    seed: int = 0,
) -> Fitted:
    """Binary cross-entropy with Adam, from scratch or gently from the weights `start`."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns oneDNN on only for some processors, and without it this runs five times slower.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import keras

    # Attacks outside the range are kept: junk must look dead to the network too, should it ever get there.
    train = train[np.where(train["kind"] == LIVE, reaching_network(train), train["found"])]
    validation = validation[reaching_network(validation)]
    for name, table in (("training", train), ("validation", validation)):
        if len(set((table["kind"] == LIVE).tolist())) < 2:
            raise StereofaceError(f"The {name} data lacks usable live or attack frames. Render or record more.")
    keras.utils.set_random_seed(seed)
    model, steps = build_network(), math.ceil(len(train) / _BATCH)
    if start:
        model.set_weights(start)
    rate = keras.optimizers.schedules.CosineDecay(1e-4 if start else 1.5e-3, steps * epochs, alpha=0.01)
    model.compile(
        keras.optimizers.Adam(rate, weight_decay=0.05),
        keras.losses.BinaryCrossentropy(from_logits=True),
        metrics=[keras.metrics.BinaryAccuracy("accuracy", threshold=0.0)],
        jit_compile=False,
    )
    maps, live = validation["depth_map"][..., None], validation["kind"] == LIVE
    history = model.fit(
        _batches(train, np.random.default_rng(seed)),
        steps_per_epoch=steps,
        epochs=epochs,
        validation_data=(maps, live[:, None].astype(np.float32)),
        callbacks=[
            keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: progress("Training", epoch + 1, epochs))
        ],
        shuffle=False,
        verbose=0,
    ).history
    shift = math.log(THRESHOLD / (1 - THRESHOLD)) - operating_logit(model.predict(maps, verbose=0).ravel(), live)
    return Fitted(graph_from_weights(model.get_weights(), shift), history)


def operating_logit(logits: np.ndarray, live: np.ndarray) -> float:
    """The strictest gate that refuses LIVE_REFUSALS of live frames, but halfway if the classes lie apart."""
    strictest = float(np.quantile(logits[live], LIVE_REFUSALS))
    return min(strictest, (strictest + float(logits[~live].max())) / 2)


def _batches(samples: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless shuffled batches, mirrored at random and shifted as the detector's landmarks jitter."""
    maps, labels = samples["depth_map"], (samples["kind"] == LIVE).astype(np.float32)
    while True:
        for picks in np.array_split(rng.permutation(len(maps)), math.ceil(len(maps) / _BATCH)):
            batch = maps[picks]
            batch[::2] = batch[::2, :, ::-1]
            for part in np.array_split(batch, 8):
                part[:] = np.roll(part, rng.integers(-_MAX_SHIFT_PX, _MAX_SHIFT_PX + 1, 2), axis=(1, 2))
            yield batch[..., None].astype(np.float32), labels[picks, None]
