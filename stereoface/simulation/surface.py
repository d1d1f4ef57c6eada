"""Textured meshes, in the subject's frame: the heads' axes, with the origin on the middle of the face."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from stereoface.simulation.assets import TEXEL_MM

GAMMA = 2.2
_LINEAR_FROM_BYTE = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True)
class Surface:
    """`texture` is linear BGR, and `texels_px` gives each vertex's (x, y) in it.

    `gloss` is the strength of the highlight, and `shininess` its exponent. A screen `glows` unshaded.
    """

    vertices_mm: np.ndarray
    triangles: np.ndarray
    texels_px: np.ndarray
    texture: np.ndarray
    gloss: float = 0.0
    shininess: float = 20.0
    glows: bool = False

    def moved(self, offset_mm: tuple[float, float, float]) -> Self:
        return replace(self, vertices_mm=self.vertices_mm + offset_mm)

    def keeping(self, vertices: np.ndarray) -> Self:
        """Only the triangles whose corners are all in the mask `vertices`."""
        return replace(self, triangles=self.triangles[vertices[self.triangles].all(axis=1)])

    def normals(self) -> np.ndarray:
        a, b, c = (self.vertices_mm[corner] for corner in self.triangles.T)
        areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
        sums = np.column_stack([np.bincount(self.triangles.ravel(), each, len(self.vertices_mm)) for each in areas.T])
        return unit(sums)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-9)


def linear_from_image(image: np.ndarray) -> np.ndarray:
    return cv2.LUT(image, _LINEAR_FROM_BYTE)


def texels_from_mm(points_mm: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """Where (N, 2) points lie in a life-size texture centred on the origin."""
    last_px = np.array(texture.shape[1::-1]) - 1
    return (points_mm / [TEXEL_MM, -TEXEL_MM] + last_px / 2).clip(0, last_px)


def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """Anticlockwise triangles over a grid whose rows run along +x and follow each other along +y."""
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return np.vstack([corner + np.array([0, 1, columns + 1]), corner + np.array([0, columns + 1, columns])])


def sheet(texture: np.ndarray, size_mm: tuple[float, float], step_mm: float) -> Surface:
    """A flat sheet about the origin that shows the middle of a life-size texture."""
    x, y = np.meshgrid(*(np.linspace(-side / 2, side / 2, round(side / step_mm) + 1) for side in size_mm))
    vertices_mm = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    return Surface(vertices_mm, grid_triangles(*x.shape), texels_from_mm(vertices_mm[:, :2], texture), texture)


def tube(path_mm: np.ndarray, radius_mm: float, colour: np.ndarray) -> Surface:
    """A plain square tube along an (N, 3) path."""
    along = unit(np.gradient(path_mm, axis=0))
    across = unit(np.cross(along, [0.1, 0.2, 1.0]))
    up = np.cross(along, across)
    vertices_mm = (path_mm[:, None] + radius_mm * np.stack([across, up, -across, -up, across], axis=1)).reshape(-1, 3)
    texture = np.full((2, 2, 3), colour, np.float32)
    return Surface(vertices_mm, grid_triangles(len(path_mm), 5), np.zeros((len(vertices_mm), 2)), texture, 0.1)


def waves(points_mm: np.ndarray, wavelength_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field over (N, 2) points, with a standard deviation of about one."""
    frequencies = rng.normal(0, 2 * np.pi / wavelength_mm / np.sqrt(2), (2, 8))
    return np.sin((points_mm @ frequencies + rng.uniform(0, 2 * np.pi, 8)).astype(np.float32)).sum(axis=1) / 2
