"""How time and memory grow with the gallery, and with the length of a video."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import stereoface as sf
from stereoface.database import new_id, people, templates
from stereoface.recognition.access import Access
from stereoface.recognition.gallery import person_row, template_row
from stereoface.recognition.matcher import Member
from stereoface.recognition.models import load_embedder
from stereoface.recognition.thresholds import Thresholds
from tools.benchmark import python_api
from tools.benchmark.features import ROUNDS, inspect_upload, one_pair
from tools.benchmark.inputs import Inputs
from tools.benchmark.python_api import in_new_process
from tools.benchmark.timing import STEREOFACE, Timing, heading, row, whole_process

_SIZES = 1, 1000, 10_000, 100_000


def galleries(inputs: Inputs) -> None:
    """Everyone but the member is five random vectors. The homes get a threshold that we have not measured."""
    model_id, pair = load_embedder().model_id, one_pair(inputs)
    with tempfile.TemporaryDirectory() as folder:
        homes = {size: _home_with(size, inputs, Path(folder) / str(size), model_id) for size in _SIZES}
        rounds = [
            {
                size: in_new_process(python_api.frames, 2, inputs.folder, "depth", "video", home)
                for size, home in homes.items()
            }
            for _ in range(ROUNDS)
        ]
        title = "Galleries, at 480p on two cores: median / 99th, ms / peak MB"
        heading(title, "People", "Frame: Python", "One match", "Loading", "Cold `authenticate`", "Frame: HTTP")
        for size, home in homes.items():
            row(
                f"{size:,}",
                Timing.joined([each[size] for each in rounds]),
                in_new_process(python_api.matching, 2, home, model_id),
                in_new_process(python_api.gallery_loading, 2, home, model_id),
                whole_process([*STEREOFACE, "authenticate", *pair, "--home", home], 2),
                inspect_upload("depth", inputs, 2, home),
            )


def videos(inputs: Inputs) -> None:
    heading("`authenticate --watch` on 480p videos", "Frames", "Seconds", "Peak MB")
    for frames in (300, 3000):
        command = [*STEREOFACE, "authenticate", *inputs.videos("visit", frames), "--watch", "--home", inputs.home]
        timing = whole_process(command, 2, runs=1)
        row(frames, f"{timing.median_ms / 1000:.1f}", f"{timing.peak_mb:.0f}")


def _home_with(size: int, inputs: Inputs, folder: Path, model_id: str) -> Path:
    home, rng = sf.Home(shutil.copytree(inputs.home, folder)), np.random.default_rng(0)
    home.thresholds_path.write_text(Thresholds(model_id=model_id, cosines={size: 0.77}).model_dump_json())
    gallery = sf.Gallery(home)
    with gallery.changing() as connection:
        vault = gallery.vault(connection)
        for start in range(1, size, 1000):
            members = [Member(new_id(), f"Person {number}") for number in range(start, min(start + 1000, size))]
            vectors = rng.standard_normal((len(members), 5, 512), np.float32) / 512**0.5
            connection.execute(people.insert(), [person_row(each, time.time(), Access()) for each in members])
            pairs = zip(members, vectors, strict=True)
            rows = [template_row(vault, member, model_id, each) for member, own in pairs for each in own]
            connection.execute(templates.insert(), rows)
    return folder
