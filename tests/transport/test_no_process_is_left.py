import signal
import subprocess
import sys

import pytest

from support import SEATRIAL, clean_env, is_running, wait_for

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="a daemon that has left the tree is found on Linux only"
)

# A server that ignores SIGTERM, with a child in its own session and a daemon whose parent is gone.
STUBBORN = """
import signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "300"], start_new_session=True)
daemon = subprocess.check_output("sleep 300 >/dev/null 2>&1 & echo $!", shell=True, start_new_session=True)
with open("pids", "a") as pids:
    pids.write(f"{os.getpid()} {child.pid} {int(daemon)}\\n")
"""


def pids_in(folder):
    path = folder / "pids"
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def test_a_lingering_server_and_all_that_it_started_are_ended(cli, scripted, tmp_path):
    assert cli("check", "--", *scripted(before=STUBBORN, after="time.sleep(300)")).code == 0

    assert [is_running(pid) for pid in pids_in(tmp_path)] == [False] * 3


@pytest.mark.parametrize("command", ["check", "vet"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_them_too(scripted, tmp_path, command, stop):
    server = scripted(before=STUBBORN, on={"tools/list": "time.sleep(300)"})
    with subprocess.Popen(
        [SEATRIAL, command, "--", *server], cwd=tmp_path, env=clean_env(), stderr=subprocess.PIPE, text=True
    ) as run:
        wait_for(lambda: "tools/list" in scripted.log.read_text())
        run.send_signal(stop)
        complaint = run.stderr.read()

    assert (run.returncode, complaint.strip()) == (128 + stop, "")
    assert pids_in(tmp_path)
    assert not any(map(is_running, pids_in(tmp_path)))
