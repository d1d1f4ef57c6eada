"""What is being measured, in a form that can be sent to a worker."""

from dataclasses import dataclass
from functools import cache

from stereoface.auth.methods import METHODS
from stereoface.gate import Gate, Method
from stereoface.liveness import MethodName
from stereoface.recognition.embedder import Embedder
from stereoface.recognition.models import load_embedder

_gate = cache(Gate)
_embedder = cache(load_embedder)


@dataclass(frozen=True)
class Subject:
    """`threshold` is the least cosine of a match, and `seed` chooses the scenes."""

    liveness: MethodName
    weights: bytes
    facenet: str
    threshold: float
    seed: int

    @property
    def method(self) -> Method:
        return METHODS[self.liveness]

    @property
    def gate(self) -> Gate:
        return _gate(self.method, self.weights)

    @property
    def embedder(self) -> Embedder:
        return _embedder(facenet=self.facenet, threads=1)
