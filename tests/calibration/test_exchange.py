import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import stereoface as sf
from stereoface.calibration.exchange.convert import files_from_rig, import_rig
from stereoface.calibration.exchange.files import Told
from stereoface.errors import RigError
from stereoface.simulation.rigs import draw_any_rig

MATRIX = [700, 0, 640, 0, 700, 360, 0, 0, 1]
ZED = "[STEREO]\nBaseline=63\nCV_HD=0.02\nRX_HD=0\nRZ_HD=0\n" + "".join(
    f"[{side}_CAM_HD]\nfx=700\nfy=700\ncx=640\ncy=360\nk1=-0.1\n" for side in ("LEFT", "RIGHT")
)


def opencv(**changes):
    matrices = {"cameraMatrix1": MATRIX, "cameraMatrix2": MATRIX, "distCoeffs1": [0] * 5, "distCoeffs2": [0] * 5}
    matrices |= {"R": np.eye(3), "T": [-6.3, 0, 0]} | changes
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, values in matrices.items():
        storage.write(name, np.atleast_2d(np.array(values, float)))
    return storage.releaseAndGetString()


def kalibr(**changes):
    camera = {"camera_model": "pinhole", "intrinsics": [700, 700, 640, 360], "resolution": [1280, 720]}
    camera |= {"distortion_model": "equidistant", "distortion_coeffs": [0.01, 0, 0, 0], "T_cam_imu": np.eye(4).tolist()}
    pose = [[1, 0, 0, -0.063], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    return yaml.safe_dump({"cam0": camera, "cam1": camera | {"T_cn_cnm1": pose, "T_cam_imu": pose} | changes})


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder


def triangulated(rig, pixels):
    rays = (camera.rays_from_pixels(px)[:, :2].T for camera, px in zip((rig.first, rig.second), pixels, strict=True))
    points = cv2.triangulatePoints(np.eye(3, 4), np.column_stack([rig.R_second_first, rig.translation_mm]), *rays)
    return (points[:3] / points[3]).T


@given(st.integers(0, 10**6), st.sampled_from(["opencv", "opencv-xml", "ros"]))
def test_an_export_read_back_triangulates_the_same_points(tmp_path_factory, seed, export):
    rng = np.random.default_rng(seed)
    rig, points_mm = draw_any_rig(rng), rng.uniform((-80, -80, 400), (80, 80, 900), (8, 3))
    seconds_mm = points_mm @ rig.R_second_first.T + rig.translation_mm
    pixels = rig.first.pixels_from_points(points_mm), rig.second.pixels_from_points(seconds_mm)
    back = import_rig([written(tmp_path_factory.mktemp("rig"), files_from_rig(rig, export))], Told())
    if export == "ros" and rig.second_centre_mm[:2].sum() < 0:
        back = back.reversed()
    assert triangulated(back, pixels) == pytest.approx(points_mm, abs=0.01)


@pytest.mark.parametrize("text", [opencv(), kalibr(), ZED])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "  \r\n") + "\r\n"])
def test_each_format_as_editors_save_it(tmp_path, text, saved):
    rig = import_rig([written(tmp_path, {"RIG é.YAML": saved(text)})], Told("cm", (1280, 720)))
    assert rig.second_centre_mm == pytest.approx((63, 0, 0), abs=1.5)


@pytest.mark.parametrize(
    ("text", "told", "cause"),
    [
        (opencv(), Told(), r"--unit.*--size"),
        (opencv(), Told("m", (1280, 720)), "6300 mm apart"),
        (opencv(), Told("cm", (640, 480)), "does not belong"),
        (opencv(distCoeffs1=[0] * 4), Told("cm", (1280, 720)), "--lens"),
        (opencv(R=2 * np.eye(3)), Told("cm", (1280, 720)), "not a rotation"),
        (opencv(K1=MATRIX), Told("cm", (1280, 720)), "expected one camera matrix"),
        (opencv()[:-20], Told("cm", (1280, 720)), "OpenCV"),
        (kalibr(), Told(size_px=(640, 480)), "contradicts"),
        (kalibr(camera_model="omni"), Told(), "omni"),
        (kalibr(T_cam_imu=np.eye(4).tolist()), Told(), "different places"),
        ("cam0: 3", Told(), "'cam1' is missing"),
        ("projection_matrix: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]", Told(), "two files"),
        (ZED, Told(), "--size"),
        (ZED, Told(size_px=(1920, 1080)), "holds: 1280x720"),
        (ZED + "nonsense", Told(size_px=(1280, 720)), "nonsense"),
        ("a: b", Told(), "no calibration"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_what_is_open_or_inconsistent_is_named(tmp_path, text, told, cause):
    with pytest.raises(RigError, match=cause):
        import_rig([written(tmp_path, {"rig.yml": text})], told)


def test_two_calibrations_in_one_folder_are_not_mixed(tmp_path):
    old = opencv(cameraMatrix1=[910, 0, 640, 0, 910, 360, 0, 0, 1])
    with pytest.raises(RigError, match="more than one"):
        import_rig([written(tmp_path, {"new.yml": opencv(), "old.yml": old})], Told("cm", (1280, 720)))


def test_the_commands_lose_nothing(cli, enrolled, tmp_path, sample_rig):
    export = "rig", "export", tmp_path / "out", "--format", "ROS"
    assert [cli(*export).status for _ in range(2)] == [0, 2]
    before = enrolled.rig_path.read_bytes()
    assert cli("rig", "import", tmp_path / "out", "--camera", "0", "--camera", "2").status == 0
    assert enrolled.previous_rig_path.read_bytes() == before
    rig = sf.Rig.load(enrolled.rig_path)
    assert (len(rig.sources), rig.baseline_mm) == (2, pytest.approx(sample_rig.baseline_mm))
