"""A console for one command's `--show`: on loopback, with a token of its own, and with nothing to press."""

import os
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stereoface.errors import StereofaceError
from stereoface.files import make_private_folder
from stereoface.home import Home
from stereoface.service.api import watching_app
from stereoface.service.listening import Address, listening
from stereoface.service.monitor import Activity, Monitor
from stereoface.service.tokens import Tokens
from stereoface.settings import Settings

_WAIT_S = 10.0  # for a browser, or the command could be over before it opens
_LINGER_S = 0.7  # for the result to reach it
_VIEWS = {"calibrating": "calibrate", "enrolling": "enrol"}


@contextmanager
def showing(home: Home, activity: Activity, tell: Callable[[str], None]) -> Iterator[Monitor]:
    monitor, tokens, address = Monitor(Settings.load(home.settings_path).door), Tokens.fresh(), Address()
    monitor.begin(activity)
    with listening(watching_app(monitor, tokens, address.names), address) as url:
        link = f"{url}/#view={_VIEWS.get(activity, 'live')}&token={tokens.admin}"
        tell(f"The view is at {link}")
        try:
            with _opening(link, home):
                end_s = time.monotonic() + _WAIT_S
                while not monitor.scenes.listeners and time.monotonic() < end_s:
                    time.sleep(0.05)
                yield monitor
        except StereofaceError as error:
            monitor.conclude(False, str(error))
            raise
        finally:
            monitor.activity = "finished"
            time.sleep(_LINGER_S * bool(monitor.scenes.listeners))
            monitor.close()


@contextmanager
def _opening(link: str, home: Home) -> Iterator[None]:
    """By way of a private file, since other users can read a browser's command line."""
    make_private_folder(home.folder)
    with tempfile.TemporaryDirectory(dir=home.folder, prefix="show-") as folder:
        page = Path(folder).absolute() / "console.html"
        page.write_text(f'<meta http-equiv="refresh" content="0; url={link}">')
        # With no screen, Python would start a text browser in this terminal.
        if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
