"""The network of Tura Vecino et al., Table I, in Keras, and its weights to and from ONNX."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from stereoface.graph import Graph
from stereoface.stereo.relief import MAP_PX

# Filters, kernel side and pool side
_CONVOLUTIONS = ((8, 5, 3), (16, 3, 2), (32, 3, 2))
_DENSE_UNITS = (128, 32)
_INPUT_OFFSET, _INPUT_SCALE = np.float32(-70), np.float32(1 / 32)  # a flat sheet is about zero


def build_network(dropout: float = 0.2) -> Any:
    """A Keras model from (N, 96, 96, 1) grey levels to the logit of being live. The graph adds the sigmoid."""
    import keras
    from keras import layers

    stack = [
        keras.Input((MAP_PX, MAP_PX, 1)),
        layers.Rescaling(float(_INPUT_SCALE), float(_INPUT_OFFSET * _INPUT_SCALE)),
    ]
    for filters, kernel_px, pool_px in _CONVOLUTIONS:
        # ReLU and max-pooling commute, and this order touches fewer numbers.
        stack += [layers.Conv2D(filters, kernel_px, padding="same"), layers.MaxPooling2D(pool_px), layers.ReLU()]
    stack += [layers.Flatten(), layers.Dropout(dropout)]
    return keras.Sequential([*stack, *(layers.Dense(units, "relu") for units in _DENSE_UNITS), layers.Dense(1)])


def graph_from_weights(weights: list[np.ndarray], logit_shift: float = 0.0) -> bytes:
    """Keras's weights as an ONNX graph from (N, 1, 96, 96) grey levels to the confidence of being live."""
    layers = list(zip(weights[::2], weights[1::2], strict=True))
    layers[-1] = layers[-1][0], layers[-1][1] + np.float32(logit_shift)
    graph = Graph(["maps", 1, MAP_PX, MAP_PX])
    x = graph.add("Mul", graph.add("Add", graph.input, np.array(_INPUT_OFFSET)), np.array(_INPUT_SCALE))
    for (kernel, bias), (_, kernel_px, pool_px) in zip(layers, _CONVOLUTIONS, strict=False):
        x = graph.add("Relu", graph.add("Conv", x, kernel.transpose(3, 2, 0, 1), bias, pads=[kernel_px // 2] * 4))
        x = graph.add("MaxPool", x, kernel_shape=[pool_px] * 2, strides=[pool_px] * 2)
    x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 2, 3, 1]))
    for activation, (kernel, bias) in zip(("Relu", "Relu", "Sigmoid"), layers[len(_CONVOLUTIONS) :], strict=True):
        x = graph.add(activation, graph.add("Gemm", x, kernel, bias))
    return graph.serialise(x)


def weights_from_graph(graph: bytes) -> list[np.ndarray]:
    """The inverse of `graph_from_weights`, so that the shipped graph is also what fine-tuning starts from."""
    arrays = (numpy_helper.to_array(each) for each in onnx.load_from_string(graph).graph.initializer)
    return [array.transpose(2, 3, 1, 0) if array.ndim == 4 else array for array in arrays if array.ndim]
