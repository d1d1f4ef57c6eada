import json
import os
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import stereoface as sf
from stereoface.cli import run
from stereoface.recognition.checkpoints import missing_checkpoints
from stereoface.recognition.models import load_detector, load_embedder
from tests.servers import Camera, Mosquitto, Postgres, Service
from tests.support import ROOT, SAMPLE, unavailable, write_simple_assets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ["STEREOFACE_MODELS"] = str(ROOT / "build" / "test-models")
os.environ["XDG_CACHE_HOME"] = str(ROOT / "build" / "test-cache")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="200 kills, every size of full disk, and more fuzzing")


@pytest.fixture
def effort(request):
    return lambda quick, full: full if request.config.getoption("--thorough") else quick


def pytest_sessionstart():
    if missing_checkpoints(Path(os.environ["STEREOFACE_MODELS"])):
        pytest.exit("The test models are missing. Run `make test-models`.")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, so that no test can touch the developer's own."""
    monkeypatch.setenv("STEREOFACE_HOME", str(tmp_path / "home"))
    return sf.Home.at()


@pytest.fixture(scope="session")
def detector():
    return load_detector()


@pytest.fixture(scope="session")
def embedder():
    return load_embedder()


@pytest.fixture(scope="session")
def sample_rig():
    return sf.calibrate(sf.read_frames(SAMPLE / "board"), sf.Board()).rig


@pytest.fixture(scope="session")
def _enrolled_once(tmp_path_factory, sample_rig):
    folder = tmp_path_factory.mktemp("enrolled")
    sample_rig.save(sf.Home(folder).rig_path)
    sf.Authenticator(folder).enroll("Ada", sf.read_frames(SAMPLE / "enrol"))
    return folder


@pytest.fixture
def enrolled(home, _enrolled_once):
    """A home with the sample's rig, and its member enrolled as Ada."""
    shutil.copytree(_enrolled_once, home.folder)
    return home


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the photographed data in ../shared is not part of the project")
    return folder


@pytest.fixture(scope="session")
def open3d():
    try:
        import open3d
    except (ImportError, OSError) as error:
        unavailable(f"Open3D needs libusb-1.0-0, libgl1, libegl1 and libgomp1 ({error})")
    return open3d


@pytest.fixture(scope="session")
def simple_assets(open3d, tmp_path_factory):
    return write_simple_assets(tmp_path_factory.mktemp("assets"))


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def mosquitto(tmp_path):
    with closing(Mosquitto(tmp_path)) as broker:
        yield broker


@pytest.fixture
def camera():
    with closing(Camera()) as camera:
        yield camera


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Service(*arguments, **options)))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capfd):
    def call(*arguments):
        capfd.readouterr()
        status = run([str(each) for each in arguments])
        return Result(status, *capfd.readouterr())

    return call
