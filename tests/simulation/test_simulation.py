import numpy as np
import pytest

import stereoface as sf
from stereoface.depthnet.method import DEPTH
from stereoface.simulation import heads
from stereoface.simulation.assets import SPLITS, read_assets
from stereoface.simulation.kinds import KINDS
from stereoface.simulation.staging import stage
from stereoface.stereo.relief import CORE_MASK
from stereoface.training.samples import samples_from_shot


@pytest.fixture(scope="module")
def assets(simple_assets, detector):
    return read_assets(simple_assets, "train", detector)


def first_frame(staged):
    return next(staged.shot.clip(1, staged.rng))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_shows_a_face_that_the_detector_finds(assets, kind):
    assert any(samples_from_shot(DEPTH, kind, stage(assets, kind, number))["found"][0] for number in range(2))


def test_a_shot_depends_on_its_seed_alone(assets):
    one, again, other = (first_frame(stage(assets, "live", 3, seed)).second for seed in (0, 0, 1))
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)


def test_the_depth_path_recovers_what_was_staged(assets):
    live, flat = (
        np.concatenate([samples_from_shot(DEPTH, kind, stage(assets, kind, number)) for number in range(7)])
        for kind in ("live", "flat")
    )
    assert np.median(np.abs(flat["distance_mm"] / flat["true_distance_mm"] - 1)) < 0.03
    live_relief, flat_relief = (np.median(each["evidence"][:, CORE_MASK].std(axis=1)) for each in (live, flat))
    assert live_relief > 2 * flat_relief


def test_a_covered_camera_stays_covered_in_every_take(assets):
    assert samples_from_shot(DEPTH, "covered", stage(assets, "covered", 0), takes=3)["agreement"].max() < 0.7


def test_the_member_enrols_as_the_same_person_on_the_same_rig(assets):
    attack, enrolment = stage(assets, "phone", 1), stage(assets, "phone", 1, enrolling=1)
    assert np.array_equal(attack.member.photo, enrolment.member.photo)
    assert attack.shot.rig.translation_mm == enrolment.shot.rig.translation_mm
    assert attack.distance_mm != enrolment.distance_mm


def test_no_person_or_outside_head_is_in_two_splits(shared_data, detector):
    test, validation = (read_assets(shared_data, split, detector) for split in SPLITS[:0:-1])
    assert not {each.person for each in test.portraits} & {each.person for each in validation.portraits}
    assert (sorted(test.head_sets), sorted(validation.head_sets)) == (["ict", "makehuman"], ["ict"])


def test_a_folder_without_assets_says_what_it_lacks(tmp_path, detector):
    with pytest.raises(sf.StereofaceError, match="heads/ict"):
        read_assets(tmp_path, "train", detector)


def test_ict_facekit_is_read_as_published(tmp_path, monkeypatch):
    """OBJ files in centimetres, with quads, texture indices, and expressions split into left and right."""
    monkeypatch.setattr(heads, "_ICT_IDENTITY_COUNT", 1)
    monkeypatch.setattr(heads, "_ICT_EXPRESSIONS", ("jawOpen", "browDown"))
    folder = tmp_path / "FaceXModel"
    folder.mkdir()
    depths_cm = {"generic_neutral_mesh": 1, "identity000": 1.5, "jawOpen": 2, "browDown_L": 1.1, "browDown_R": 1.2}
    for name, z in depths_cm.items():
        polygons = "vt 0 0\nf 1/1 2/1 3/1 4/1\nf 17040/1 17041/1 17042/1\n"  # the second is a tooth
        (folder / f"{name}.obj").write_text(f"v 0 0 {z}\n" * 26719 + polygons)
    model = heads.read_head_set(tmp_path)
    assert model.triangles[:2].tolist() == [[0, 1, 2], [0, 2, 3]]
    assert len(model.triangles) == 2 + len(heads._ICT_TEETH)
    depths_mm = [model.mean_mm[0, 2], *model.identities_mm[:, 0, 2], *model.expressions_mm[:, 0, 2]]
    assert depths_mm == pytest.approx([10, 5, 10, 3], abs=1e-4)
