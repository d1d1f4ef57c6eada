"""Ray casting with Open3D: surfaces and a light to the linear radiance that a camera receives."""

from dataclasses import dataclass

import cv2
import numpy as np

from stereoface.calibration.camera import Camera
from stereoface.simulation.surface import Surface, unit

_CELL_PX = 8  # lenses are smooth, so rays are undistorted on a coarse grid and interpolated
_WALL_MM = 1500.0  # how far behind the subject the background hangs
_WALL_TEXEL_MM = 6.0
_SKY = unit(np.array([[1.0, 0.3, 0.8], [-1, 0.3, 0.8], [0, 1, 0.6]]))  # where ambient light is looked for
_SCREEN_REFLECTANCE = 0.015


@dataclass(frozen=True)
class Light:
    """A distant lamp in `direction` from the subject, which gives `key` of the light; the rest is ambient."""

    direction: np.ndarray
    key: float
    shadows: bool = False


@dataclass(frozen=True)
class Lamp:
    """A point of light at `place_mm` in the camera's frame, which adds `strength` times the room's light to a face."""

    place_mm: np.ndarray
    strength: float


class Scene:
    """Rigid surfaces before a wall. Shading is Lambert and Blinn-Phong at the vertices."""

    def __init__(self, surfaces: list[Surface], light: Light, wall: np.ndarray) -> None:
        import open3d

        self._light = light
        starts = np.cumsum([0] + [len(each.vertices_mm) for each in surfaces])
        self._triangles = np.vstack([each.triangles + start for each, start in zip(surfaces, starts, strict=False)])
        self._vertices_mm = np.vstack([each.vertices_mm for each in surfaces]).astype(np.float32)
        self._normals = np.vstack([each.normals() for each in surfaces]).astype(np.float32)
        materials = np.array([(each.gloss, each.shininess, each.glows) for each in surfaces], np.float32)
        self._gloss, self._shininess, self._glows = np.repeat(materials, np.diff(starts), axis=0).T
        self._tensor = open3d.core.Tensor.from_numpy
        self._caster = open3d.t.geometry.RaycastingScene(nthreads=1)
        self._caster.add_triangles(self._tensor(self._vertices_mm), self._tensor(self._triangles.astype(np.uint32)))

        facing_light = (self._normals @ light.direction.astype(np.float32)).clip(0)
        ambient = (1 - light.key) * (0.75 + 0.25 * self._normals[:, 2])
        if light.shadows:
            facing_light *= self._unshadowed(light.direction)
            ambient *= 0.6 + 0.4 * np.mean([self._unshadowed(direction) for direction in _SKY], axis=0)
        self._diffuse = np.where(self._glows, 1, ambient + 1.25 * light.key * facing_light)

        # One texture for all, so that one lookup colours a whole view.
        tops = np.cumsum([0] + [len(each.texture) for each in surfaces])
        self._atlas = np.zeros((tops[-1], max(each.texture.shape[1] for each in surfaces), 3), np.float32)
        for each, top in zip(surfaces, tops, strict=False):
            self._atlas[top : top + len(each.texture), : each.texture.shape[1]] = each.texture
        self._texels_px = np.vstack(
            [np.add(each.texels_px, (0, top)) for each, top in zip(surfaces, tops, strict=False)]
        )
        self._wall = wall

    def radiance(
        self, camera: Camera, camera_from_subject: np.ndarray, zoom: float, lamp: Lamp | None = None
    ) -> np.ndarray:
        """The camera's whole view as linear BGR, at about `zoom` times its resolution. The pose is (3, 4)."""
        rotation = camera_from_subject[:, :3]
        eye_mm = (-rotation.T @ camera_from_subject[:, 3]).astype(np.float32)
        directions = _directions(camera, rotation, zoom)
        rays = np.empty((*directions.shape[:2], 6), np.float32)
        rays[..., :3], rays[..., 3:] = eye_mm, directions
        hits = self._caster.cast_rays(self._tensor(rays), nthreads=1)
        hit = np.isfinite(hits["t_hit"].numpy())

        to_eye = unit(eye_mm - self._vertices_mm)
        diffuse, wall = self._diffuse, self._wall_behind(eye_mm, directions)
        highlight = 2 * self._light.key * self._gloss * self._lobe(to_eye, self._light.direction)
        if lamp:
            lamp_mm = eye_mm + rotation.T @ lamp.place_mm
            added_diffuse, added_highlight = lamp.strength * self._lit_from(lamp_mm, to_eye)
            diffuse, highlight = diffuse + added_diffuse, highlight + added_highlight
            wall *= 1 + lamp.strength / (1 + _WALL_MM / np.linalg.norm(lamp_mm)) ** 2
        attributes = np.column_stack([self._texels_px, diffuse, highlight]).astype(np.float32)
        corners = self._triangles.take(hits["primitive_ids"].numpy(), axis=0, mode="clip")
        a, b, c = (attributes.take(corners[..., index], axis=0) for index in range(3))
        weights = hits["primitive_uvs"].numpy()
        x_px, y_px, diffuse, highlight = cv2.split(a + (b - a) * weights[..., :1] + (c - a) * weights[..., 1:])
        albedo = cv2.remap(self._atlas, x_px, y_px, cv2.INTER_LINEAR)
        lit = albedo * cv2.merge([diffuse] * 3) + cv2.merge([highlight] * 3)
        return cv2.copyTo(lit, hit.view(np.uint8), wall)

    def _lobe(self, to_eye: np.ndarray, to_light: np.ndarray) -> np.ndarray:
        alignment = np.einsum("ij,ij->i", self._normals, unit(to_eye + to_light.astype(np.float32))).clip(0.01)
        return np.exp(np.maximum(self._shininess * np.log(alignment), -30))

    def _lit_from(self, lamp_mm: np.ndarray, to_eye: np.ndarray) -> np.ndarray:
        """The diffuse light and the highlight at each vertex, from a lamp of strength one at the origin."""
        offsets_mm = lamp_mm - self._vertices_mm
        to_lamp = unit(offsets_mm)
        arriving = self._unshadowed(to_lamp) * (lamp_mm @ lamp_mm) / np.einsum("ij,ij->i", offsets_mm, offsets_mm)
        arriving *= np.einsum("ij,ij->i", self._normals, to_lamp).clip(0)
        # A narrower highlight is brighter, and a screen reflects a little whatever it shows.
        sheen = self._gloss * (self._shininess + 8) / 30 * self._lobe(to_eye, to_lamp)
        return arriving * np.array([1 - self._glows, sheen + _SCREEN_REFLECTANCE * self._glows])

    def _unshadowed(self, to_light: np.ndarray) -> np.ndarray:
        rays = np.empty((len(self._vertices_mm), 6), np.float32)
        rays[:, :3], rays[:, 3:] = self._vertices_mm + self._normals, to_light
        return ~self._caster.test_occlusions(self._tensor(rays), nthreads=1).numpy()

    def _wall_behind(self, eye_mm: np.ndarray, directions: np.ndarray) -> np.ndarray:
        x, y, z = cv2.split(directions)
        reach = (_WALL_MM + eye_mm[2]) / np.maximum(-z, 0.2)
        x_px = (eye_mm[0] + reach * x) / _WALL_TEXEL_MM + self._wall.shape[1] / 2
        y_px = -(eye_mm[1] + reach * y) / _WALL_TEXEL_MM + self._wall.shape[0] / 2
        return cv2.remap(self._wall, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _directions(camera: Camera, R_camera_subject: np.ndarray, zoom: float) -> np.ndarray:
    """(H, W, 3) rays in the subject's frame, through an even grid that spans the sensor exactly."""
    cells = [max(1, round(side * zoom / _CELL_PX)) for side in camera.size_px]
    x_px, y_px = np.meshgrid(
        *(
            (np.arange(-1, count + 1) + 0.5) * side / count - 0.5
            for count, side in zip(cells, camera.size_px, strict=True)
        )
    )
    coarse = camera.rays_from_pixels(np.column_stack([x_px.ravel(), y_px.ravel()])) @ R_camera_subject
    fine = cv2.resize(coarse.reshape(*x_px.shape, 3).astype(np.float32), None, fx=_CELL_PX, fy=_CELL_PX)
    return np.ascontiguousarray(fine[_CELL_PX:-_CELL_PX, _CELL_PX:-_CELL_PX])
