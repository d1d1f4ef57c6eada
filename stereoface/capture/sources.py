"""What the user typed, as a sequence of StereoFrame."""

import logging
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from stereoface.capture.devices import Size, is_live, is_stream, printable
from stereoface.capture.frame import Origin, StereoFrame, frame_from_images
from stereoface.capture.images import IMAGE_SUFFIXES, find_images, read_image
from stereoface.capture.live import live_images
from stereoface.capture.pairing import pair_files, split_sides
from stereoface.errors import SourceError
from stereoface.files import typed_path
from stereoface.helper import Helper

Source = str | int | os.PathLike[str]
Frames = Generator[StereoFrame, None, None]

_log = logging.getLogger(__name__)
_USUAL_FPS = 30.0


def read_frames(*sources: Source, sizes_px: Sequence[Size] | None = None) -> Frames:
    """Frames from two sources, or from one that holds both sides. Closing the generator frees the cameras.

    A source is a camera's index or device path, a stream URL, a video, an image, a folder or a glob.
    `sizes_px` is the (width, height) of each view to ask cameras for.
    """
    names = [str(source.absolute() if isinstance(source, Path) else source) for source in sources]
    if len(names) not in (1, 2) or not all(names):
        raise SourceError(f"Expected one or two sources, got {list(map(printable, names))}. Quote a glob.")
    if odd := next((name for name in names if "://" in name and not is_stream(name)), None):
        raise SourceError(f"Expected a URL that starts with http, rtsp, rtmp, udp or tcp, got {printable(odd)!r}.")
    origins = {origin_of(name) for name in names}
    if len(origins) > 1:
        for name in names:
            if origin_of(name) is Origin.STILL:
                find_images(name)  # a mistyped path is the likelier cause
        raise SourceError(
            f"{' and '.join(map(printable, names))} are different kinds of source. "
            "Give two cameras, two videos or two sets of images."
        )
    if origins == {Origin.STILL}:
        return _still_frames(_image_groups(names))
    return _live_frames(names, sizes_px) if origins == {Origin.LIVE} else _video_frames(names)


def read_one_camera(*sources: Source) -> Frames:
    """For the flash method: a live camera's image given twice, or files without and with the light."""
    live = [name for source in sources if not isinstance(source, Path) and is_live(name := str(source))]
    if not sources or (live and len(sources) > 1):
        raise SourceError("`flash` takes one camera, or two sets of files: without the light, and then with it.")
    return _live_frames(live, None, whole=True) if live else read_frames(*sources)


def origin_of(source: str) -> Origin:
    if is_live(source):
        return Origin.LIVE
    path = typed_path(source)
    return Origin.VIDEO if path.is_file() and path.suffix.lower() not in IMAGE_SUFFIXES else Origin.STILL


def _image_groups(sources: list[str]) -> Sequence[tuple[Path, ...]]:
    paths = [typed_path(source) for source in sources]
    if len(paths) == 2 and all(path.is_file() for path in paths):
        return [tuple(paths)]
    if len(paths) == 2:
        firsts, seconds = map(find_images, sources)
    elif paths[0].is_dir() and (sides := split_sides(paths[0])):
        firsts, seconds = sides
    else:
        return [(path,) for path in find_images(sources[0])]
    pairs, unpaired = pair_files(firsts, seconds)
    if unpaired:
        examples = ", ".join(path.name for path in unpaired[:5])
        _log.warning("Skipping %d with no partner in the other camera: %s", len(unpaired), examples)
    return pairs


def _still_frames(groups: Sequence[tuple[Path, ...]]) -> Frames:
    with Helper(1) as helper:
        for group in groups:
            yield frame_from_images(helper.side_by_side(read_image, group), group[0].name, Origin.STILL)


def _live_frames(sources: list[str], sizes_px: Sequence[Size] | None, *, whole: bool = False) -> Frames:
    modes: list[Size | None] = list(sizes_px) if sizes_px else [None] * len(sources)
    if sizes_px and len(sources) == 1:
        modes = [(2 * sizes_px[0][0], sizes_px[0][1])]
    with closing(live_images(sources, modes)) as moments:
        for index, (images, skew_s, pace) in enumerate(moments):
            yield replace(
                frame_from_images(images * 2 if whole else images, index, Origin.LIVE), skew_s=skew_s, pace=pace
            )


def _video_frames(sources: list[str]) -> Frames:
    with ExitStack() as stack:
        # An absolute path cannot be taken for one of FFmpeg's protocols.
        videos = [cv2.VideoCapture(str(typed_path(name).resolve()), cv2.CAP_FFMPEG) for name in sources]
        for video in videos:
            stack.callback(video.release)
        rates_fps = [fps if (fps := video.get(cv2.CAP_PROP_FPS)) > 0 else _USUAL_FPS for video in videos]
        for index, images in enumerate(_video_images(videos, sources, stack.enter_context(Helper(1)))):
            if max(rates_fps) > 1.01 * min(rates_fps):
                raise SourceError(
                    f"{sources[0]} has {rates_fps[0]:g} frames a second and {sources[1]} has "
                    f"{rates_fps[1]:g}, so they drift apart. Record both at the same rate."
                )
            yield frame_from_images(images, index, Origin.VIDEO, index / rates_fps[0])


def _video_images(videos: list[cv2.VideoCapture], sources: list[str], helper: Helper) -> Iterator[list[np.ndarray]]:
    for index in count():
        images = helper.side_by_side(lambda video: video.read()[1], videos)
        for source, image in zip(sources, images, strict=True):
            if image is None and index == 0:
                raise SourceError(f"{source} is damaged or is not a video or an image. Give another file.")
        if any(image is None for image in images):
            return
        yield images
