"""A board as a PDF page that prints true to scale."""

import io
from typing import Literal

import cv2
import numpy as np
from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from stereoface.calibration.board import Board
from stereoface.errors import StereofaceError

Paper = Literal["a4", "letter"]
RULER_MM = 100
_MARGIN_MM, _FOOT_MM = 10, 20  # printers cannot reach the edge, and the board needs white round it


def pdf_from_board(board: Board, paper: Paper) -> bytes:
    page_mm = np.array(pagesizes.landscape(getattr(pagesizes, paper.upper()))) / mm
    squares = np.array([board.columns, board.rows]) + 1
    page_mm = page_mm if squares[0] >= squares[1] else page_mm[::-1]
    room_mm = page_mm - (2 * _MARGIN_MM, _MARGIN_MM + _FOOT_MM)
    if (largest_mm := (room_mm / squares).min()) < board.square_mm:
        raise StereofaceError(
            f"A {board} board of {board.square_mm:g} mm squares does not fit on {paper.capitalize()}. "
            f"Use fewer squares, or --square-mm {int(largest_mm)}."
        )
    content = io.BytesIO()
    canvas = Canvas(content, pagesize=tuple(page_mm * mm))
    canvas.setTitle(f"stereoface: {board.describe()}")
    canvas.setViewerPreference("PrintScaling", "None")
    canvas.scale(mm, mm)
    _draw_ruler(canvas, board)
    left_mm, top_mm = (_MARGIN_MM, _FOOT_MM) + (room_mm + squares * board.square_mm * (-1, 1)) / 2
    canvas.transform(board.square_mm, 0, 0, -board.square_mm, left_mm, top_mm)  # now in squares, with y down
    black = canvas.beginPath()  # one path, so that no seam shows between neighbouring cells
    for rectangle in _black_rectangles(board):
        black.rect(*rectangle)
    canvas.drawPath(black, stroke=0, fill=1)
    canvas.save()
    return content.getvalue()


def _black_rectangles(board: Board) -> list[tuple[float, ...]]:
    rectangles: list[tuple[float, ...]] = [
        (x, y, 1, 1) for y, x in np.ndindex(board.rows + 1, board.columns + 1) if (x + y) % 2 == 0
    ]
    if board.markers:
        charuco = board.as_charuco()
        dictionary = charuco.getDictionary()
        cells = dictionary.markerSize + 2
        cell = board.markers.share / cells
        for number, corners_mm in enumerate(charuco.getObjPoints()):
            left, top = corners_mm[0, :2] / board.square_mm
            bits = cv2.aruco.generateImageMarker(dictionary, number, cells)
            rectangles += [(left + x * cell, top + y * cell, cell, cell) for y, x in np.argwhere(bits == 0)]
    return rectangles


def _draw_ruler(canvas: Canvas, board: Board) -> None:
    left_mm, base_mm = _MARGIN_MM + 4, 8
    canvas.setLineWidth(0.15)
    canvas.line(left_mm, base_mm, left_mm + RULER_MM, base_mm)
    for tick in range(RULER_MM + 1):
        canvas.line(left_mm + tick, base_mm, left_mm + tick, base_mm + (1, 2, 3)[(tick % 5 == 0) + (tick % 10 == 0)])
    canvas.setFont("Helvetica", 2.6)
    notes = (
        f"Print at actual size: this ruler must measure {RULER_MM} mm.",
        f"--board {board} --square-mm {board.square_mm:g}",
    )
    for line, note in enumerate(notes):
        canvas.drawString(left_mm + RULER_MM + 5, base_mm + 2.4 - 3.2 * line, note)
