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
    for _ in range(200):
        time.sleep(0.05)
except (SystemExit, KeyboardInterrupt):
    print("unwound")
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_comes_while_a_generator_is_finalised_is_not_lost(number):
    run = subprocess.run([sys.executable, "-c", SCRIPT, str(int(number))], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("unwound\n", "")
