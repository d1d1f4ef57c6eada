"""A live person: a head with a portrait projected on it, hair, and perhaps glasses."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from stereoface.recognition.face import face_axis
from stereoface.simulation.assets import Assets, Portrait
from stereoface.simulation.heads import Head
from stereoface.simulation.surface import GAMMA, Surface, linear_from_image, texels_from_mm, tube, waves

_GLASSES_SHARE = 0.2
_FRINGE_SHARE = 0.25


@dataclass(frozen=True)
class Person:
    """`surfaces` starts with the skin. `photo` is a life-size linear picture of the same person."""

    surfaces: list[Surface]
    landmarks_mm: np.ndarray
    portrait: Portrait
    photo: np.ndarray
    head_set: str

    @property
    def skin_lightness(self) -> float:
        """CIE L* of the cheeks, 0 to 100."""
        columns, rows = texels_from_mm(np.array([[-38.0, 5], [38, 5]]), self.photo).astype(int).T
        cheeks = [self.photo[y - 8 : y + 8, x - 8 : x + 8] for x, y in zip(columns, rows, strict=True)]
        return float(cv2.cvtColor(np.vstack(cheeks) ** (1 / GAMMA), cv2.COLOR_BGR2Lab)[..., 0].mean())


def draw_person(assets: Assets, person: np.random.Generator, moment: np.random.Generator, unlike: str = "") -> Person:
    """`person` decides who it is, and `moment` the expression. The portrait is not of the person `unlike`."""
    portraits = [each for each in assets.portraits if each.person != unlike]
    portrait = portraits[person.integers(len(portraits))]
    head_set = sorted(assets.head_sets)[person.integers(len(assets.head_sets))]
    head = assets.head_sets[head_set].draw(person, moment)
    # Public portraits are mostly of light skin, so half are darkened, blue the most, as melanin does.
    reflectance = person.uniform(0.25, 1.0) if person.random() < 0.5 else 1.0
    tone = (reflectance ** np.array([1.15, 1.05, 0.9])).astype(np.float32)
    plain = dress(head, portrait, linear_from_image(portrait.image) * tone, person, head_set)
    skin = _with_hair(plain.surfaces[0], plain.landmarks_mm, person)
    glasses = _glasses(plain.landmarks_mm, person) if person.random() < _GLASSES_SHARE else []
    return replace(plain, surfaces=[skin, *glasses])


def dress(head: Head, portrait: Portrait, photo: np.ndarray, rng: np.random.Generator, head_set: str = "") -> Person:
    """Project `photo` from the front, warped so that its landmarks fall on the head's."""
    origin_mm = face_axis(head.landmarks_mm)[0]
    vertices_mm, landmarks_mm = head.vertices_mm - origin_mm, head.landmarks_mm - origin_mm
    place_mm = warp(vertices_mm[:, :2], landmarks_mm[:, :2], portrait.landmarks_mm)
    # The head's outline is not the portrait's: squeeze its edges in, away from the portrait's background.
    place_mm[:, 0] = _squeezed(place_mm[:, 0], 42, np.interp(place_mm[:, 1], [-90, -20, 80, 140], [48, 64, 66, 45]))
    place_mm[:, 1] = np.where(place_mm[:, 1] > 0, _squeezed(place_mm[:, 1], 90, 135), place_mm[:, 1])
    gloss, shininess = rng.uniform(0.0, 0.07), rng.uniform(8, 50)
    skin = Surface(vertices_mm, head.triangles, texels_from_mm(place_mm, photo), photo, gloss, shininess)
    return Person([skin.keeping(vertices_mm[:, 2] > -150)], landmarks_mm, portrait, photo, head_set)


def warp(points: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A smooth map of the plane that takes `sources` to `targets`: a stretch, and Gaussians for the rest."""
    stretch = targets.std(axis=0) / sources.std(axis=0)

    def nearness(places: np.ndarray) -> np.ndarray:
        return np.exp(-((places[:, :1] - sources[:, 0]) ** 2 + (places[:, 1:] - sources[:, 1]) ** 2) / 30**2)

    return points * stretch + nearness(points) @ np.linalg.solve(nearness(sources), targets - sources * stretch)


def _squeezed(values: np.ndarray, start: float, limit: np.ndarray | float) -> np.ndarray:
    beyond = np.maximum(np.abs(values) - start, 0)
    return values - np.sign(values) * (beyond - (limit - start) * np.tanh(beyond / (limit - start)))


def _with_hair(skin: Surface, landmarks_mm: np.ndarray, rng: np.random.Generator) -> Surface:
    """Thicken the scalp and the sides of the head; a fringe reaches down to the brows."""
    x, y, z = skin.vertices_mm.T
    hairline_mm = landmarks_mm[0, 1] + (rng.uniform(18, 40) if rng.random() < _FRINGE_SHARE else 62)
    on_top = (y - hairline_mm - rng.normal(0, 0.15) * x) / 12
    at_sides = np.minimum((-z - rng.uniform(35, 70)) / 15, (y - rng.uniform(-70, 40)) / 15)
    cover = np.maximum(on_top, at_sides).clip(0, 1)
    thickness_mm = cover * rng.uniform(2, 16) * (1 + 0.25 * waves(skin.vertices_mm[:, :2], 35, rng))
    outwards = (skin.vertices_mm - [0, 20, -90]) / 100
    return replace(skin, vertices_mm=skin.vertices_mm + outwards * thickness_mm[:, None])


def _glasses(landmarks_mm: np.ndarray, rng: np.random.Generator) -> list[Surface]:
    """Frames only: lenses neither bend nor reflect the light."""
    half_width_mm, half_height_mm = rng.uniform(22, 27), rng.uniform(13, 22)
    radius_mm, colour = rng.uniform(0.7, 2.5), rng.uniform(0.005, 0.12, 3)
    angles = np.linspace(0, 2 * np.pi, 25)
    outline = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    outline_mm = np.sign(outline) * np.abs(outline) ** rng.uniform(0.5, 1) * [half_width_mm, half_height_mm, 0]
    centres_mm = landmarks_mm[:2] * [1.08, 1, 1] + [0, -2, rng.uniform(16, 24)]
    paths_mm = [centre + outline_mm for centre in centres_mm]
    reach_mm = np.array([[half_width_mm, 0, 0], [-half_width_mm, 0, 0]])
    paths_mm.append(centres_mm + reach_mm + [0, 5, 0])
    paths_mm += [np.array([hinge, hinge * [1.25, 1, 1] - [0, 0, 100]]) for hinge in centres_mm - reach_mm]
    return [tube(path, radius_mm, colour) for path in paths_mm]
