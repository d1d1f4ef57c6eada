"""A face as coloured points and a mesh, in millimetres in the first camera's frame."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from stereoface.calibration.rig import Rig
from stereoface.capture.frame import StereoFrame
from stereoface.files import make_private_folder
from stereoface.recognition.face import Face
from stereoface.stereo import relief
from stereoface.stereo.depth import match_face

_MIN_CORRELATION = 0.5
_FINE_WEIGHT, _SMOOTH_PX = 30, 1.0
_MAX_STEEPNESS = 1.8
_MIDDLE = cv2.erode(relief.CORE_MASK.view(np.uint8), np.ones((11, 11))) > 0


@dataclass(frozen=True)
class FaceCloud:
    """`points_mm` and `colours` (RGB, 0 to 1) are (N, 3). `triangles` face the camera."""

    points_mm: np.ndarray
    colours: np.ndarray
    triangles: np.ndarray

    def save(self, points_path: Path, mesh_path: Path) -> None:
        """As PLY files, which only their owner can read."""
        import open3d

        points, colours = map(open3d.utility.Vector3dVector, (self.points_mm, self.colours))
        cloud = open3d.geometry.PointCloud(points)
        mesh = open3d.geometry.TriangleMesh(points, open3d.utility.Vector3iVector(self.triangles))
        cloud.colors = mesh.vertex_colors = colours
        for path, write, shape in (
            (points_path, open3d.io.write_point_cloud, cloud),
            (mesh_path, open3d.io.write_triangle_mesh, mesh.compute_vertex_normals()),
        ):
            make_private_folder(path.parent)
            path.touch(0o600)
            if not write(path, shape):
                raise OSError(0, "Open3D could not write it", str(path))


def cloud_from_face(rig: Rig, frame: StereoFrame, face: Face) -> FaceCloud | None:
    """None if too little of the face is matched."""
    coarse, fine = (match_face(rig, frame, face, zoom) for zoom in (1, 2))
    # Fine detail where there is texture enough, and the coarse match on blank or noisy skin
    weights = [1 / (1.01 - each.correlation.clip(0, 1)) * gain for each, gain in ((coarse, 1), (fine, _FINE_WEIGHT))]
    total, summed = (
        cv2.GaussianBlur(each, None, _SMOOTH_PX)
        for each in (sum(weights), weights[0] * coarse.disparity_px + weights[1] * fine.disparity_px)
    )
    disparity_px = (summed / total).clip(0.1)
    depth_mm = coarse.cameras.first.focal_px * rig.baseline_mm / disparity_px
    # The rim ends where the head turns steeply away, since the two cameras see different parts of it there.
    steepness = np.hypot(*np.gradient(depth_mm)) * coarse.cameras.first.focal_px / depth_mm
    gentle = cv2.erode((steepness < _MAX_STEEPNESS).view(np.uint8), np.ones((3, 3))) > 0
    sound = (gentle & relief.FACE_MASK | _MIDDLE) & (coarse.correlation >= _MIN_CORRELATION)
    regions = cv2.connectedComponents(sound.view(np.uint8), connectivity=4)[1]
    valid = sound & (regions == np.bincount(regions.ravel(), sound.ravel()).argmax())
    if valid.sum() < relief.FACE_MASK.sum() / 4:
        return None
    rows, columns = np.nonzero(valid)
    camera, upright_px = coarse.cameras.first, np.column_stack([columns, rows]) - (relief.MAP_PX - 1) / 2
    view_px = upright_px @ relief.view_from_upright(coarse.cameras.down, (0, 0))[:, :2].T - (camera.centre_x_px, 0)
    rays = np.column_stack([view_px, np.full(len(rows), camera.focal_px)])
    points_mm = (rays * (rig.baseline_mm / disparity_px[valid])[:, None]) @ camera.R_virtual_camera
    places_px = rig.first.pixels_from_points(points_mm).astype(np.float32)[None]
    colours = cv2.remap(frame.first, places_px, None, cv2.INTER_LINEAR)[0, :, ::-1] / 255

    numbers = np.where(valid, valid.cumsum().reshape(valid.shape) - 1, -1)
    a, b, c, d = (each.ravel() for each in (numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, :-1], numbers[1:, 1:]))
    triangles = np.vstack([np.column_stack([a, c, b]), np.column_stack([b, c, d])])
    return FaceCloud(points_mm, colours, triangles[(triangles >= 0).all(axis=1)])
