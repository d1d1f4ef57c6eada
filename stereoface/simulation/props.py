"""What an attacker holds up, made from a photo of the victim; and the checkerboard."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.calibration.board import Board
from stereoface.simulation.assets import TEXEL_MM
from stereoface.simulation.people import Person
from stereoface.simulation.surface import Surface, sheet, texels_from_mm, waves

Relief = Callable[[np.ndarray, Generator], np.ndarray]
"""Heights in millimetres over (N, 2) points of a sheet."""


def flat(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    """As flat as paper in a hand is."""
    return rng.uniform(0, 1.5) * waves(points_mm, 300, rng)


def curved(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    return _cylinder(_across(points_mm, rng), np.exp(rng.uniform(np.log(60), np.log(300)))) * _side(rng)


def folded(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    heights_mm = -np.abs(_across(points_mm, rng)) * rng.uniform(0.15, 0.9) * _side(rng)
    if rng.random() < 0.4:  # a second fold, across the nose, makes a pyramid
        heights_mm -= np.abs(points_mm[:, 1] - rng.normal(-3, 12)) * rng.uniform(0.1, 0.5)
    return heights_mm


def crumpled(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    creases = sum(-np.abs(waves(points_mm, size, rng)) * size for size in (160, 90, 45))
    return creases * rng.uniform(0.015, 0.07) * rng.choice([-1, 1]) + curved(points_mm, rng) * rng.uniform(0, 1)


def domed(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    """Stretched over a ball, or pushed out from behind."""
    x, y = (points_mm - rng.normal(0, 7, 2)).T
    if rng.random() < 0.6:
        return _cylinder(x, rng.uniform(60, 160)) + _cylinder(y, rng.uniform(85, 250))
    width_mm = rng.uniform(25, 70)
    return rng.uniform(15, 55) * np.exp(-((x / width_mm) ** 2) - (y / width_mm / rng.uniform(1, 1.8)) ** 2)


def printed(victim: Person, relief: Relief, rng: Generator, step_mm: float = 4.0) -> Surface:
    """A sheet of about A4, matt or glossy, with a printer's loss of black and of sharpness."""
    ink = cv2.GaussianBlur(victim.photo, None, rng.uniform(0.2, 0.7)) * 0.85 + rng.uniform(0.003, 0.03)
    paper = sheet(ink, (rng.uniform(190, 260), rng.uniform(250, 320)), step_mm)
    paper.vertices_mm[:, 2] = relief(paper.vertices_mm[:, :2], rng)
    centre = np.abs(paper.vertices_mm[:, :2]).sum(axis=1).argmin()
    paper = paper.moved((0, 0, -paper.vertices_mm[centre, 2]))
    return replace(paper, gloss=rng.uniform(0, 0.4) ** 2, shininess=rng.uniform(10, 150))


def cut_out(victim: Person, rng: Generator) -> Surface:
    paper = printed(victim, curved if rng.random() < 0.6 else flat, rng, step_mm=3.0)
    return paper.keeping(_inside(paper.vertices_mm, (0, 20), rng.uniform((62, 100), (85, 130))))


def with_paper_nose(victim: Person, rng: Generator) -> Surface:
    """A folded wedge of the same picture, standing on a flat, curved or folded print."""
    (eyes_y, _, tip_y), tip_x = victim.portrait.landmarks_mm[:3, 1], victim.portrait.landmarks_mm[2, 0]

    def relief(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
        x, y = (points_mm - rng.normal((tip_x, 0), 1.5)).T
        knots_y = [tip_y - rng.uniform(6, 16), tip_y, eyes_y + rng.uniform(-8, 12)]
        ridge_mm = np.interp(y, knots_y, [0, rng.uniform(12, 32), 0])
        half_width_mm = np.interp(y, knots_y[1:], [rng.uniform(15, 25), rng.uniform(6, 14)])
        base = (flat, curved, curved, curved, folded)[rng.integers(5)]
        return base(points_mm, rng) + ridge_mm * (1 - np.abs(x) / half_width_mm).clip(0)

    return printed(victim, relief, rng, step_mm=2.5).moved((0, 0, 15))


def worn(victim: Person, wearer: Person, rng: Generator) -> Surface:
    """A print bent round the wearer's face and resting on it, with holes for the eyes and the nose."""
    eyes_mm, nose_mm = wearer.landmarks_mm[:2, :2], wearer.landmarks_mm[2, :2]
    nose_hole = nose_mm + np.array([0, rng.uniform(5, 10)]), rng.uniform((16, 20), (24, 30))
    eye_hole_mm = rng.uniform((12, 6), (20, 13))
    face_mm = wearer.surfaces[0].vertices_mm[::3]
    face_mm = face_mm[_inside(face_mm, (0, 10), (60, 85)) & ~_inside(face_mm, *nose_hole)]
    radius_mm, sag = rng.uniform(65, 150), rng.uniform(0, 1 / 900) * (rng.random() < 0.5)

    def bend(points_mm: np.ndarray) -> np.ndarray:
        return _cylinder(points_mm[:, 0], radius_mm) - sag * points_mm[:, 1] ** 2

    slopes = np.linspace(-0.25, 0.25, 11)
    gaps_mm = (face_mm[:, 2] - bend(face_mm) - slopes[:, None] * face_mm[:, 1]).max(axis=1)
    slope, gap_mm = slopes[gaps_mm.argmin()], gaps_mm.min() + rng.uniform(0.5, 4)
    mask = printed(victim, flat, rng, step_mm=2.5)
    points_mm = mask.vertices_mm
    points_mm[:, 2] = bend(points_mm) + slope * points_mm[:, 1] + gap_mm
    holes = _inside(points_mm, *nose_hole) | _inside(points_mm, eyes_mm[0], eye_hole_mm)
    holes |= _inside(points_mm, eyes_mm[1], eye_hole_mm)
    mask = replace(mask, texels_px=texels_from_mm(points_mm[:, :2] * 35 / eyes_mm[:, 1].mean(), mask.texture))
    return mask.keeping(_inside(points_mm, (0, 15), rng.uniform((68, 100), (90, 130))) & ~holes)


def screen(victim: Person, size_mm: tuple[float, float], scale: float, rng: Generator) -> list[Surface]:
    """A display in its bezel, showing the face at `scale` times life size."""
    panel = sheet(victim.photo * rng.uniform(0.7, 1.2) + 0.004, size_mm, step_mm=10)
    texels_px = texels_from_mm(panel.vertices_mm[:, :2] / scale, panel.texture)
    panel = replace(panel, texels_px=texels_px, gloss=rng.uniform(0, 0.15), shininess=200, glows=True)
    bezel = sheet(np.full((2, 2, 3), 0.01, np.float32), (size_mm[0] + 12, size_mm[1] + 16), step_mm=40)
    return [panel, bezel.moved((0, 0, -1))]


def checkerboard(board: Board) -> Surface:
    square_px = 24
    rows, columns = np.indices((board.rows + 1, board.columns + 1))
    squares = np.pad(np.where((rows + columns) % 2, 0.8, 0.03), 1, constant_values=0.8).astype(np.float32)
    texture = cv2.cvtColor(np.kron(squares, np.ones((square_px,) * 2, np.float32)), cv2.COLOR_GRAY2BGR)
    height_px, width_px = texture.shape[:2]
    card = sheet(texture, ((width_px - 1) * TEXEL_MM, (height_px - 1) * TEXEL_MM), step_mm=40)
    return replace(card, vertices_mm=card.vertices_mm * board.square_mm / (square_px * TEXEL_MM))


def _across(points_mm: np.ndarray, rng: Generator) -> np.ndarray:
    """Distance from a line that mostly runs down the nose, as an attacker would have it."""
    angle = rng.normal(0, 0.08) if rng.random() < 0.8 else rng.uniform(0, np.pi)
    return points_mm @ [np.cos(angle), np.sin(angle)] - rng.normal(0, 5)


def _side(rng: Generator) -> float:
    return 1.0 if rng.random() < 0.9 else -0.6


def _cylinder(across_mm: np.ndarray, radius_mm: float) -> np.ndarray:
    """A circle's arc out to 58°, and its tangent from there."""
    on_arc_mm = np.minimum(np.abs(across_mm), 0.85 * radius_mm)
    return np.sqrt(radius_mm**2 - on_arc_mm**2) - radius_mm - 1.61 * (np.abs(across_mm) - on_arc_mm)


def _inside(
    points_mm: np.ndarray, centre_mm: tuple[float, float] | np.ndarray, radii_mm: tuple[float, float] | np.ndarray
) -> np.ndarray:
    return (((points_mm[:, :2] - centre_mm) / radii_mm) ** 2).sum(axis=1) <= 1
