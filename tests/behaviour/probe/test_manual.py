"""docs/probing.md runs as it is written, and names every rule of its family."""

import os
import re
import shlex
import shutil

from support import BIN, ROOT

PAGE = (ROOT / "docs" / "probing.md").read_text(encoding="utf-8")


def test_the_guide_shows_what_its_commands_print(cli, tmp_path):
    shutil.copy(ROOT / "examples" / "orders.py", tmp_path)
    guide = PAGE.partition("## Which tools are called")[0]
    blocks = re.findall(r"^```(console|yaml)\n(.*?)^```", guide, re.DOTALL | re.MULTILINE)

    assert [language for language, _ in blocks] == ["console", "yaml", "console"]
    for language, text in blocks:
        if language == "yaml":
            (tmp_path / "seatrial.yaml").write_text(text)
            continue
        line, _, shown = text.partition("\n")
        outcome = cli(*shlex.split(line)[2:], env={"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"})
        assert outcome.code == 0, outcome
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), outcome.out, re.DOTALL), outcome


def test_the_guide_names_every_rule(cli):
    rules = {rule["id"] for rule in cli("rules", "--format", "json").json if rule["id"].startswith("response.")}

    assert set(re.findall(r"`(response\.[\w-]+)`", PAGE)) == rules
