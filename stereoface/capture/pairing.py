"""Deciding which file of one camera goes with which file of the other."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from stereoface.capture.images import images_in
from stereoface.errors import SourceError

Pair = tuple[Path, Path]
_Token = str | int
_Numbered = dict[int, Path]

_SIDE_WORD = re.compile(r"(?:image|img|frame|stereo|cam|camera|view)?(left|right|l|r)")
_CAMERA_WORD = re.compile(r"cam(?:era)?\d")
_TOKEN = re.compile(r"cam(?:era)?\d(?!\d)|\d+|[^\W\d_]+")


def pair_files(firsts: list[Path], seconds: list[Path]) -> tuple[list[Pair], list[Path]]:
    """The pairs, in the order of `firsts`, and the files that have no partner.

    Partners share their name but for what marks the side. Where each camera stamped its own last
    number, partners are within a quarter of the step between frames.
    """
    first_series, second_series = _series(firsts, seconds), _series(seconds, firsts)
    partners: dict[Path, Path] = {}
    for name in first_series.keys() & second_series.keys():
        partners |= _nearest_numbers(first_series[name], second_series[name])
    if not partners:
        raise SourceError(
            f"No file of one camera has a partner in the other (such as {firsts[0].name} and "
            f"{seconds[0].name}). Give partners the same name or number."
        )
    paired = {*partners, *partners.values()}
    pairs = [(path, partners[path]) for path in firsts if path in partners]
    return pairs, [path for path in firsts + seconds if path not in paired]


def split_sides(folder: Path) -> tuple[list[Path], list[Path]] | None:
    """The two cameras' images in one folder, by subfolder or by name. None if nothing marks a side."""
    subfolders = [path for path in folder.iterdir() if path.is_dir() and _side(path.name)]
    images = images_in(folder)
    sides: dict[str, list[Path]] = defaultdict(list)
    if len({_side(path.name) for path in subfolders}) >= 2:
        for subfolder in subfolders:
            sides[_side(subfolder.name)] += images_in(subfolder)
    else:
        for image in images:
            sides[_side(image.stem)].append(image)
        if len(sides.keys() - {""}) < 2:
            return None
    if len(sides) > 2:
        examples = ", ".join(paths[0].name for paths in sides.values() if paths)
        raise SourceError(
            f"Cannot tell which of two cameras each image in {folder} is from ({examples}). "
            "Give one folder or glob for each camera."
        )
    if not all(sides.values()):
        raise SourceError(f"One camera's folder in {folder} holds no images. Put its images there.")
    first, second = sorted(sides)
    return sides[first], sides[second]


def _tokens(name: str) -> list[_Token]:
    spaced = re.sub(r"(?<=[a-z])(?=(Left|Right|L|R)(?![a-z]))", " ", unicodedata.normalize("NFC", name))
    return [int(token) if token.isdecimal() else token for token in _TOKEN.findall(spaced.casefold())]


def _side(name: str) -> str:
    """ "l", "r" or "cam0" and the like, which sort first camera first; "" if the name has no such mark."""
    words = [token for token in _tokens(name) if isinstance(token, str)]
    marks = {match[1][0] for word in words if (match := _SIDE_WORD.fullmatch(word))}
    marks = marks or {word for word in words if _CAMERA_WORD.fullmatch(word)}
    return marks.pop() if len(marks) == 1 else ""


def _series(paths: list[Path], others: list[Path]) -> dict[tuple[_Token, ...], _Numbered]:
    """Files grouped by their name less its last number and the words that only say which side it is."""
    names = [_tokens(path.stem) for path in paths]
    everywhere = set.intersection(*map(set, names))
    elsewhere = {token for path in others for token in _tokens(path.stem)}
    series: dict[tuple[_Token, ...], _Numbered] = defaultdict(dict)
    for path, name in zip(paths, names, strict=True):
        numbers = [token for token in name if isinstance(token, int)]
        words = [
            token
            for token in name
            if isinstance(token, str)
            and not _SIDE_WORD.fullmatch(token)
            and token not in ("image", "img", "frame")
            and (token in elsewhere or token not in everywhere)
        ]
        twin = series[(*words, *numbers[:-1])].setdefault(numbers[-1] if numbers else -1, path)
        if twin != path:
            raise SourceError(f"{twin} and {path} could be the same frame. Rename or remove one of them.")
    return series


def _nearest_numbers(firsts: _Numbered, seconds: _Numbered) -> dict[Path, Path]:
    ordered = sorted(seconds)
    step = min((b - a for side in (sorted(firsts), ordered) for a, b in pairwise(side)), default=0)
    partners = {}
    for number, path in firsts.items():
        place = bisect_left(ordered, number)
        gap, nearest = min((abs(each - number), each) for each in ordered[max(place - 1, 0) : place + 1])
        if 4 * gap <= step:
            partners[path] = seconds[nearest]
        elif 2 * gap <= step:
            raise SourceError(
                f"Cannot tell whether {path} goes with {seconds[nearest]}: they are {gap} apart and frames "
                f"are {step} apart. Give partners the same number, or remove one of the two."
            )
    return partners
