"""A detected face, and the geometry that its five landmarks give."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Face:
    """`box_px` is (left, top, right, bottom).

    `landmarks_px` is (5, 2): the eyes, the nose tip and the mouth's corners, the image's left first.
    `track` stays the same for as long as one face is followed from frame to frame.
    """

    box_px: np.ndarray
    landmarks_px: np.ndarray
    score: float
    track: int = 0

    @property
    def size_px(self) -> float:
        """From between the eyes to the middle of the mouth, which hardly changes as the head turns."""
        return float(np.linalg.norm(face_axis(self.landmarks_px)[1]))

    @property
    def turn(self) -> tuple[float, float]:
        """How far the nose lies sideways and down from where a frontal face has it, in face sizes."""
        centre, down = face_axis(self.landmarks_px)
        nose = (self.landmarks_px[2] - centre) / (down @ down)
        return float(nose[0] * down[1] - nose[1] * down[0]), float(nose @ down) - 0.05


def face_axis(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The point halfway from eyes to mouth, and the vector from eyes to mouth."""
    eyes, mouth = (landmarks[0] + landmarks[1]) / 2, (landmarks[3] + landmarks[4]) / 2
    return (eyes + mouth) / 2, mouth - eyes


def similarity_from_points(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) rotation, scale and shift that best takes (N, 2) `source` to `target`."""
    p, q = (points[:, 0] + 1j * points[:, 1].astype(np.float64) for points in (source, target))
    turn = np.vdot(p - p.mean(), q - q.mean()) / np.vdot(p - p.mean(), p - p.mean())
    shift = q.mean() - turn * p.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
