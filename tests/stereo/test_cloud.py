import numpy as np
import pytest

from stereoface.capture.images import read_image
from tests.support import SAMPLE


def test_inspect_saves_a_metric_face_and_the_scene(cli, enrolled, open3d, tmp_path):
    sources = (SAMPLE / "member" / side / "00.jpg" for side in ("left", "right"))
    (line,) = cli("inspect", *sources, "--save", tmp_path / "é", "--json").lines
    stem = tmp_path / "é/depth/000000-00"
    cloud, mesh = open3d.io.read_point_cloud(f"{stem}-points.ply"), open3d.io.read_triangle_mesh(f"{stem}-mesh.ply")
    points_mm = np.asarray(cloud.points)
    assert np.median(np.linalg.norm(points_mm, axis=1)) == pytest.approx(line["distance_mm"], abs=8)
    assert 90 < np.ptp(points_mm[:, 0]) < np.ptp(points_mm[:, 1]) < 190
    red, _, blue = np.mean(cloud.colors, axis=0)
    assert red > blue
    assert len(mesh.triangles) > len(points_mm)
    assert np.mean(mesh.vertex_normals, axis=0)[2] < -0.5
    assert read_image(tmp_path / "é/depth/000000-00-scene.png").shape == (480, 3 * 640, 3)
    assert {path.stat().st_mode & 0o77 for path in stem.parent.iterdir()} == {0}
