"""Finding, reading and writing image files."""

import glob
import re
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from stereoface.capture.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS
from stereoface.errors import SourceError
from stereoface.files import typed_path, write_private

IMAGE_SUFFIXES = {".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


@dataclass(frozen=True)
class Encoded:
    """An image file that is held in memory."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


def read_image(path: Path | Encoded) -> np.ndarray:
    """(H, W, 3) uint8 BGR, turned as its EXIF says, whether the file is grey, 16-bit or has alpha."""
    size_bytes = len(path.content) if isinstance(path, Encoded) else path.stat().st_size
    too_large = SourceError(
        f"{path} is over the limit of {MAX_IMAGE_BYTES >> 20} MB or {MAX_IMAGE_PIXELS // 10**6} megapixels. "
        "Scale it down."
    )
    if size_bytes > MAX_IMAGE_BYTES:
        raise too_large
    content = path.content if isinstance(path, Encoded) else path.read_bytes()
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if size_bytes else None
    except cv2.error as error:  # OpenCV raises only for a header that claims too many pixels
        raise too_large from error
    if image is None:
        raise SourceError(f"{path} is damaged or is not an image. Replace it, or leave it out.")
    if image.shape[0] * image.shape[1] > MAX_IMAGE_PIXELS:
        raise too_large
    return image


def write_image(path: Path, image: np.ndarray, jpeg_quality: int = 95) -> None:
    """Readable by the owner only, since it may show a face."""
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if path.suffix == ".jpg" else []
    write_private(path, cv2.imencode(path.suffix, image, options)[1].tobytes())


def find_images(source: str) -> list[Path]:
    """The images that a file name, folder or glob stands for, in natural order."""
    path = typed_path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        if images := images_in(path):
            return images
        raise SourceError(f"{source} holds no images. Give a folder of JPEG, PNG, BMP, TIFF or WebP files.")
    if images := _images_among([Path(name) for name in glob.glob(str(path))]):  # noqa: PTH207
        return images
    raise SourceError(f"There is no file, folder or image that matches {source}. Check the path.")


def images_in(folder: Path) -> list[Path]:
    return _images_among(list(folder.iterdir()))


def _images_among(paths: list[Path]) -> list[Path]:
    # Hidden files include the "._name.jpg" metadata that macOS leaves beside real images.
    images = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."]
    return sorted((path for path in images if path.is_file()), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame9 before frame10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
