"""Where facenet-pytorch's checkpoints live, and how they get there."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from stereoface.errors import ModelError
from stereoface.files import typed_path

_REPOSITORY = "https://github.com/timesler/facenet-pytorch"
_MTCNN_URL = f"{_REPOSITORY}/raw/787da06156087cd6b616fe6608213722bddc30cd/data"
_FACENET_URL = f"{_REPOSITORY}/releases/download/v2.2.9"


@dataclass(frozen=True)
class Checkpoint:
    url: str
    sha256: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


MTCNN = {
    "pnet": Checkpoint(f"{_MTCNN_URL}/pnet.pt", "a2a71925e0b9996a42f63e47efc1ca19043e69558b5c523b978d611dfae49c8f"),
    "rnet": Checkpoint(f"{_MTCNN_URL}/rnet.pt", "bbb937de72efc9ef83b186c49f5f558467a1d7e3453a8ece0d71a886633f6a86"),
    "onet": Checkpoint(f"{_MTCNN_URL}/onet.pt", "165bfbe42940416ccfb977545cf0e976d5bf321f67083ae2aaaa5c764280118d"),
}
FACENETS = {
    "casia-webface": Checkpoint(
        f"{_FACENET_URL}/20180408-102900-casia-webface.pt",
        "7a67afdbbc995fce5e10128675e318799a70698c2f433ba75dd7eb9a2f096e7d",
    ),
    "vggface2": Checkpoint(
        f"{_FACENET_URL}/20180402-114759-vggface2.pt",
        "281cebca8662831adb987a874bdcb36e73f5b1c6dc5ee5878f305e985625d99b",
    ),
}
DEFAULT_FACENET = "casia-webface"


def chosen_folder() -> Path | None:
    """The folder that the user named, whose files are theirs to trust."""
    name = os.environ.get("STEREOFACE_MODELS")
    return typed_path(name) if name else None


def models_folder() -> Path:
    return chosen_folder() or platformdirs.user_cache_path("stereoface") / "checkpoints"


def missing_checkpoints(folder: Path, facenet: str = DEFAULT_FACENET) -> list[Checkpoint]:
    return [each for each in (*MTCNN.values(), FACENETS[facenet]) if not (folder / each.file_name).is_file()]


def how_to_supply(checkpoints: list[Checkpoint], folder: Path) -> str:
    urls = "".join(f"\n  {each.url}" for each in checkpoints)
    return f"Put these files in {folder}, or set STEREOFACE_MODELS to a folder that holds them:{urls}"


def download_models(folder: Path | None = None, facenet: str = DEFAULT_FACENET, progress: Any = False) -> None:
    """Fetch whichever checkpoints `folder` lacks, and check their hashes.

    `progress` is a bar with tqdm's `total`, `update`, `reset` and `close`, as pooch expects.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = folder or models_folder()
    for each in missing_checkpoints(folder, facenet):
        try:
            pooch.retrieve(each.url, f"sha256:{each.sha256}", each.file_name, folder, progressbar=progress)
        except (OSError, ValueError) as error:
            cause = "its hash is wrong" if isinstance(error, ValueError) else type(error).__name__
            advice = how_to_supply(missing_checkpoints(folder, facenet), folder)
            raise ModelError(f"Could not download {each.file_name} ({cause}). {advice}") from error
