"""What a cheap camera makes of radiance: blur, exposure, gamma, noise and JPEG."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.simulation.surface import GAMMA


@dataclass(frozen=True)
class Sensor:
    """`gain` is (B, G, R). `flare` is the linear veil that back light adds. `noise` is in grey levels.

    `contrast` is how far the tone curve leans from a plain gamma towards an S, from 0 to 1.
    """

    gain: tuple[float, ...] = (1.0, 1.0, 1.0)
    gamma: float = GAMMA
    contrast: float = 0.0
    flare: float = 0.0
    blur_px: float = 0.5
    shutter_s: float = 0.008
    noise: float = 1.5
    jpeg_quality: int = 90
    monochrome: bool = False

    def develop(
        self, radiance: np.ndarray, size_px: tuple[int, int], speed_px_s: np.ndarray, rng: Generator
    ) -> np.ndarray:
        """A uint8 BGR image of `size_px`. `speed_px_s` is the subject's (x, y) motion across the sensor."""
        zoom = radiance.shape[1] / size_px[0]
        blurred = cv2.filter2D(radiance, -1, _streak(speed_px_s * self.shutter_s * zoom))
        blurred = cv2.GaussianBlur(blurred, None, self.blur_px * zoom)
        exposed = cv2.transform(blurred, np.column_stack([np.diag(self.gain), np.full(3, self.flare + 1e-5)]))
        if self.monochrome:
            exposed = cv2.cvtColor(exposed, cv2.COLOR_BGR2GRAY)
        levels = cv2.convertScaleAbs(cv2.exp(cv2.log(exposed) / self.gamma), alpha=255)
        if self.contrast:
            tones = np.linspace(0, 1, 256)
            curve = tones + self.contrast * (tones**2 * (3 - 2 * tones) - tones)
            levels = cv2.LUT(levels, np.round(255 * curve).astype(np.uint8))
        image = cv2.resize(levels, size_px, interpolation=cv2.INTER_AREA if zoom > 1 else cv2.INTER_LINEAR)
        # Demosaicing leaves noise that the channels and neighbouring pixels share.
        grain = rng.standard_normal(image.shape[:2], np.float32) * (1.5 * self.noise)
        grain = cv2.GaussianBlur(grain, (3, 3), 0.5)
        image = cv2.add(image, grain if self.monochrome else cv2.merge([grain] * 3), dtype=cv2.CV_8U)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def draw_sensors(exposure: float, dim: bool, flare: float, monochrome: bool, rng: Generator) -> tuple[Sensor, Sensor]:
    """Two cameras of one make, each with its own exposure, white balance and focus."""
    make = Sensor(
        flare=flare,
        shutter_s=rng.uniform(0.015, 0.033) if dim else rng.uniform(0.002, 0.016),
        noise=rng.uniform(2.5, 5) if dim else rng.uniform(0.6, 2.5),
        jpeg_quality=int(rng.integers(65, 96)),
        monochrome=monochrome,
    )
    gain, blur_px = exposure * np.exp(rng.normal(0, 0.1, 3)), rng.uniform(0.35, 0.9)
    first, second = (
        replace(
            make,
            gain=tuple(gain * np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.05, 3))),
            gamma=rng.normal(GAMMA, 0.1),
            blur_px=blur_px * rng.uniform(0.8, 1.25),
        )
        for _ in range(2)
    )
    return first, second


def _streak(length_px: np.ndarray) -> np.ndarray:
    """The kernel of a motion of (x, y) pixels."""
    reach_px = int(np.ceil(np.abs(length_px).max() / 2))
    taps = np.arange(-reach_px, reach_px + 1)
    x_px, y_px = np.outer(length_px, np.linspace(-0.5, 0.5, 4 * reach_px + 1))
    rows, columns = ((1 - np.abs(taps[:, None] - each)).clip(0) for each in (y_px, x_px))
    return (rows @ columns.T / len(x_px)).astype(np.float32)
