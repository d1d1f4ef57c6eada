import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.calibration.camera import Camera
from stereoface.recognition.face import Face, similarity_from_points
from stereoface.simulation.rigs import draw_rig, rig_from_centre
from stereoface.simulation.scene import Light, Scene
from stereoface.simulation.sensor import Sensor
from stereoface.simulation.shot import Motion, Shot
from stereoface.simulation.surface import sheet
from stereoface.stereo import relief
from stereoface.stereo.depth import measure_depth
from stereoface.stereo.matching import match_views, normalise_contrast
from stereoface.stereo.rectify import cameras_facing

LANDMARKS_MM = np.array([[-31, 35, 0], [31, 35, 0], [0, 0, 0], [-25, -35, 0], [25, -35, 0]], float)


def bump_mm(x, y):
    return 15 * np.exp(-((x - 12) ** 2 + (y - 20) ** 2) / 16**2)


def texture(shape, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape, np.float32), None, 2)
    return noise / noise.std()


@given(st.integers(0, 10**6))
def test_a_point_has_one_row_and_a_positive_disparity_on_any_rig(seed):
    rng = np.random.default_rng(seed)
    rig, place_mm = draw_rig(rng), rng.uniform((-80, -60, 400), (80, 60, 900))
    cameras = cameras_facing(rig, rig.first.pixels_from_points(LANDMARKS_MM * (1, -1, 1) + place_mm))
    first = cameras.first.R_virtual_camera @ place_mm
    second = cameras.second.R_virtual_camera @ (rig.R_second_first @ place_mm + rig.translation_mm)
    assert first - second == pytest.approx([rig.baseline_mm, 0, 0], abs=1e-6)
    assert first[:2] / first[2] * cameras.first.focal_px == pytest.approx([-cameras.first.centre_x_px, 0], abs=0.5)


@given(st.floats(-3, 3), st.floats(0.2, 5), st.floats(-50, 50))
def test_a_similarity_is_recovered(angle_rad, scale, shift):
    cos, sin = scale * np.cos(angle_rad), scale * np.sin(angle_rad)
    truth, points = np.array([[cos, -sin, shift], [sin, cos, 3]]), LANDMARKS_MM[:, :2]
    assert similarity_from_points(points, points @ truth[:, :2].T + truth[:, 2]) == pytest.approx(truth, abs=1e-6)


@given(st.floats(-9, 9), st.floats(-1, 1))
def test_matching_is_good_to_a_tenth_of_a_pixel_despite_gain_and_vertical_offset(disparity_px, offset_px):
    first = 120 + 20 * texture((104, 136))
    shift = np.array([[1, 0, -disparity_px], [0, 1, offset_px]])
    second = 0.6 * cv2.warpAffine(first, shift, (136, 104), flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    face = np.pad(np.ones((56, 72), bool), ((24, 24), (32, 32)))
    match = match_views(normalise_contrast(first), normalise_contrast(second), face)
    assert np.abs(match.disparity_px[face] - disparity_px).mean() < 0.1
    assert match.vertical_offset_px == pytest.approx(offset_px, abs=0.1)


@pytest.mark.usefixtures("simple_assets")
@pytest.mark.parametrize(
    ("centre_mm", "rotation_rad", "second_zoom"),
    [
        ((70, 0, 0), (0, 0, 0), 1),
        ((-70, 0, 0), (0, 0, 0), 1),
        ((0, 70, 0), (0, 0, 0), 1),
        ((120, 3, 8), (0.01, 0.25, 0.03), 1),
        ((70, 0, 0), (0, 0, np.pi), 1),
        ((70, 0, 0), (0, 0, 0), 2.5),
    ],
    ids=["plain", "swapped", "stacked", "toed in", "upside down", "unlike"],
)
def test_a_known_bump_comes_back_upright_and_to_scale(centre_mm, rotation_rad, second_zoom):
    first, second = (
        Camera(size_px=(int(400 * z), int(400 * z)), focal_px=(600 * z,) * 2, centre_px=(200 * z,) * 2)
        for z in (1, second_zoom)
    )
    rig = rig_from_centre(first, second, np.array(centre_mm, float), np.array(rotation_rad, float))
    card = sheet(cv2.merge([0.3 + 0.06 * texture((300, 300))] * 3), (260, 260), 3)
    x, y, _ = card.vertices_mm.T
    card.vertices_mm[:, 2] = bump_mm(x, y)
    scene = Scene([card], Light(np.array([0, 0, 1.0]), 0), np.zeros((2, 2, 3), np.float32))
    motion = Motion(np.array([10, 5, 500, 0.1, 0.15, 0.2]))
    shot = Shot(rig, [(scene, scene)], motion, (Sensor(),) * 2, zooms=(1, 1 / second_zoom))
    pose = shot.pose(0, 0)
    face = Face(np.zeros(4), first.pixels_from_points(LANDMARKS_MM @ pose[:, :3].T + pose[:, 3]), 1.0)

    depth = measure_depth(rig, next(shot.clip(1, np.random.default_rng(0))), face)

    assert (depth.distance_mm, depth.size_mm) == (pytest.approx(500, rel=0.01), pytest.approx(70, rel=0.02))
    _, brightest, _, place_px = cv2.minMaxLoc(depth.evidence, relief.CORE_MASK.view(np.uint8))
    assert place_px == pytest.approx((47.5 + 12 * 44 / 70, 47.5 - 20 * 44 / 70), abs=3)
    down_mm, across_mm = (np.indices((96, 96)) - 47.5) * 70 / 44
    truth_mm = bump_mm(across_mm, -down_mm)
    height_mm = (truth_mm - relief.robust_plane(truth_mm, relief.CORE_MASK)).max()
    low, high = relief.map_from_relief(height_mm * np.array([0.75, 1.1]) / 70, True)  # windows round off a peak
    assert low <= brightest <= high


def test_views_that_show_nothing_agree_on_nothing(sample_rig):
    black, landmarks_px = np.zeros((480, 640, 3), np.uint8), LANDMARKS_MM[:, :2] * (1, -1) + (20, 240)
    depth = measure_depth(sample_rig, sf.StereoFrame(black, black), Face(np.zeros(4), landmarks_px, 1.0))
    assert (depth.matched, depth.agreement, depth.evidence.max()) == (0, 0, 0)
    assert depth.visible < 0.9
