from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import typer

from stereoface.cli.common import HomeOption, JsonOption, chosen_home, progress_bars, show


def models(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Download the face models if they are missing, and prepare them for this processor."""
    from stereoface.inference import Network
    from stereoface.recognition.checkpoints import MTCNN, models_folder
    from stereoface.recognition.models import graph_path
    from stereoface.settings import Settings

    facenet = Settings.load(chosen_home(context, home).settings_path).facenet
    _fetch(models_folder(), facenet)
    for name in (*MTCNN, facenet):
        path = graph_path(name)
        Network(path, is_optimised=True)
        precision = "int8" if b"QuantizeLinear" in path.read_bytes() else "float"
        fields = {"model": name, "precision": precision, "folder": str(models_folder()), "graph": str(path)}
        show(as_json, fields, f"{name}: ready, in {precision}, at {path}")


def fetch_if_ours(facenet: str) -> None:
    """A folder that the user chose is filled only when they ask, with `stereoface models`."""
    from stereoface.recognition.checkpoints import chosen_folder, models_folder

    if not chosen_folder():
        _fetch(models_folder(), facenet)


def _fetch(folder: Path, facenet: str) -> None:
    from stereoface.recognition.checkpoints import download_models, missing_checkpoints

    if missing_checkpoints(folder, facenet):
        with progress_bars() as progress:
            download_models(folder, facenet, _DownloadBar(progress))


@dataclass
class _DownloadBar:
    """The part of tqdm that pooch uses."""

    progress: Callable[[str, int, int], None]
    total: int = 0
    done: int = 0

    def update(self, size_bytes: int) -> None:
        before, self.done = self.done, min(self.done + size_bytes, self.total)
        if self.done >> 20 != before >> 20:
            self.progress("Downloading the face models (MB)", self.done >> 20, self.total >> 20)

    def reset(self) -> None:
        self.done = self.total  # pooch resets the bar only to fill it

    def close(self) -> None:
        self.done = 0
