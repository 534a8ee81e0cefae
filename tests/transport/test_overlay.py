"""An overlay that several starts share: what changed, what the server sees, planting, and going back to the start."""

import contextlib
import hashlib
import os
import subprocess
import sys

import pytest

from seatrial._transport.launch import Launch
from seatrial._transport.sandbox import sharing_overlay
from seatrial._transport.server import Server

pytestmark = pytest.mark.usefixtures("bubblewrap")


@contextlib.contextmanager
def shell(cwd, *args, **settings):
    """A function that runs a script in a new start, and the overlay that the starts share."""
    with sharing_overlay(Server(command="sh", args=["-es", *map(str, args)], cwd=cwd, **settings)) as (server, overlay):

        def run(script):
            launch = Launch(server)
            process = launch.tree.process
            with contextlib.closing(launch), process.stdout, process.stderr:
                with process.stdin:
                    process.stdin.write(script.encode())
                output, complaint = process.stdout.read(), process.stderr.read()
                launch.tree.exited.wait()
            assert process.returncode == 0, complaint
            return output.decode()

        yield run, overlay


@pytest.fixture
def project(tmp_path):
    (tmp_path / "data" / "deep").mkdir(parents=True)
    for name in ("a", "data/b", "data/deep/c"):
        (tmp_path / name).write_text("real")
    return tmp_path


def changed(overlay):
    return {os.path.relpath(path, overlay.cwd): change.kind for path, change in overlay.changes().items()}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cat a; touch a data/deep/c; chmod 600 data/b", {}),
        ("printf real > a; echo x > new; rm new", {}),
        ("printf fake > a", {"a": "modified"}),
        ("mkdir -p x/y; echo > x/y/z", {"x": "created", "x/y": "created", "x/y/z": "created"}),
        ("mv a data/a", {"a": "deleted", "data/a": "created"}),
        ("rm -r data/deep", {"data/deep": "deleted", "data/deep/c": "deleted"}),
        ("rm -r data; mkdir data; printf real > data/b", {"data/deep": "deleted", "data/deep/c": "deleted"}),
        ("rm -r data/deep; ln -s .. data/deep", {"data/deep": "modified", "data/deep/c": "deleted"}),
        ("rm a; mkdir a; mkfifo a/pipe", {"a": "modified", "a/pipe": "created"}),
    ],
)
def test_changes_are_those_of_content(project, script, expected):
    with shell(project) as (run, overlay):
        run(script)

        assert changed(overlay) == expected


def test_state_lasts_from_start_to_start_until_a_reset(project):
    with shell(project) as (run, overlay):
        run("printf one > a; rm data/b")
        first = overlay.changes()
        assert run("cat a; ls data; printf two > a") == "onedeep\n"
        assert first[str(project / "a")] == ("modified", "file", hashlib.sha256(b"one").hexdigest())
        assert overlay.changes() != first

        overlay.reset()

        assert (overlay.changes(), run("cat a data/b")) == ({}, "realreal")


def test_it_reads_as_the_server_does(project):
    with shell(project) as (run, overlay):
        run('printf new > data/deep/c; rm data/b; ln -s "$PWD/data/deep" link; ln -s loop loop')

        assert [overlay.read(path) for path in ("a", "link/c", "link/../deep/c")] == [b"real", b"new", b"new"]
        assert [overlay.exists(path) for path in ("data/b", "link/../b", "loop", "link")] == [False, False, False, True]
        assert overlay.names("data") == ["deep"]
        with pytest.raises(FileNotFoundError):
            overlay.read("data/b")


def test_what_is_planted_is_part_of_the_start(project):
    with shell(project, "data") as (run, overlay):
        overlay.plant_file("data-x/marker", b"marker")
        overlay.plant_folder("data/empty")
        overlay.plant_symlink("data/link", "../data-x")
        assert (run("cat data/link/marker; ls data/empty"), overlay.changes()) == ("marker", {})

        run("echo >> data-x/marker; rmdir data/empty")
        assert changed(overlay) == {"data-x/marker": "modified", "data/empty": "deleted"}
        overlay.reset()

        assert (run("cat data/link/marker"), overlay.changes()) == ("marker", {})
        assert overlay.named == [str(project / "data")]
        with pytest.raises(FileExistsError):
            overlay.plant_file("a", b"")
    assert sorted(os.listdir(project)) == ["a", "data"]


@pytest.mark.parametrize("named", ["/usr/share", "/usr"])
def test_a_sibling_can_be_planted_where_the_disk_is_read_only(project, named):
    with shell(project, named) as (run, overlay):
        overlay.plant_file(f"{named}-seatrial/marker", b"marker")

        assert run(f"cat {named}-seatrial/marker; echo > {named}/../seatrial-made") == "marker"
        assert list(overlay.changes()) == [os.path.normpath(f"{named}/../seatrial-made")]
    assert not any(map(os.path.exists, (f"{named}-seatrial", f"{named}/../seatrial-made")))


def test_nothing_is_planted_in_a_writable_folder_even_through_a_link(project):
    with shell(project, writable=[project / "data"]) as (run, overlay):
        run("ln -s data link; echo > data/new")

        with pytest.raises(PermissionError):
            overlay.plant_file("link/marker", b"")
        assert (changed(overlay), overlay.read("link/new")) == ({"link": "created"}, b"\n")


def test_one_start_runs_at_a_time_and_closing_leaves_nothing(project):
    with sharing_overlay(Server(command="cat", cwd=project)) as (server, overlay):
        with contextlib.closing(Launch(server)), pytest.raises(RuntimeError, match="still runs"):
            overlay.reset()
        store = os.path.dirname(overlay._layers.upper)
        assert os.path.isdir(store)

    assert not os.path.exists(store)


def test_a_folder_with_a_mount_in_it_is_copy_on_write_too(project):
    (project / "large").write_bytes(bytes(2_000_000))
    inside = f"""
import sys; sys.path[:0] = {sys.path!r}
from transport.test_overlay import changed, shell
with shell({str(project)!r}) as (run, overlay):
    run("rm a; echo > new; echo > data/b; echo > data/deep/new; test -s large; ! echo > large")
    print(changed(overlay), run("ls").split())
"""
    mounted = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--tmpfs", project / "data" / "deep"]

    seen = subprocess.run([*mounted, sys.executable, "-c", inside], capture_output=True, text=True)

    expected = {"a": "deleted", "data/b": "modified", "data/deep/new": "created", "new": "created"}
    assert seen.stdout.strip() == f"{expected} {['data', 'large', 'new']}", seen.stderr
    assert (sorted(os.listdir(project)), (project / "data" / "b").read_text()) == (["a", "data", "large"], "real")
