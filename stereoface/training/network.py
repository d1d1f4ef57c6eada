"""A method's network in Keras, and its weights to and from ONNX."""

import os
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from stereoface.gate import Architecture
from stereoface.graph import Graph

_INPUT_SCALE = 1 / 32
_DROPOUT = 0.2


def import_keras() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns oneDNN on only for some processors, and without it training runs five times slower.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import keras

    return keras


def build_network(architecture: Architecture) -> Any:
    """A Keras model from (N, side, side, 1) grey levels to the logit of being live. The graph adds the sigmoid."""
    keras = import_keras()
    layers = keras.layers
    stack = [
        keras.Input((architecture.map_px, architecture.map_px, 1)),
        layers.Rescaling(_INPUT_SCALE, -architecture.flat_grey * _INPUT_SCALE),
    ]
    for filters, kernel_px, pool_px in architecture.convolutions:
        # ReLU and max-pooling commute, and this order touches fewer numbers.
        stack += [layers.Conv2D(filters, kernel_px, padding="same"), layers.MaxPooling2D(pool_px), layers.ReLU()]
    stack += [layers.Flatten(), layers.Dropout(_DROPOUT)]
    stack += [layers.Dense(units, "relu") for units in architecture.dense_units]
    return keras.Sequential([*stack, layers.Dense(1)])


def graph_from_weights(architecture: Architecture, weights: list[np.ndarray], logit_shift: float = 0.0) -> bytes:
    """Keras's weights as an ONNX graph from (N, 1, side, side) grey levels to the confidence of being live."""
    layers = list(zip(weights[::2], weights[1::2], strict=True))
    layers[-1] = layers[-1][0], layers[-1][1] + np.float32(logit_shift)
    graph = Graph(["maps", 1, architecture.map_px, architecture.map_px])
    x = graph.add("Add", graph.input, np.array(-architecture.flat_grey, np.float32))
    x = graph.add("Mul", x, np.array(_INPUT_SCALE, np.float32))
    for (kernel, bias), (_, kernel_px, pool_px) in zip(layers, architecture.convolutions, strict=False):
        x = graph.add("Relu", graph.add("Conv", x, kernel.transpose(3, 2, 0, 1), bias, pads=[kernel_px // 2] * 4))
        x = graph.add("MaxPool", x, kernel_shape=[pool_px] * 2, strides=[pool_px] * 2)
    x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
    activations = ["Relu"] * len(architecture.dense_units) + ["Sigmoid"]
    for activation, (kernel, bias) in zip(activations, layers[len(architecture.convolutions) :], strict=True):
        x = graph.add(activation, graph.add("Gemm", x, kernel, bias))
    return graph.serialise(x)


def weights_from_graph(graph: bytes) -> list[np.ndarray]:
    """The inverse of `graph_from_weights`, so that the shipped graph is also what fine-tuning starts from."""
    arrays = (numpy_helper.to_array(each) for each in onnx.load_from_string(graph).graph.initializer)
    return [array.transpose(2, 3, 1, 0) if array.ndim == 4 else array for array in arrays if array.ndim]
