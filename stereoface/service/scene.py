"""What the cameras see now, made ready for a browser only if one asks."""

import base64
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from stereoface.auth.inspector import Finding
from stereoface.auth.picture import coloured_evidence
from stereoface.calibration.guide import Guidance
from stereoface.capture.frame import StereoFrame
from stereoface.capture.turning import turned, turned_points, turned_size

_LONGEST_PX = 640
_CORNER_COLOUR = (160, 230, 70)


@dataclass(frozen=True, eq=False)
class Scene:
    """Pictures are upright data URLs, encoded once however many are watching."""

    frame: StereoFrame
    turn_deg: int
    advice: str = ""
    finding: Finding | None = None
    guidance: Guidance | None = None

    @cached_property
    def pictures(self) -> list[str]:
        """The first camera's and, while calibrating, the second's."""
        return [self._picture(side) for side in range(2 if self.guidance else 1)]

    @cached_property
    def evidence(self) -> str | None:
        evidence = self.finding.liveness.evidence if self.finding else None
        return None if evidence is None else _data_url(coloured_evidence(evidence, 192))

    @cached_property
    def box(self) -> list[float] | None:
        """The face's left, top, right and bottom, as shares of the picture."""
        if not (self.finding and self.finding.face):
            return None
        size_px = self.frame.sizes_px[0]
        corners_px = turned_points(self.finding.face.box_px.reshape(2, 2), size_px, self.turn_deg)
        return np.sort(corners_px / turned_size(size_px, self.turn_deg), axis=0).ravel().round(4).tolist()

    def _picture(self, side: int) -> str:
        image = (self.frame.first, self.frame.second)[side]
        scale = min(1.0, _LONGEST_PX / max(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale)
        if self.guidance and self.guidance.pair_px is not None:
            for x, y in self.guidance.pair_px[side] * scale:
                if np.isfinite(x):
                    cv2.circle(small, (round(x), round(y)), 3, _CORNER_COLOUR, -1, cv2.LINE_AA)
        return _data_url(turned(small, self.turn_deg))


def _data_url(image: np.ndarray) -> str:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
