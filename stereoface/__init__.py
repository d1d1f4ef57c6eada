"""Face authentication from two cheap cameras that a photo cannot fool.

The names below are the public API. Each is imported when first used, so that the command line starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from stereoface.auth.attempt import Decision as Decision
    from stereoface.auth.attempt import Outcome as Outcome
    from stereoface.auth.authenticator import Authenticator as Authenticator
    from stereoface.auth.inspector import Finding as Finding
    from stereoface.auth.lockout import unlock as unlock
    from stereoface.auth.picture import picture_from_finding as picture_from_finding
    from stereoface.calibration.board import Board as Board
    from stereoface.calibration.rig import Rig as Rig
    from stereoface.calibration.run import calibrate as calibrate
    from stereoface.calibration.verdict import Calibration as Calibration
    from stereoface.capture.frame import Origin as Origin
    from stereoface.capture.frame import StereoFrame as StereoFrame
    from stereoface.capture.sources import read_frames as read_frames
    from stereoface.errors import RefusedError as RefusedError
    from stereoface.errors import StereofaceError as StereofaceError
    from stereoface.home import Home as Home
    from stereoface.liveness import Verdict as Verdict
    from stereoface.recognition.checkpoints import download_models as download_models
    from stereoface.recognition.gallery import Gallery as Gallery
    from stereoface.recognition.transfer import export_gallery as export_gallery
    from stereoface.recognition.transfer import import_gallery as import_gallery

_NAMES_BY_MODULE = {
    "auth.attempt": ("Decision", "Outcome"),
    "auth.authenticator": ("Authenticator",),
    "auth.inspector": ("Finding",),
    "auth.lockout": ("unlock",),
    "auth.picture": ("picture_from_finding",),
    "calibration.board": ("Board",),
    "calibration.rig": ("Rig",),
    "calibration.run": ("calibrate",),
    "calibration.verdict": ("Calibration",),
    "capture.frame": ("Origin", "StereoFrame"),
    "capture.sources": ("read_frames",),
    "errors": ("RefusedError", "StereofaceError"),
    "home": ("Home",),
    "liveness": ("Verdict",),
    "recognition.checkpoints": ("download_models",),
    "recognition.gallery": ("Gallery",),
    "recognition.transfer": ("export_gallery", "import_gallery"),
}
__all__ = [name for names in _NAMES_BY_MODULE.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"stereoface.{module}"), name)
    raise AttributeError(f"module 'stereoface' has no attribute {name!r}")
