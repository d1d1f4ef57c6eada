import sys

import gpiozero
import pytest
from gpiozero.pins.mock import MockFactory

import stereoface as sf
from stereoface.capture.lights import open_lights
from stereoface.settings import Settings


@pytest.fixture
def pins(monkeypatch):
    with MockFactory() as factory:
        monkeypatch.setattr(gpiozero.Device, "pin_factory", factory)
        yield factory
        factory.reset()


def lights_from(home, text):
    home.folder.mkdir(exist_ok=True)
    home.settings_path.write_text(text, encoding="utf-8")
    return open_lights(Settings.load(home.settings_path).lights, latency_s=0.1)


def test_pins_start_off_and_follow_their_switch(home, pins):
    lights = lights_from(home, "[lights]\nleft.pin = 17\nright = { pin = 27, active_high = false }")
    assert (pins.pin(17).state, pins.pin(27).state) == (False, True)
    for switch in lights.switches.values():
        switch(True)
    assert (pins.pin(17).state, pins.pin(27).state) == (True, False)


def test_a_commands_words_reach_it_as_they_are(home, tmp_path):
    script = "import sys; open(sys.argv[1], 'a', encoding='utf-8').write(repr(sys.argv[2:]))"
    command = f"""['{sys.executable}', '-c', "{script}", '{tmp_path / "log"}', 'é $HOME; *']"""
    lights_from(home, f"lights.front.command = {command}").switches["front"](True)
    assert (tmp_path / "log").read_text(encoding="utf-8") == "['é $HOME; *', 'off']['é $HOME; *', 'on']"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lights.left.pin = 99", "Cannot use pin 99"),
        ("lights.left.pin = 17\nlights.right.pin = 17", "Cannot use pin 17 for the right"),
        ("lights.left.command = ['false', 'hunter2']", "exit status 1"),
        ("lights.left.command = ['sh', '-c', 'sleep 0.45']", "faster command"),
        ("lights.left.command = ['no-such-program']", "no-such-program"),
        ("lights.left.command = 'lamp left'", "lights.left.command"),
        ("lights.left = { pin = 17, command = ['true'] }", "either `pin` or `command`"),
        ("[lights.left]", "either `pin` or `command`"),
        ("lights.lefft.pin = 17", "'left'"),
    ],
)
def test_a_light_that_cannot_work_is_named_at_once(home, pins, text, cause):
    with pytest.raises(sf.StereofaceError, match=cause) as error:
        lights_from(home, text)
    assert "hunter2" not in str(error.value)
