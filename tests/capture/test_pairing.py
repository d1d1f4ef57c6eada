from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereoface.capture.pairing import pair_files, split_sides
from stereoface.errors import SourceError


def paired(firsts, seconds):
    pairs, unpaired = pair_files([Path("a", name) for name in firsts], [Path("b", name) for name in seconds])
    return [(first.name, second.name) for first, second in pairs], [path.name for path in unpaired]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("left{}.jpg", "right{}.jpg"),
        ("imageL{}.png", "IMAGER{}.PNG"),
        ("Calibratie 1_L_{}.jpg", "Calibratie 1_M_{}.jpg"),
        ("cam0_{}.png", "cam1_{:04}.png"),
        ("cam01_{}.png", "cam02_{}.png"),
        ("{}_0.png", "{}_1.png"),
        ("17000000{:02}.512.png", "17000000{:02}.5193.png"),
        ("2026-05-01 12-00-{:02}_512.png", "2026-05-01 12-00-{:02}_519.png"),
        ("{}_north.png", "{}_south.jpeg"),
        ("café {}.png", "cafe\u0301 {}.png"),
    ],
)
@given(st.sets(st.integers(0, 15)), st.sets(st.integers(0, 15)))
def test_a_missing_partner_never_shifts_other_pairs(first, second, first_numbers, second_numbers):
    first_numbers, second_numbers = sorted(first_numbers | {20, 21}), sorted(second_numbers | {20, 21})
    pairs, unpaired = paired(map(first.format, first_numbers), map(second.format, second_numbers))
    assert pairs == [(first.format(n), second.format(n)) for n in first_numbers if n in second_numbers]
    assert len(unpaired) == len(set(first_numbers) ^ set(second_numbers))


def test_cameras_that_stamp_their_own_numbers_pair_by_the_nearest():
    pairs, unpaired = paired(["s_Left_1.jpg", "s_Left_365.jpg", "s_Left_729.jpg"], ["s_Mid_1.jpg", "s_Mid_727.jpg"])
    assert pairs == [("s_Left_1.jpg", "s_Mid_1.jpg"), ("s_Left_729.jpg", "s_Mid_727.jpg")]
    assert unpaired == ["s_Left_365.jpg"]


def test_names_without_numbers_pair_by_their_words():
    assert paired(["flat.png", "bent.png"], ["bent.png", "torn.png"])[0] == [("bent.png", "bent.png")]


@pytest.mark.parametrize(
    ("firsts", "seconds", "named"),
    [
        (["10.png", "20.png"], ["15.png", "25.png"], r"10\.png.*15\.png"),
        (["1.png", "01.jpg"], ["1.png"], r"1\.png.*01\.jpg"),
        (["1.png", "2.png"], ["50.png", "51.png"], r"1\.png.*50\.png"),
    ],
)
def test_what_is_ambiguous_names_the_files(firsts, seconds, named):
    with pytest.raises(SourceError, match=named):
        paired(firsts, seconds)


def sides_of(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    sides = split_sides(folder)
    return sides and [str(path.relative_to(folder)) for side in sides for path in side]


@pytest.mark.parametrize(
    "names",
    [
        ["Left/1.png", "RIGHT/1.png"],
        ["stereoLeft/imageL0.png", "stereoRight/imageR0.png"],
        ["cam0/1.png", "cam1/1.png"],
        ["left01.JPG", "right01.jpg"],
        ["1_L.png", "1_r.png"],
    ],
)
def test_one_folder_may_hold_both_sides(tmp_path, names):
    (tmp_path / "._left01.jpg").touch()
    assert sides_of(tmp_path, names) == names


def test_words_that_merely_contain_a_side_mark_nothing(tmp_path):
    assert sides_of(tmp_path, ["bright1.png", "cleft1.png"]) is None


def test_an_image_of_neither_side_is_named(tmp_path):
    with pytest.raises(SourceError, match=r"notes\.png"):
        sides_of(tmp_path, ["left1.png", "right1.png", "notes.png"])
