"""A ZED camera's factory file, SN….conf, which holds several modes. Lengths are millimetres."""

from configparser import ConfigParser, SectionProxy

import cv2
import numpy as np

from stereoface.calibration.camera import Camera
from stereoface.calibration.exchange.files import Told, checked_rig
from stereoface.calibration.rig import Rig

_MODES = {(2208, 1242): "2K", (1920, 1080): "FHD", (1280, 720): "HD", (672, 376): "VGA"}


def rig_from_zed(text: str, told: Told) -> Rig:
    sections = ConfigParser(interpolation=None)
    sections.read_string(text)
    modes = {size_px: mode for size_px, mode in _MODES.items() if f"LEFT_CAM_{mode}" in sections}
    if told.size_px is None or told.size_px not in modes:
        sizes = ", ".join(f"{width}x{height}" for width, height in modes) or "none"
        raise ValueError(f"--size must be one camera's size in a mode that it holds: {sizes}")
    stereo, mode = sections["STEREO"], modes[told.size_px]
    rotation_rad = np.array([float(stereo[f"{axis}_{mode}"]) for axis in ("RX", "CV", "RZ")])
    offset_mm = [
        float(stereo["Baseline"]),
        *(float(stereo.get(f"{t}_{mode}", stereo.get(t, "0"))) for t in ("TY", "TZ")),
    ]
    first, second = (_camera(sections[f"{side}_CAM_{mode}"], told.size_px) for side in ("LEFT", "RIGHT"))
    # Stereolabs' sample hands these to stereoRectify, which takes a translation of either sign alike.
    return checked_rig(first, second, cv2.Rodrigues(rotation_rad)[0], -np.array(offset_mm))


def _camera(section: SectionProxy, size_px: tuple[int, int]) -> Camera:
    fx, fy, cx, cy = (float(section[key]) for key in ("fx", "fy", "cx", "cy"))
    terms = tuple(float(section.get(key, "0")) for key in ("k1", "k2", "p1", "p2", "k3"))
    return Camera(size_px=size_px, focal_px=(fx, fy), centre_px=(cx, cy), distortion=terms)
