"""Inception-ResNet-v1 as an ONNX graph in float or static int8, from facenet-pytorch's weights.

The graph takes (1, 3, 160, 160) as (RGB - 127.5) / 128 and returns 512 numbers, not yet of unit length.
"""

import numpy as np

from stereoface.graph import Graph
from stereoface.inference import Network
from stereoface.recognition.embedder import CROP_PX
from stereoface.recognition.torchfile import Weights

Ranges = dict[str, tuple[float, float]]

BATCH_NORM_EPSILON = 1e-3
_HALF_LEVEL = 0.5 / 128
# Folder of blocks, how many, and the weight of each one's residual.
RESIDUAL_STAGES = (("repeat_1", 5, 0.17), ("repeat_2", 10, 0.10), ("repeat_3", 5, 0.20))


def float_graph(weights: Weights) -> bytes:
    network = _FloatFaceNet(weights)
    return network.graph.serialise(network.embedding())


def int8_graph(weights: Weights, ranges: Ranges, weight_bits: int) -> bytes:
    """Seven `weight_bits` keep processors without VNNI from saturating their 16-bit sums."""
    network = _Int8FaceNet(weights, ranges, weight_bits)
    return network.graph.serialise(network.embedding())


def measure_ranges(weights: Weights, inputs: list[np.ndarray]) -> Ranges:
    """The span of each activation on these faces, for `int8_graph`."""
    network = _FloatFaceNet(weights)
    network.embedding()
    probe = Network(network.graph.serialise(*network.activations.values()))
    spans = np.array([[(each.min(), each.max()) for each in probe(batch)] for batch in inputs])
    lows, highs = np.quantile(spans[..., 0], 0.1, axis=0), np.quantile(spans[..., 1], 0.9, axis=0)
    return {
        name: (round(float(low), 4), round(float(high), 4))
        for name, low, high in zip(network.activations, lows, highs, strict=True)
    }


class _FloatFaceNet:
    def __init__(self, weights: Weights) -> None:
        self.graph = Graph([1, 3, CROP_PX, CROP_PX])
        self.activations: dict[str, str] = {}
        self._weights = weights

    def embedding(self) -> str:
        x = self._unit(self._first_unit(), "conv2d_2a", padded=False)
        x = self._pool(self._unit(x, "conv2d_2b"), "conv2d_2b")
        x = self._unit(self._unit(x, "conv2d_3b"), "conv2d_4a", padded=False)
        x = self._unit(x, "conv2d_4b", stride=2)
        for (stage, count, scale), reduction in zip(RESIDUAL_STAGES, ("mixed_6a", "mixed_7a", ""), strict=True):
            for index in range(count):
                x = self._residual(x, f"{stage}.{index}", scale)
            if reduction:
                pooled = self._pool(x, f"{stage}.{count - 1}")
                x = self._concat([*self._branches(x, reduction, reduction, last_stride=2), pooled], reduction)
        x = self._residual(x, "block8", 1.0, relu=False)
        x = self.graph.add("Flatten", self.graph.add("GlobalAveragePool", x))
        return self.graph.add("Gemm", x, *self._folded("last_linear", "last_bn"), transB=1)

    def _first_unit(self) -> str:
        """Half a grey level moves from the input into the bias, so that int8 holds every pixel exactly."""
        x = self._activation(self.graph.add("Sub", self.graph.input, np.array(_HALF_LEVEL, np.float32)), "input")
        kernel, bias = self._folded("conv2d_1a.conv", "conv2d_1a.bn")
        y = self._conv(x, kernel, bias + _HALF_LEVEL * kernel.sum(axis=(1, 2, 3)), stride=2)
        return self._activation(self.graph.add("Relu", y), "conv2d_1a")

    def _residual(self, x: str, name: str, scale: float, relu: bool = True) -> str:
        joined = self._concat(self._branches(x, name, f"{name}.joined"), f"{name}.joined")
        kernel, bias = (self._weights[f"{name}.conv2d.{part}"] * scale for part in ("weight", "bias"))
        update = self._activation(self._conv(joined, kernel, bias), f"{name}.conv2d")
        total = self.graph.add("Add", x, update)
        return self._activation(self.graph.add("Relu", total) if relu else total, name)

    def _branches(self, x: str, block: str, joined: str, last_stride: int = 1) -> list[str]:
        """Run each branch that the checkpoint's keys name. They end in the range of `joined`, to be rounded once."""
        outputs = []
        for branch in range(3):
            prefix = f"{block}.branch{branch}"
            names = [prefix, f"{prefix}.0", f"{prefix}.1", f"{prefix}.2"]
            units = [name for name in names if f"{name}.conv.weight" in self._weights]
            if units:
                y = x
                for name in units[:-1]:
                    y = self._unit(y, name)
                outputs.append(self._unit(y, units[-1], stride=last_stride, range_name=joined))
        return outputs

    def _unit(self, x: str, name: str, stride: int = 1, padded: bool = True, range_name: str = "") -> str:
        kernel, bias = self._folded(f"{name}.conv", f"{name}.bn")
        y = self._conv(x, kernel, bias, stride, padded=padded and stride == 1)
        return self._activation(self.graph.add("Relu", y), range_name or name)

    def _folded(self, layer: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
        """A bias-free layer and the batch norm after it, as one kernel and bias."""
        gamma, beta, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / np.sqrt(variance + BATCH_NORM_EPSILON)
        return (self._weights[f"{layer}.weight"].T * gain).T, beta - mean * gain

    def _conv(self, x: str, kernel: np.ndarray, bias: np.ndarray, stride: int = 1, padded: bool = False) -> str:
        pads = [side // 2 * padded for side in kernel.shape[2:]] * 2
        return self.graph.add("Conv", x, *self._parameters(x, kernel, bias), strides=[stride] * 2, pads=pads)

    def _pool(self, x: str, source: str) -> str:
        return self.graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])

    def _concat(self, parts: list[str], name: str) -> str:
        return self._activation(self.graph.add("Concat", *parts, axis=1), name)

    def _parameters(self, x: str, kernel: np.ndarray, bias: np.ndarray) -> list[str | np.ndarray]:
        return [kernel, bias]

    def _activation(self, x: str, name: str) -> str:
        self.activations[name] = x
        return x


class _Int8FaceNet(_FloatFaceNet):
    """Wraps each tensor in a quantise-dequantise pair, which onnxruntime fuses into integer kernels."""

    def __init__(self, weights: Weights, ranges: Ranges, weight_bits: int) -> None:
        super().__init__(weights)
        self._ranges = ranges | {"input": (-1.0, 127 / 128)}
        self._max_weight = 2 ** (weight_bits - 1) - 1
        self._steps: dict[str, np.ndarray] = {}

    def _pool(self, x: str, source: str) -> str:
        return self._activation(super()._pool(x, source), source)

    def _parameters(self, x: str, kernel: np.ndarray, bias: np.ndarray) -> list[str | np.ndarray]:
        # Dead channels have no weights to speak of: the floor keeps their bias within 32 bits.
        floor = np.abs(bias) / self._steps[x] / 2**30 + 1e-12
        step = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / self._max_weight, floor)
        return [
            self.graph.add("DequantizeLinear", np.rint(values.T / unit).T.astype(dtype), unit, zeros, axis=0)
            for values, unit, dtype in ((kernel, step, np.int8), (bias, step * self._steps[x], np.int32))
            for zeros in [np.zeros(len(unit), dtype)]
        ]

    def _activation(self, x: str, name: str) -> str:
        low, high = min(self._ranges[name][0], 0.0), max(self._ranges[name][1], 1e-3)
        step = np.array((high - low) / 255, np.float32)
        zero = np.array(round(-low / float(step)), np.uint8)
        y = self.graph.add("DequantizeLinear", self.graph.add("QuantizeLinear", x, step, zero), step, zero)
        self._steps[y] = step
        return y
