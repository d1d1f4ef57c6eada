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
_FILLERS = {"image", "img", "frame"}
_CAMERA_WORD = re.compile(r"cam(?:era)?\d")
_TOKEN = re.compile(r"cam(?:era)?\d(?!\d)|\d+|[^\W\d_]+")
# Seconds since the epoch, or a time of day, with a fraction
_TIMESTAMP = re.compile(r"(?<!\d)(?:(\d{9,10})|(\d\d)[-_:.]?(\d\d)[-_:.]?(\d\d)(?=[-_.]\d{3}(?!\d)))[-_.](\d{1,9})$")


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
    name = _TIMESTAMP.sub(_nanoseconds, name)
    spaced = re.sub(r"(?<=[a-z])(?=(Left|Right|L|R)(?![a-z]))", " ", unicodedata.normalize("NFC", name))
    return [int(token) if token.isdecimal() else token for token in _TOKEN.findall(spaced.casefold())]


def _nanoseconds(stamp: re.Match[str]) -> str:
    epoch_s, hours, minutes, seconds = (int(part or 0) for part in stamp.groups()[:4])
    return f"{epoch_s + 3600 * hours + 60 * minutes + seconds}{stamp[5]:0<9}"


def _side(name: str) -> str:
    """ "l", "r" or "cam0" and the like, which sort first camera first; "" if the name has no such mark."""
    words = [token for token in _tokens(name) if isinstance(token, str)]
    marks = {match[1][0] for word in words if (match := _SIDE_WORD.fullmatch(word))}
    marks = marks or {word for word in words if _CAMERA_WORD.fullmatch(word)}
    return marks.pop() if len(marks) == 1 else ""


def _series(paths: list[Path], others: list[Path]) -> dict[tuple[_Token, ...], _Numbered]:
    """Files grouped by their name less its last number and the parts that only say which side it is."""
    names, other_names = ([_tokens(path.stem) for path in side] for side in (paths, others))
    own_words = set.intersection(*map(set, names)).difference(*other_names)
    own_fixed, other_fixed = _fixed_numbers(names), _fixed_numbers(other_names)
    camera_places = {place for place, number in own_fixed.items() if other_fixed.get(place, number) != number}
    series: dict[tuple[_Token, ...], _Numbered] = defaultdict(dict)
    for path, name in zip(paths, names, strict=True):
        numbers = [number for place, number in enumerate(_numbers(name)) if place not in camera_places]
        words = [
            token
            for token in name
            if isinstance(token, str) and token not in own_words | _FILLERS and not _SIDE_WORD.fullmatch(token)
        ]
        twin = series[(*words, *numbers[:-1])].setdefault(numbers[-1] if numbers else -1, path)
        if twin != path:
            raise SourceError(f"{twin} and {path} could be the same frame. Rename or remove one of them.")
    return series


def _numbers(name: list[_Token]) -> list[int]:
    return [token for token in name if isinstance(token, int)]


def _fixed_numbers(names: list[list[_Token]]) -> dict[int, int]:
    """Small numbers that all of several names have in the same place, as a camera's number would be."""
    columns = zip(*map(_numbers, names), strict=False) if len(names) > 1 else ()
    return {place: column[0] for place, column in enumerate(columns) if len(set(column)) == 1 and column[0] < 10}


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
