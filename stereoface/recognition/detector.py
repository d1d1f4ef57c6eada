"""MTCNN's cascade (Zhang et al. 2016), with facenet-pytorch's thresholds and box conventions.

It finds upright faces, rolled by up to about 30°.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.capture.turning import turned, turned_points
from stereoface.inference import Network
from stereoface.recognition.face import Face

_PNET_CELL_PX, _RNET_CROP_PX, _ONET_CROP_PX = 12, 24, 48
_PYRAMID_STEP = 0.709
_PNET_THRESHOLD, _RNET_THRESHOLD, _ONET_THRESHOLD = 0.6, 0.7, 0.7
_MAX_CANDIDATES = 256  # bounds the time that a crowded or patterned scene can take
SMALLEST_FACE_SHARE = 1 / 8  # of the image's shorter side


@dataclass(frozen=True)
class Detector:
    """With `turn_deg`, it looks at each image turned so far clockwise. Faces are given in the image as it came."""

    pnet: Network
    rnet: Network
    onet: Network
    turn_deg: int = 0

    def detect(self, image: np.ndarray, min_face_px: float | None = None) -> list[Face]:
        """Every face in a BGR image, the largest first."""
        min_face_px = min_face_px or max(20, min(image.shape[:2]) * SMALLEST_FACE_SHARE)
        image = turned(image, self.turn_deg)
        boxes = self._propose(image, min_face_px)
        if len(boxes):
            boxes = self._screen(image, boxes)
        faces = self._confirm(image, boxes) if len(boxes) else []
        return sorted(faces, key=lambda face: -_area(face.box_px))

    def refind(self, image: np.ndarray, box_px: np.ndarray) -> Face | None:
        """The face in or near `box_px`, by O-Net alone."""
        faces = self._confirm(turned(image, self.turn_deg), _turned_box(box_px, image, self.turn_deg)[None])
        return faces[0] if faces else None

    def _propose(self, image: np.ndarray, min_face_px: float) -> np.ndarray:
        height, width = image.shape[:2]
        scale = _PNET_CELL_PX / min_face_px
        levels = [np.empty((0, 9))]
        # Shrinking the full image once keeps the pyramid's cost apart from the camera's resolution.
        base = _shrunk(image, (int(width * scale * 2) + 1, int(height * scale * 2) + 1))
        while min(height, width) * scale >= _PNET_CELL_PX:
            level = _shrunk(base, (int(width * scale + 1), int(height * scale + 1)))
            probabilities, offsets = self.pnet(level[None].astype(np.float32))
            rows, columns = np.nonzero(probabilities[0, 1] >= _PNET_THRESHOLD)
            corners = 2 * np.column_stack([columns, rows])
            boxes = np.floor(np.hstack([corners + 1, corners + _PNET_CELL_PX]) / scale)
            found = np.column_stack([boxes, probabilities[0, 1, rows, columns], offsets[0][:, rows, columns].T])
            levels.append(found[_strongest(boxes, found[:, 4], 0.5)])
            scale *= _PYRAMID_STEP
        found = np.vstack(levels)
        found = found[_strongest(found[:, :4], found[:, 4], 0.7)[:_MAX_CANDIDATES]]
        return _shifted(found[:, :4], found[:, 5:], margin_px=0)

    def _screen(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        boxes = _squared(boxes)
        probabilities, offsets = self.rnet(_crops(image, boxes, _RNET_CROP_PX))
        keep = np.flatnonzero(probabilities[:, 1] > _RNET_THRESHOLD)
        keep = keep[_strongest(boxes[keep], probabilities[keep, 1], 0.7)]
        return _shifted(boxes[keep], offsets[keep])

    def _confirm(self, image: np.ndarray, boxes: np.ndarray) -> list[Face]:
        boxes = _squared(boxes)
        probabilities, offsets, points = self.onet(_crops(image, boxes, _ONET_CROP_PX))
        sides = boxes[:, 2:] - boxes[:, :2] + 1
        landmarks = points.reshape(-1, 2, 5).transpose(0, 2, 1) * sides[:, None] + boxes[:, None, :2] - 1
        boxes = _shifted(boxes, offsets)
        faces: list[Face] = []
        for index in np.argsort(-probabilities[:, 1]):
            score = float(probabilities[index, 1])
            if score > _ONET_THRESHOLD and all(overlap(boxes[index], face.box_px) <= 0.7 for face in faces):
                faces.append(Face(boxes[index], landmarks[index], score))
        return [self._turned_back(face, image) for face in faces] if self.turn_deg else faces

    def _turned_back(self, face: Face, image: np.ndarray) -> Face:
        landmarks_px = turned_points(face.landmarks_px, image.shape[1::-1], -self.turn_deg)
        return Face(_turned_box(face.box_px, image, -self.turn_deg), landmarks_px, face.score)


def _turned_box(box: np.ndarray, image: np.ndarray, turn_deg: int) -> np.ndarray:
    return np.sort(turned_points(box.reshape(2, 2), image.shape[1::-1], turn_deg), axis=0).ravel() if turn_deg else box


def overlap(box: np.ndarray, other: np.ndarray) -> float:
    """The share of the smaller box that lies inside the larger."""
    sides = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return float(sides.clip(0).prod() / max(min(_area(box), _area(other)), 1.0))


def _area(box: np.ndarray) -> float:
    return float((box[2] - box[0]) * (box[3] - box[1]))


def _strongest(boxes: np.ndarray, scores: np.ndarray, max_iou: float) -> np.ndarray:
    """Indices that survive non-maximum suppression, the best first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0.0, max_iou), int)


def _shifted(boxes: np.ndarray, offsets: np.ndarray, margin_px: int = 1) -> np.ndarray:
    return boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2] + margin_px, 2)


def _squared(boxes: np.ndarray) -> np.ndarray:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    half_sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) / 2
    return np.hstack([centres - half_sides, centres + half_sides])


def _crops(image: np.ndarray, boxes: np.ndarray, side_px: int) -> np.ndarray:
    """(N, side, side, 3). What lies outside the image is black, so that landmarks stay in place."""
    crops = np.zeros((len(boxes), side_px, side_px, 3), np.float32)
    height, width = image.shape[:2]
    for crop, (left, top, right, bottom) in zip(crops, (boxes - [1, 1, 0, 0]).astype(int).tolist(), strict=True):
        inside = image[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        if inside.size:
            margins = [max(margin, 0) for margin in (-top, bottom - height, -left, right - width)]
            whole = cv2.copyMakeBorder(inside, *margins, cv2.BORDER_CONSTANT) if any(margins) else inside
            crop[:] = _shrunk(whole, (side_px, side_px))
    return crops


def _shrunk(image: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Close to INTER_AREA, whose general case is several times slower than its exact halvings."""
    factor = 2 if image.shape[1] < 6 * size_px[0] else 4
    small = cv2.resize(image, (size_px[0] * factor, size_px[1] * factor), interpolation=cv2.INTER_LINEAR)
    while small.shape[1] > size_px[0]:
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return small
