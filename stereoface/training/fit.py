"""Training a method's network on a table of samples, and tuning its operating point."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stereoface.errors import StereofaceError
from stereoface.gate import THRESHOLD, Method
from stereoface.simulation.kinds import LIVE
from stereoface.training.mix import COURSES
from stereoface.training.network import build_network, graph_from_weights, import_keras
from stereoface.training.samples import reading_from_sample
from stereoface.training.workers import Progress

_BATCH = 64
_MAX_SHIFT = 1 / 28  # of a map's side


@dataclass(frozen=True)
class Fitted:
    """`graph` is ONNX. `history` has Keras's loss and accuracy for each epoch, on both tables."""

    graph: bytes
    history: dict[str, list[float]]


def reaching_network(method: Method, samples: np.ndarray) -> np.ndarray:
    """The mask of samples that the working range and the size check leave to the network."""
    settle = method.verdict_without_network
    return np.array([row["found"] and not settle(reading_from_sample(method, row)) for row in samples], bool)


def fit_gate(
    method: Method,
    train: np.ndarray,
    validation: np.ndarray,
    epochs: int,
    progress: Progress,
    start: list[np.ndarray] | None = None,
    seed: int = 0,
) -> Fitted:
    """Binary cross-entropy with Adam, from scratch or gently from the weights `start`."""
    keras, course = import_keras(), COURSES[method.name]
    # Attacks outside the range are kept: junk must look dead to the network too, should it ever get there.
    train = train[np.where(train["kind"] == LIVE, reaching_network(method, train), train["found"])]
    validation = validation[reaching_network(method, validation)]
    for name, table in (("training", train), ("validation", validation)):
        if len(set((table["kind"] == LIVE).tolist())) < 2:
            raise StereofaceError(f"The {name} data lacks usable live or attack frames. Render or record more.")
    keras.utils.set_random_seed(seed)
    model, steps = build_network(method.architecture), math.ceil(len(train) / _BATCH)
    if start:
        model.set_weights(start)
    rate = keras.optimizers.schedules.CosineDecay(1e-4 if start else 1.5e-3, steps * epochs, alpha=0.01)
    model.compile(
        keras.optimizers.Adam(rate, weight_decay=0.05),
        keras.losses.BinaryCrossentropy(from_logits=True),
        metrics=[keras.metrics.BinaryAccuracy("accuracy", threshold=0.0)],
        jit_compile=False,
    )
    maps, live = validation["evidence"][..., None], validation["kind"] == LIVE
    history = model.fit(
        _batches(train, np.random.default_rng(seed), course.hard_negatives),
        steps_per_epoch=steps,
        epochs=epochs,
        validation_data=(maps, live[:, None].astype(np.float32)),
        callbacks=[
            keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: progress("Training", epoch + 1, epochs))
        ],
        shuffle=False,
        verbose=0,
    ).history
    gate_logit = operating_logit(model.predict(maps, verbose=0).ravel(), live, course.live_refusals)
    shift = math.log(THRESHOLD / (1 - THRESHOLD)) - gate_logit
    return Fitted(graph_from_weights(method.architecture, model.get_weights(), shift), history)


def operating_logit(logits: np.ndarray, live: np.ndarray, live_refusals: float) -> float:
    """The strictest gate that refuses `live_refusals` of live frames, but halfway if the classes lie apart."""
    strictest = float(np.quantile(logits[live], live_refusals))
    return min(strictest, (strictest + float(logits[~live].max())) / 2)


def _batches(
    samples: np.ndarray, rng: np.random.Generator, turn_attacks: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless shuffled batches, mirrored at random and shifted as the detector's landmarks jitter."""
    maps, labels = samples["evidence"], (samples["kind"] == LIVE).astype(np.float32)
    shift_px = round(_MAX_SHIFT * maps.shape[1])
    while True:
        for picks in np.array_split(rng.permutation(len(maps)), math.ceil(len(maps) / _BATCH)):
            batch = maps[picks]
            batch[::2] = batch[::2, :, ::-1]
            if turn_attacks:
                dead = np.flatnonzero(labels[picks] == 0)
                batch[dead[::3]] = np.rot90(batch[dead[::3]], int(rng.integers(1, 4)), axes=(1, 2))
            for part in np.array_split(batch, 8):
                part[:] = np.roll(part, rng.integers(-shift_px, shift_px + 1, 2), axis=(1, 2))
            yield batch[..., None].astype(np.float32), labels[picks, None]
