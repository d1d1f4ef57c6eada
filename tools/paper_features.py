"""The features that Di Martino et al. compare, as they describe them, on renders of a set-up like theirs.

That is two 1080p webcams 4 cm apart, fixed exposure, a lamp that adds 20 to 50%, and prints and screens.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from stereoface.calibration.camera import Camera
from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.implicit import patches
from stereoface.implicit.da3d import measure_parallax
from stereoface.implicit.i3d import measure_shading
from stereoface.liveness import MethodName
from stereoface.recognition.face import Face
from stereoface.recognition.tracker import Tracker
from stereoface.simulation.assets import Assets
from stereoface.simulation.kinds import LIVE
from stereoface.simulation.rigs import rig_from_centre
from stereoface.simulation.staging import stage
from stereoface.stereo.depth import measure_depth
from stereoface.training.samples import worker_detector

Feature = Callable[[StereoFrame, Face, Face, Rig], np.ndarray]
KINDS = (LIVE, "flat", LIVE, "curved", LIVE, "tablet", LIVE, "curved", LIVE, "monitor")
_WEBCAM = Camera(size_px=(1920, 1080), focal_px=(1371, 1371), centre_px=(959.5, 539.5), distortion=(0, 0, 0, 0, 0))
_RIG = rig_from_centre(_WEBCAM, _WEBCAM, np.array([40.0, 0, 0]), np.array([0.005, 0.01, 0.005]))
_LOW = 4  # 1080×1920 to 270×480
_NOSE = np.s_[8:20, 8:20]


def da3d(frame: StereoFrame, face: Face, other: Face, _: Rig) -> np.ndarray:
    """Algorithm 2: shift by the tip of the nose, then equation 12."""
    shifted = replace(face, landmarks_px=face.landmarks_px + other.landmarks_px[2] - face.landmarks_px[2])
    left, right = patches.patch_from_face(frame.first, face).grey, patches.patch_from_face(frame.second, shifted).grey
    gradient = cv2.Sobel(right, -1, 1, 0, ksize=1, scale=0.5)
    ratio = np.divide(left - right, gradient, out=np.zeros_like(left), where=np.abs(gradient) > 1)
    return patches.evidence_from_map(patches.map_from_patch(ratio), unit=1)


def i3d(frame: StereoFrame, face: Face, other: Face, _: Rig) -> np.ndarray:
    """Algorithm 1. Five landmarks are too few for its homography, so that comes from the images."""
    unlit, lit = patches.patch_from_face(frame.first, face), patches.patch_from_face(frame.second, other)
    registered = patches.shifted_back(lit.grey, patches.planar_part(patches.coarse_shift(unlit, lit, 0)))
    return patches.evidence_from_map(patches.map_from_patch((registered - unlit.grey) / (unlit.grey + 1)), unit=0.05)


def chan(frame: StereoFrame, face: Face, other: Face, _: Rig) -> np.ndarray:
    """Chan et al.'s 532 numbers: uniform LBP in nine parts of the lit face, and the spread of the difference."""
    size_px = tuple((face.box_px[2:] - face.box_px[:2]).astype(int).tolist())
    unlit, lit = (
        cv2.getRectSubPix(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size_px, each.landmarks_px.mean(axis=0).tolist())
        for image, each in ((frame.first, face), (frame.second, other))
    )
    codes = local_binary_pattern(lit, 8, 1, "nri_uniform").astype(int)
    parts = [part for band in np.array_split(codes, 3) for part in np.array_split(band, 3, axis=1)]
    return np.r_[*(np.bincount(part.ravel(), minlength=59) / part.size for part in parts), (lit - 1.0 * unlit).std()]


FEATURES: dict[MethodName, dict[str, Feature]] = {
    MethodName.DEPTH: {
        "Calibration-Face": lambda frame, face, _, rig: measure_depth(rig, frame, face).evidence[::3, ::3],
        "Da3D-Face": da3d,
        "Da3D-Nose": lambda *given: da3d(*given)[_NOSE],
        "our Da3D": lambda frame, face, other, _: measure_parallax(frame, face, other).evidence,
    },
    MethodName.FLASH: {
        "Chan et al.": chan,
        "I3D-Face": i3d,
        "I3D-Nose": lambda *given: i3d(*given)[_NOSE],
        "our I3D": lambda frame, face, other, _: measure_shading(frame, face, other).evidence,
    },
}
_AT_FULL_SIZE = ("Chan et al.", "I3D-Face")


def rendered_features(assets: Assets, method: MethodName, start: int, stop: int, other_devices: bool) -> np.ndarray:
    """A row for each pair in which both faces are found, with each feature and its milliseconds."""
    rows = []
    for number in range(start, stop):
        kind = KINDS[number % len(KINDS)]
        staged = stage(assets, kind, number, method=method, rig=None if other_devices else _RIG)
        shot = staged.shot
        if shot.lamp:
            lamp = replace(shot.lamp, strength=staged.rng.uniform(0.2, 0.5))
            shot = replace(shot, lamp=lamp, sensors=(shot.sensors[0],) * 2)
        full = next(shot.clip(1, staged.rng))
        frame, rig = (full, staged.rig) if other_devices else _shrunk(full, staged.rig)
        found = _features(FEATURES[method], frame, rig)
        at_full_size = {name: feature for name, feature in FEATURES[method].items() if name in _AT_FULL_SIZE}
        sharp = _features(at_full_size, full, staged.rig) if at_full_size else {}
        if found is None or sharp is None:
            continue
        lamp_x_mm = shot.lamp.place_mm[0] if shot.lamp else 0
        fields = {
            "live": kind == LIVE,
            "person": np.array(staged.member.portrait.person, "U32"),
            "lamp_x_mm": 1.0 * lamp_x_mm,
        }
        fields |= found | {f"{name}, 1080p": value for name, value in sharp.items()}
        dtype = [(name, np.asarray(value).dtype, np.asarray(value).shape) for name, value in fields.items()]
        rows.append(np.array([tuple(fields.values())], dtype))
    return np.concatenate(rows)


def _features(features: dict[str, Feature], frame: StereoFrame, rig: Rig) -> dict[str, np.ndarray] | None:
    face, other = (Tracker(worker_detector()).update(image) for image in (frame.first, frame.second))
    if not (face and other):
        return None
    found = {}
    for name, feature in features.items():
        start_s = time.perf_counter()
        found[name] = feature(frame, face, other, rig)
        found[f"{name} ms"] = np.array(1000 * (time.perf_counter() - start_s))
    return found


def _shrunk(frame: StereoFrame, rig: Rig) -> tuple[StereoFrame, Rig]:
    images = [
        cv2.resize(image, None, fx=1 / _LOW, fy=1 / _LOW, interpolation=cv2.INTER_AREA)
        for image in (frame.first, frame.second)
    ]
    cameras = {
        side: Camera(
            size_px=image.shape[1::-1],
            focal_px=(np.array(camera.focal_px) / _LOW).tolist(),
            centre_px=((np.array(camera.centre_px) + 0.5) / _LOW - 0.5).tolist(),
            distortion=camera.distortion,
        )
        for side, camera, image in zip(("first", "second"), (rig.first, rig.second), images, strict=True)
    }
    return StereoFrame(*images), rig.model_copy(update=cameras)
