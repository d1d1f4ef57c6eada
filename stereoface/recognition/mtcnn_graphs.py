"""MTCNN's three networks (Zhang et al. 2016) as ONNX graphs, from facenet-pytorch's weights.

Each takes (N, H, W, 3) BGR floats in 0..255, as OpenCV holds them, and returns class probabilities,
box offsets and, for O-Net, landmarks.
"""

import numpy as np

from stereoface.graph import Graph
from stereoface.recognition.torchfile import Weights


def pnet_graph(weights: Weights) -> bytes:
    graph = Graph([1, "height", "width", 3])
    x = _convolutions(graph, weights, pool_sizes=[2, 0, 0])
    scores, offsets = (graph.add("Conv", x, *_layer(weights, name)) for name in ("conv4_1", "conv4_2"))
    return graph.serialise(graph.add("Softmax", scores, axis=1), offsets)


def rnet_graph(weights: Weights) -> bytes:
    return _crop_classifier(weights, side_px=24, pool_sizes=[3, 3, 0], head_count=2)


def onet_graph(weights: Weights) -> bytes:
    return _crop_classifier(weights, side_px=48, pool_sizes=[3, 3, 2, 0], head_count=3)


def _crop_classifier(weights: Weights, side_px: int, pool_sizes: list[int], head_count: int) -> bytes:
    graph = Graph(["crops", side_px, side_px, 3])
    x = _convolutions(graph, weights, pool_sizes)
    x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 3, 2, 1]))  # the weights came from Caffe
    depth = len(pool_sizes) + 1
    x = graph.add("Gemm", x, *_layer(weights, f"dense{depth}"), transB=1)
    x = _prelu(graph, x, weights[f"prelu{depth}.weight"])
    scores, *regressions = (
        graph.add("Gemm", x, *_layer(weights, f"dense{depth + 1}_{head + 1}"), transB=1) for head in range(head_count)
    )
    return graph.serialise(graph.add("Softmax", scores, axis=1), *regressions)


def _convolutions(graph: Graph, weights: Weights, pool_sizes: list[int]) -> str:
    x = graph.add("Transpose", graph.input, perm=[0, 3, 1, 2])
    for depth, pool_size in enumerate(pool_sizes, start=1):
        kernel, bias = _layer(weights, f"conv{depth}")
        if depth == 1:  # fold in BGR to RGB and (x - 127.5) / 128
            kernel = kernel[:, ::-1] / 128
            bias = bias - 127.5 * kernel.sum(axis=(1, 2, 3))
        x = graph.add("Conv", x, kernel, bias)
        x = _prelu(graph, x, weights[f"prelu{depth}.weight"][:, None, None])
        if pool_size:
            x = graph.add("MaxPool", x, kernel_shape=[pool_size] * 2, strides=[2, 2], ceil_mode=1)
    return x


def _prelu(graph: Graph, x: str, slopes: np.ndarray) -> str:
    """With onnxruntime's own PRelu, the networks take a third longer."""
    return graph.add("Add", graph.add("Mul", x, slopes), graph.add("Mul", graph.add("Relu", x), 1 - slopes))


def _layer(weights: Weights, name: str) -> tuple[np.ndarray, np.ndarray]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
