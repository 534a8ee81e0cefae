import signal
import subprocess
import sys

from support import clean_env

# The real entry point, with a run that gets its signal inside a finalizer and then waits.
PROGRAM = """
import signal, time
from seatrial._cli import main, root

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def run(arguments):
    Finalized()
    time.sleep(60)
    return 0

root.run = run
main()
"""


def test_a_signal_that_arrives_during_a_finalizer_still_ends_the_run():
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=clean_env(), capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "")
