import cv2
import numpy as np
import pypdfium2
import pytest

from stereoface.calibration.board import Board, Markers
from stereoface.calibration.corners import find_corners, seen
from stereoface.calibration.identify import charuco_in, checkerboard_in

PX_PER_MM = 5


def printed(path):
    with pypdfium2.PdfDocument(path) as document:
        return document[0].render(scale=PX_PER_MM * 25.4 / 72).to_numpy()[..., :3].copy()


@pytest.mark.parametrize(("paper", "width_mm"), [("A4", 297), ("letter", 279.4)])
@pytest.mark.parametrize("charuco", [False, True])
def test_a_page_is_true_to_scale_and_is_recognised(cli, tmp_path, paper, width_mm, charuco):
    assert cli("board", tmp_path / "page.pdf", "--paper", paper, *["--charuco"] * charuco).status == 0
    page = printed(tmp_path / "page.pdf")
    assert page.shape[1] / PX_PER_MM == pytest.approx(width_mm, abs=0.3)
    board = (charuco_in if charuco else checkerboard_in)(page, 25)
    assert (str(board), bool(board.markers)) == ("9x6", charuco)
    assert np.ptp(find_corners(page, board), axis=0) / PX_PER_MM == pytest.approx((200, 125), abs=0.3)
    ruler_line = page[-8 * PX_PER_MM - 1 : -8 * PX_PER_MM + 1, : 117 * PX_PER_MM].min(axis=(0, 2))
    assert (ruler_line < 200).sum() / PX_PER_MM == pytest.approx(100, abs=0.6)


def test_no_file_is_overwritten(cli, tmp_path):
    (tmp_path / "thesis.pdf").write_text("mine")
    assert (cli("board", tmp_path / "thesis.pdf").status, (tmp_path / "thesis.pdf").read_text()) == (2, "mine")


def test_a_board_that_does_not_fit_says_what_would(cli, tmp_path):
    result = cli("board", tmp_path / "page.pdf", "--square-mm", 40)
    assert (result.status, "--square-mm 25" in result.err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    "board",
    [Board(7, 5, 30, Markers("DICT_5X5_1000", 0.7, True)), Board(6, 8, 30, Markers("DICT_APRILTAG_36h11", 0.6))],
)
def test_other_peoples_charuco_boards_are_worked_out_and_may_be_partly_hidden(board):
    image = cv2.cvtColor(board.as_charuco().generateImage((900, 900), marginSize=60), cv2.COLOR_GRAY2BGR)
    found = charuco_in(image, 30)
    assert (str(found), found.markers.dictionary) == (str(board), board.markers.dictionary)
    assert found.markers.share == pytest.approx(board.markers.share, abs=0.03)
    image[:, 560:] = 128
    assert 0.3 < seen(find_corners(image, found)).mean() < 0.9
