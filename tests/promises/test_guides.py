"""The README, the tutorial and the guides run as they are written, and print what they show."""

import re
import shutil

import pytest

import real_servers
from pages import blocks, follow, page
from support import ROOT

pytestmark = pytest.mark.long

RELEASE, OVER_HTTP = "## Take a server through a release", "### The same over HTTP"


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("name", ["../README.md", "tutorial.md", "behaviour.md"])
def test_a_page_runs_as_written(examples, name):
    follow(page(name), examples)


def test_the_tutorials_ci_job_runs_only_commands_that_the_page_has_run():
    text = page("tutorial.md")
    commands = re.findall(r"run: (seatrial .*)", blocks(text, "yaml")[-1])

    assert len(commands) == 3
    assert [command for command in commands if f"$ {command}" not in text] == []


def test_the_guide_to_shipping_finds_and_accepts_changes(examples):
    follow(page("workflows.md", end=RELEASE), examples)


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_release_cycle_runs_on_the_typescript_sdk(examples, transport):
    text, folder = page("workflows.md", RELEASE, OVER_HTTP), examples / "tasks"
    if transport == "http":
        gate = page("workflows.md", OVER_HTTP)
        (folder / "seatrial.yaml").write_text(blocks(gate, "yaml")[0])
        (folder / "stdio.js").unlink()
        text = re.sub(r"\$ seatrial init .*\n", "", text) + gate

    follow(text, folder, NODE_PATH=str(real_servers.node_modules()))


def test_the_guide_to_pinning_goes_from_a_pin_to_an_upgrade(examples):
    follow(page("pinning.md"), examples / "pinning")


def test_the_page_on_traffic_goes_from_a_hosts_config_to_the_broken_calls(examples):
    text = page("traffic.md")
    (examples / ".mcp.json").write_text(blocks(text, "json")[0])

    follow(text, examples)


@pytest.mark.parametrize("name", ["tutorial.md", "workflows.md", "behaviour.md", "pinning.md"])
def test_no_guide_has_a_command_in_a_block_that_is_not_run(name):
    assert not re.search(r"(?m)^seatrial ", "".join(blocks(page(name), "sh")))
