"""A finding as a picture: the face, what its liveness was judged on, and the verdict."""

import cv2
import numpy as np

from stereoface.auth.inspector import Finding
from stereoface.capture.turning import turned
from stereoface.liveness import Verdict
from stereoface.recognition.face import face_axis

_PANEL_PX = 288
_BACKGROUND = (32, 26, 24)
_CAPTION_PX = 84
_MARGIN_PX = 14
_COLOURS = {
    Verdict.LIVE: (120, 210, 90),
    Verdict.SPOOF: (95, 95, 250),
    Verdict.UNSURE: (70, 190, 250),
    Verdict.NO_FACE: (170, 170, 170),
}
_WHITE, _GREY = (240, 240, 240), (180, 175, 170)


def picture_from_finding(finding: Finding) -> np.ndarray:
    """A (372, 576, 3) BGR picture."""
    liveness = finding.liveness
    headline = finding.verdict.replace("_", " ").upper()
    if finding.verdict is Verdict.LIVE:
        headline += f"  {finding.identity or 'not enrolled'}"
    figures = (
        ("confidence {:.2f}", liveness.confidence),
        ("{:.0f} mm away", liveness.distance_mm),
        ("similarity {:.2f}", finding.similarity),
    )
    caption = np.full((_CAPTION_PX, 2 * _PANEL_PX, 3), _BACKGROUND, np.uint8)
    _write(caption, headline, 28, 22, _COLOURS[finding.verdict])
    _write(caption, finding.reason, 51, 14, _WHITE)
    _write(caption, "  ·  ".join(form.format(value) for form, value in figures if value is not None), 72, 14, _GREY)
    return np.vstack([np.hstack([_face_panel(finding), _evidence_panel(liveness.evidence)]), caption])


def contact_sheet(findings: dict[str, Finding], columns: int = 2) -> np.ndarray:
    """The findings' pictures in full rows, each under its title."""
    tiles = []
    for title, finding in findings.items():
        margins_px = 46, 0, _MARGIN_PX, _MARGIN_PX
        tile = cv2.copyMakeBorder(picture_from_finding(finding), *margins_px, cv2.BORDER_CONSTANT, value=_BACKGROUND)
        _write(tile, title, 33, 20)
        tiles.append(tile)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def _write(image: np.ndarray, text: str, baseline_px: int, size_px: int, colour: tuple[int, int, int] = _WHITE) -> None:
    cv2.putText(image, text, (_MARGIN_PX, baseline_px), colour, cv2.FontFace("sans"), size_px)


def _face_panel(finding: Finding) -> np.ndarray:
    image = finding.frame.first
    height, width = image.shape[:2]
    box_px = finding.face.box_px if finding.face else np.array([0, 0, width, height])
    side_px = (box_px[2:] - box_px[:2]).max() * (1.7 if finding.face else 1)
    scale = _PANEL_PX / side_px
    shift_px = _PANEL_PX / 2 - scale * (box_px[:2] + box_px[2:]) / 2
    transform = np.column_stack([np.eye(2) * scale, shift_px])
    panel = cv2.warpAffine(image, transform, (_PANEL_PX, _PANEL_PX), flags=cv2.INTER_CUBIC, borderValue=_BACKGROUND)
    if finding.face:
        corners_px = (box_px.reshape(2, 2) * scale + shift_px).astype(int).tolist()
        cv2.rectangle(panel, *corners_px, _COLOURS[finding.verdict], 2, cv2.LINE_AA)
        x, y = face_axis(finding.face.landmarks_px)[1]
        return turned(panel, 90 * round(np.degrees(np.arctan2(x, y)) / 90) % 360)
    return panel


def _evidence_panel(evidence: np.ndarray | None) -> np.ndarray:
    if evidence is None:
        return np.full((_PANEL_PX, _PANEL_PX, 3), _BACKGROUND, np.uint8)
    return coloured_evidence(evidence, _PANEL_PX)


def coloured_evidence(evidence: np.ndarray, side_px: int) -> np.ndarray:
    large = cv2.resize(evidence, (side_px, side_px), interpolation=cv2.INTER_LINEAR)
    panel = cv2.applyColorMap(large, cv2.COLORMAP_TURBO)
    panel[large < 8] = _BACKGROUND
    return panel
