import signal
import subprocess
import sys

import pytest

SCRIPT = """
import signal, sys, time
from stereoface.cli.signals import unwind_on_signals

def frames():
    try:
        yield
    finally:
        signal.raise_signal(int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
unwind_on_signals()
try:
    next(frames())
    time.sleep(1000)
except (SystemExit, KeyboardInterrupt):
    print("unwound")
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_comes_while_a_generator_is_finalised_is_not_lost(number):
    command = [sys.executable, "-c", SCRIPT, str(int(number))]
    run = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert (run.stdout, run.stderr) == ("unwound\n", "")
