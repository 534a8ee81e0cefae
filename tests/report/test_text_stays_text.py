"""Each hostile text goes into every field of a report. A real parser must then see the same structure as ever."""

import json
import re
from dataclasses import replace

import pytest
from junitparser import JUnitXml
from sarif_pydantic import Sarif

from report.samples import failed_run, finding, fleet, markdown_tokens, page_tree, shown, timed
from seatrial import Check, Report
from seatrial._core.report import RunReport
from seatrial._core.text import is_invisible, visible
from seatrial._report.formats import FORMATS
from support import tool

HOSTILE = {
    "markup": '"><script>alert(1)</script><img src=x onerror=alert(1)></pre></title><!-- &amp; {{ 7 * 7 }}',
    "escapes": "\x1b[2J\x1b]8;;http://127.0.0.1/\x07here\x1b]8;;\x07 \x9b31m \x7f\x08",
    "bidi": "safe\u202egnp.exe\u2066 \u200b\U000e0041",
    "unencodable": "lone \ud800 \udfff nul \x00 \ufffe\uffff",
    "lines": "one\n\n# Heading\r\nVerdict: pass\r- item\u2028two\x85three\n```\n    code",
    "links": "[a](http://127.0.0.1/) ![b](//127.0.0.1/b.png) <http://127.0.0.1> [c]: /d [^1] [e](0)",
    "bare-links": "http://127.0.0.1/x www.a.invalid example.com/x a@b.invalid mailto:a@b.invalid (//a.invalid)",
    "mentions": "@octocat @org/team #123 GH-7 !45 :tada: $x$",
    "emphasis": "**a** _b_ __c__ ~~d~~ `e` ``f \\*g\\ h\\",
    "pipes": "a | b \\| c \\\\| d `e|f` http://127.0.0.1/|g",
    "blocks": "> - 1. ---",
    "indent": "      1) deep",
    "commands": "::error::a\n::stop-commands::b %0A::warning::c ##[error]d ##vso[task.complete]e ##teamcity[f]",
    "xml": "]]> <![CDATA[ </failure> &#0; [[ATTACHMENT|/etc/hostname]]",
    "braces": "{0} {{1}} }{ \\[a\\](1)",
}
hostile = pytest.mark.parametrize("text", HOSTILE.values(), ids=HOSTILE)
PLAIN = "plain"
TRANSCRIPT_TAGS = {"details", "summary", "b", "span", "div", "pre", "br"}
NONCHARACTERS = "\ufffe\uffff"  # only XML forbids them, as its parser checks


def reports_of(text):
    proof = {"fix": text, "witness": {text: text}, "evidence": f"first\n{text}", "path": f"/{text}"}
    fault = {"tool": text, "path": text, "rule": "client.a", "message": text, "confidence": "high"}
    entries = [{"name": text, "reason": text}]
    item = {**tool(text, text, **{text: {"description": text}}), "annotations": {text: True}}
    one = RunReport(
        findings=(
            finding("input.narrowed", "breaking", text, text, **proof),
            finding("stdout.noise", "warning", "", text, advisory=True),
            finding("tool.description", "warning", text, before="Old words.", after=f"Old words. {text}"),
            *(
                finding("tool.added", "info", f"{text}{n}", risk="reach", risk_reasons=[text], _item=item)
                for n in "abc"
            ),
            *(finding("catalog.name", "warning", f"{text}{number}", text, **proof) for number in range(3)),
            *(finding("tool.title", "info", f"{text}{n}", before="", after=f"{text}{n}") for n in range(3)),
        ),
        checks=(
            *(Check(id=id, status="pass", summary=text) for id in ("catalog", "client", "response", "latency")),
            Check(id="wire", status="skipped", summary=text),
        ),
        server={"name": text, "version": text, "protocol": text},
        notes=(text,),
        details={
            "bump": "none",
            "context": {"tokens": 9, "tools": 2, "heaviest": [{"name": text, "tokens": 5}]},
            "documentation": {"score": 1, "grade": "F", "reasons": [text]},
            "clients": [{"name": "Cursor", "outcome": "fails", "demanded": True, "faults": [fault]}],
            "probe": {"not_called": entries},
            "latency": {"against": "timings", "tools": [timed(text, [1, 2], [1, 3])], "not_timed": entries},
        },
    )
    return [one, replace(one, command="vet"), fleet({text: one, "down": failed_run(f"{PLAIN}\n{text}", text)})]


def rendered(format, text, **context):
    data = (text, json.dumps({"id": text, "method": text}))
    records = [{"ms": 1, "connection": 1, "channel": "stdout", "data": _as_recorded(line)} for line in data]
    return [
        shown(format, report, transcripts=lambda: {"": records, text: records}, **context)
        for report in reports_of(text)
    ]


def _as_recorded(text):
    return text.encode("utf-8", "surrogatepass").decode("utf-8", "surrogateescape")


def assert_inert(output, *, annotations=False):
    """For a terminal, and for a CI runner that reads the log."""
    assert [char for char in set(output) if is_invisible(char) and char not in NONCHARACTERS] == ["\n"]
    assert not re.search(r"##\w*\[", output)
    assert annotations or not re.search(r"(?m)^\s*::", output)


@hostile
@pytest.mark.parametrize("format", [name for name in FORMATS if name != "html"])
def test_no_format_holds_an_escape_or_a_command(format, text):
    for output in rendered(format, text):
        assert_inert(output, annotations=format == "github")


@hostile
@pytest.mark.parametrize("width", [None, 40])
def test_terminal_has_only_its_own_colours_and_verdict(text, width):
    for output in rendered("terminal", text, color=True, width=width):
        plain = re.sub(r"\x1b\[[\d;]+m", "", output)
        assert_inert(plain)
        assert len(re.findall("(?m)^Verdict: ", plain)) == 1


@hostile
def test_markdown_keeps_its_structure(text):
    def structure(output):
        tokens = [token for token in markdown_tokens(output) if token.type not in ("text", "code_inline")]
        return [(t.type, t.content if "html" in t.type else t.tag) for t in tokens if t.content != "<br>"]

    for output, plain in zip(rendered("markdown", text), rendered("markdown", PLAIN), strict=True):
        assert structure(output) == structure(plain)
        prose = [token.content for token in markdown_tokens(output) if token.type == "text"]
        assert [words for words in prose if re.search(r"@\w|[#!]\d|GH-\d|:tada:|//", words)] == []


@pytest.mark.parametrize("kind", sorted(HOSTILE.keys() - {"commands"}))
def test_markdown_shows_the_text_as_it_is(kind):
    tokens = markdown_tokens(shown("markdown", Report(notes=(HOSTILE[kind],))))

    assert "".join(token.content for token in tokens).partition("Notes")[2] == visible(HOSTILE[kind])


@pytest.fixture(scope="module")
def plain_pages():
    return [page_tree(output) for output in rendered("html", PLAIN)]


@hostile
def test_page_keeps_its_structure(text, plain_pages):
    def structure(tree):
        for transcript in tree.iterfind(".//details[@class='connection']"):
            assert {element.tag for element in transcript.iter()} <= TRANSCRIPT_TAGS
            transcript.clear()
        return [(element.tag, element.attrib) for element in tree.iter() if element.tag != "br"]

    for output, plain in zip(rendered("html", text), plain_pages, strict=True):
        assert_inert(output)
        tree = page_tree(output)
        assert structure(tree) == structure(plain)
        remarks = ["".join(item.itertext()) for item in tree.iterfind(".//ul[@class='remarks']/li")]
        assert any(remark.endswith(visible(text)) for remark in remarks)


@hostile
def test_junit_keeps_its_cases(text):
    def outcomes(output):
        suites = JUnitXml.fromstring(output.encode())
        return [[[type(result) for result in case.result] for case in suite] for suite in suites]

    outputs = rendered("junit", text)

    assert list(map(outcomes, outputs)) == list(map(outcomes, rendered("junit", PLAIN)))
    (suite,) = JUnitXml.fromstring(outputs[0].encode())
    assert suite.name == visible(text)
    assert not any("[[ATTACHMENT|" in (case.system_out or "") for case in suite)


@hostile
def test_sarif_messages_have_no_link_or_argument(text):
    for output in rendered("sarif", text):
        (run,) = Sarif.model_validate_json(output).runs
        notifications = json.loads(output)["runs"][0]["invocations"][0]["toolExecutionNotifications"]
        for message in [
            *(result.message.text for result in run.results),
            *(n["message"]["text"] for n in notifications),
        ]:
            assert not re.search(r"[{}]", re.sub(r"\{\{|\}\}", "", message))
            assert "](" not in re.sub(r"\\.", "_", message)


@hostile
def test_annotations_are_one_for_each_group(text):
    def commands(output):
        return re.findall(r"(?m)^\s*::(\S+) ([^:]*?)=[^:,]*::", output), len(output.splitlines())

    assert list(map(commands, rendered("github", text))) == list(map(commands, rendered("github", PLAIN)))
    assert not any(re.search("(?m)^::.*%0A *::", output) for output in rendered("github", text))


@hostile
def test_json_loses_nothing(text):
    for report in reports_of(text):
        assert json.loads(shown("json", report)) == report.to_dict()


def test_a_hostile_server_gets_nothing_through_the_real_command(cli, scripted, tmp_path):
    everything = " ".join(HOSTILE.values())
    texts = [*HOSTILE.values()]
    cli("baseline", "save", "--", *scripted(tools=[tool(f"old{n}", "Old.", a={"enum": texts}) for n in range(3)]))
    tools = [tool(f"old{n}", everything, a={"enum": ["b"]}) for n in range(3)] + [tool(text, text) for text in texts]
    noise = f"os.write(1, {everything.encode('utf-8', 'surrogatepass')!r} + b'\\n')"
    command = scripted(tools=tools, version=everything, instructions=everything, before=noise)

    outcome = cli("check", *(f"--report={name}:report.{name}" for name in FORMATS), "--", *command)

    outputs = {name: (tmp_path / f"report.{name}").read_bytes().decode() for name in FORMATS}
    assert outcome.code == 3
    for name, output in outputs.items():
        assert_inert(output, annotations=name == "github")
    assert {token.type for token in markdown_tokens(outputs["markdown"])}.isdisjoint({"link_open", "image", "em_open"})
    assert {element.tag for element in page_tree(outputs["html"]).iter()}.isdisjoint({"script", "img"})
    findings = json.loads(outputs["json"])["findings"]
    assert len(Sarif.model_validate_json(outputs["sarif"]).runs[0].results) == len(findings)
    assert JUnitXml.fromstring(outputs["junit"].encode()).failures == sum("advisory" not in f for f in findings)
