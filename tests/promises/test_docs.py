"""The manual's examples run, its links lead somewhere, and its rule reference is current."""

import re
import shutil
import subprocess
import sys

import click
import pytest

from pages import PAGES, blocks
from seatrial._cli.root import seatrial
from seatrial._config.file import SECTIONS, load_config
from seatrial._core.yaml_nodes import yaml_documents
from seatrial._runs.grading import check_rule_names
from support import ROOT, clean_env, tool

pytestmark = pytest.mark.long

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def examples(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)


@pytest.mark.usefixtures("examples")
def test_the_librarys_examples_run(cli, scripted, tmp_path):
    *program, suite = blocks((ROOT / "docs" / "library.md").read_text("utf-8"), "python")
    (tmp_path / "program.py").write_text("\n".join(program))
    (tmp_path / "test_server.py").write_text(suite)
    # The program runs the example server; the suite names none, so a quick one serves.
    refusal = {"content": [{"type": "text", "text": "There is no such note."}], "isError": True}
    cli("init", "--", *scripted(tools=[tool("get_note", id={"type": "integer"})], results={"tools/call": refusal}))
    cli("baseline", "save")

    for command in (["program.py"], ["-m", "pytest", "-p", "no:hypothesispytest"]):
        run = subprocess.run([sys.executable, *command], cwd=tmp_path, env=clean_env(), capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
    assert "3 passed" in run.stdout


@each_page
def test_every_command_and_flag_in_an_example_exists(page):
    unknown = []
    for line in re.findall(r"(?:^|`|\$ )seatrial ([a-z][^`\n#|]*)", page.read_text(), re.MULTILINE):
        name, *words = line.partition(" -- ")[0].split()
        if name not in seatrial.list_commands(None):
            continue  # prose
        command = seatrial.get_command(None, name)
        if isinstance(command, click.Group) and words:
            command = command.commands[words[0]]
        flags = {"--help", *(flag for option in command.params for flag in option.opts + option.secondary_opts)}
        unknown += [(line, word) for word in words if re.fullmatch(r"--[\w-]+", word) and word not in flags]

    assert unknown == []


def test_the_reference_has_every_command_and_flag():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    shared, *sections = re.split(r"(?m)^## (?=[a-z])", text)
    own = {section.split()[0]: section for section in sections}
    missing = []
    for name in seatrial.list_commands(None):
        top, named = seatrial.get_command(None, name), set(re.findall(r"--?[a-z-]+|-H", shared + own[name]))
        missing += [sub for sub in getattr(top, "commands", ()) if f"`{name} {sub}" not in own[name]]
        for command in getattr(top, "commands", {name: top}).values():
            options = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
            missing += [(name, flag) for one in options for flag in one.opts + one.secondary_opts if flag not in named]

    assert missing == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))

    assert {path.name for path in (ROOT / "docs").glob("*.md")} - linked == set()


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`((?:_\w+|tests)/[\w/.]*)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))

    assert len(paths) > 20
    assert [
        path for path in paths if not (ROOT / "src" / "seatrial" / path).exists() and not (ROOT / path).exists()
    ] == []


def test_every_settings_example_is_valid(tmp_path):
    examples = [block for page in PAGES for block in blocks(page.read_text("utf-8"), "yaml")]
    settings = [
        text
        for text in examples
        if set(yaml_documents(text, "example")[0].value) & {*SECTIONS} - {"scenarios", "server"}
    ]

    assert len(settings) >= 3
    for text in settings:
        if "jobs:" not in text and "script:" not in text:
            (tmp_path / "seatrial.yaml").write_text(text)
            check_rule_names(load_config(tmp_path / "seatrial.yaml"))


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        if not target.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
        ):
            broken.append(f"{path}#{anchor}")

    assert broken == []


def test_the_rule_reference_is_current(cli):
    assert (ROOT / "docs" / "rules.md").read_text() == cli("rules", "--format", "markdown").out


def test_every_declared_rule_is_listed_once_and_explained(cli):
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    declared = re.findall(r'\bRule\(\s*"([\w.-]+)"', source)
    listed = {rule["id"]: rule for rule in cli("rules", "--format", "json").json}

    assert sorted(declared) == sorted(set(declared) & listed.keys())
    assert all(rule["why"] and rule["fix"] for rule in listed.values())
    assert listed["stdout.bom"]["fix"] in cli("rules", "stdout.bom").out
