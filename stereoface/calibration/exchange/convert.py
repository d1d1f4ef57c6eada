"""Files of any of the formats to a Rig, and a Rig to files."""

import configparser
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import yaml

from stereoface.calibration.exchange.files import Told
from stereoface.calibration.exchange.kalibr import rig_from_kalibr
from stereoface.calibration.exchange.opencv import opencv_from_rig, rig_from_opencv, values_from_text
from stereoface.calibration.exchange.ros import rig_from_ros, ros_from_rig
from stereoface.calibration.exchange.zed import rig_from_zed
from stereoface.calibration.rig import Rig
from stereoface.errors import RigError, explain_invalid

Export = Literal["opencv", "opencv-xml", "ros"]
MAX_FILE_BYTES = 4 * 2**20
_SUFFIXES = ".yml", ".yaml", ".xml", ".conf"
_SIGNS = {
    "OpenCV": r"opencv-matrix|<opencv_storage",
    "Kalibr": r"(?m)^cam0\s*:",
    "ROS": r"(?m)^projection_matrix\s*:",
    "ZED": r"(?m)^\[STEREO\]",
}


def _from_opencv(texts: list[str], told: Told) -> Rig:
    files = [values_from_text(text) for text in texts]
    values = {key: value for each in files for key, value in each.items()}
    if any(not np.array_equal(value, values[key]) for each in files for key, value in each.items() if np.ndim(value)):
        raise ValueError("they are more than one calibration; give the files of one")
    return rig_from_opencv(values, told)


def _only(texts: list[str]) -> str:
    if len(texts) > 1:
        raise ValueError("they are more than one calibration; give one")
    return texts[0]


_READERS: dict[str, Callable[[list[str], Told], Rig]] = {
    "OpenCV": _from_opencv,
    "Kalibr": lambda texts, told: rig_from_kalibr(yaml.safe_load(_only(texts)), told),
    "ROS": lambda texts, told: rig_from_ros([yaml.safe_load(text) for text in texts], told),
    "ZED": lambda texts, told: rig_from_zed(_only(texts), told),
}


def import_rig(paths: Iterable[Path], told: Told) -> Rig:
    """The one rig in these files or folders. What they leave open is asked for, and never guessed."""
    groups: dict[str, dict[Path, str]] = defaultdict(dict)
    for path in (each for given in paths for each in _files(given)):
        text = _text(path)
        name = next((name for name, sign in _SIGNS.items() if re.search(sign, text)), None)
        if name is None:
            raise RigError(f"{path} is no calibration of {', '.join(_SIGNS)} in UTF-8. Name only the rig's files.")
        groups[name][path] = text
    accounts = []
    for name, texts in groups.items():
        label = f"{' and '.join(path.name for path in texts)} ({name})"
        try:
            rig = _READERS[name](list(texts.values()), told)
        except KeyError as error:
            accounts.append(f"{label}: {error} is missing.")
        except (ValueError, TypeError, yaml.YAMLError, configparser.Error, cv2.error) as error:
            accounts.append(f"{label}: {' '.join(explain_invalid(error).split())}.")
        else:
            if len(groups) == 1:
                return rig
            accounts.append(f"{label}: cameras {rig.baseline_mm:.1f} mm apart.")
    several = ["These are several calibrations. Name the files of one."] * (len(groups) > 1)
    raise RigError("\n".join([*several, *accounts, "Nothing was imported."]))


def files_from_rig(rig: Rig, export: Export) -> dict[str, str]:
    """Each file's text, by its name."""
    if export != "ros":
        suffix = ".xml" if export == "opencv-xml" else ".yml"
        return {f"stereo{suffix}": opencv_from_rig(rig, suffix)}
    try:
        return ros_from_rig(rig)
    except ValueError as error:
        raise RigError(f"Cannot export this rig: {error}. Export it for OpenCV, or calibrate again.") from error


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in _SUFFIXES)
    if not files:
        raise RigError(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}. Name the rig's files.")
    return files


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RigError(f"{path} is over {MAX_FILE_BYTES // 2**20} MB, so it is no calibration. Name the rig's files.")
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() + "\n"
