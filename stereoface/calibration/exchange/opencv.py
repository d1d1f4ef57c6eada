"""OpenCV's FileStorage, in YAML or XML. It has no fixed keys, so these are its samples' and tutorials' names."""

import re
from typing import Any

import cv2
import numpy as np

from stereoface.calibration.camera import Camera
from stereoface.calibration.exchange.files import MM_PER_UNIT, Told, checked_rig, stated_size
from stereoface.calibration.rig import Rig

_MATRIX, _DISTORTION = "m|k|cm|mtx|cameramatrix", "d|dist|distcoeffs?|distortion(coefficients)?"
_SIDES = "1|l|left", "2|r|right"


def values_from_text(text: str) -> dict[str, Any]:
    storage = cv2.FileStorage()
    storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    keys = storage.root().keys()
    return {key.casefold().replace("_", ""): _value(storage.getNode(key)) for key in keys}


def rig_from_opencv(values: dict[str, Any], told: Told) -> Rig:
    def find(name: str, pattern: str) -> np.ndarray:
        found = [key for key in values if re.fullmatch(pattern, key)]
        if len(found) != 1:
            raise ValueError(f"expected one {name}, found {' and '.join(found) or 'none'}; give all of the rig's files")
        return np.array(values[found[0]], float)

    def of_side(kind: str, side: int) -> str:
        return f"({kind})({_SIDES[side]})|({_SIDES[side]})({kind})"

    matrices = [find(f"camera matrix M{side + 1}", of_side(_MATRIX, side)) for side in (0, 1)]
    distortions = [find(f"distortion D{side + 1}", of_side(_DISTORTION, side)) for side in (0, 1)]
    rotation, translation = find("rotation R", "r|rot|rotation(matrix)?"), find("translation T", "t|trans(lation)?")
    sizes = [_size(values, side, told) for side in (1, 2)]
    unit = told.unit or str(values.get("unit"))
    if str(values.get("unit")) in MM_PER_UNIT.keys() - {unit}:
        raise ValueError(f"it says that T is in {values['unit']}, which --unit contradicts")
    lenses: list[Any] = [
        values.get(f"lens{side + 1}", told.lens or ("pinhole" if terms.size != 4 else None))
        for side, terms in enumerate(distortions)
    ]
    questions = {
        f"the unit of T, which is {np.linalg.norm(translation):.4g} long (--unit)": unit not in MM_PER_UNIT,
        "the size of the images (--size)": None in sizes,
        "whether four distortion terms are a pinhole's or a fisheye's (--lens)": None in lenses,
    }
    if open_questions := [question for question, is_open in questions.items() if is_open]:
        raise ValueError(f"it does not state {', or '.join(open_questions)}")
    first, second = map(Camera.from_opencv, filter(None, sizes), matrices, distortions, lenses)
    rotation = cv2.Rodrigues(rotation.ravel())[0] if rotation.size == 3 else rotation.reshape(3, 3)
    return checked_rig(first, second, rotation, translation.reshape(3) * MM_PER_UNIT[unit])


def opencv_from_rig(rig: Rig, suffix: str) -> str:
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for side, camera in enumerate((rig.first, rig.second), start=1):
        storage.write(f"image_size{side}", np.array([camera.size_px], np.int32))
        storage.write(f"lens{side}", camera.projection)
        storage.write(f"M{side}", camera.matrix)
        storage.write(f"D{side}", np.array([camera.distortion]))
    storage.write("R", rig.R_second_first)
    storage.write("T", np.array(rig.translation_mm)[:, None])
    storage.write("unit", "mm")
    return storage.releaseAndGetString()


def _size(values: dict[str, Any], side: int, told: Told) -> tuple[int, ...] | None:
    for width, height in (("imagewidth", "imageheight"), ("width", "height")):
        if width in values and height in values:
            return stated_size([values[width], values[height]], told)
    key = next((each for each in (f"imagesize{side}", "imagesize", "size") if each in values), None)
    return stated_size(values[key], told) if key else told.size_px


def _value(node: cv2.FileNode) -> Any:
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    if node.isMap():
        return None if node.getNode("dt").empty() else node.mat()
    return node.string() if node.isString() else node.real()
