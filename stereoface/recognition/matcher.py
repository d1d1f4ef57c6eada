"""Comparing one embedding with everyone in the gallery."""

from dataclasses import dataclass

import numpy as np

EMBEDDING_SIZE = 512


@dataclass(frozen=True)
class Member:
    id: str
    name: str


@dataclass(frozen=True)
class Matcher:
    """Row i of `means` is the unit mean of member i's templates: one comparison a person."""

    members: list[Member]
    means: np.ndarray

    def identify(self, embedding: np.ndarray, threshold: float) -> tuple[Member | None, float | None]:
        """The nearest member if they reach `threshold`, and the similarity to them in any case."""
        if not self.members:
            return None, None
        # Not through BLAS, whose threads would go on spinning against onnxruntime's.
        similarities = np.einsum("ij,j->i", self.means, embedding)
        best = int(similarities.argmax())
        return self.members[best] if similarities[best] >= threshold else None, float(similarities[best])


def mean_template(embeddings: np.ndarray | list[np.ndarray]) -> np.ndarray:
    total = np.sum(embeddings, axis=0)
    return total / np.linalg.norm(total)
