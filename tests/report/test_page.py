import json
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from report.samples import NEW, OLD, drift, failed_run, fleet, page_tree, shown, text_of, timed, with_latency
from seatrial import Report
from seatrial._report.figures import Axis
from support import tool, unavailable

ATTACK = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>" + "x" * 300


def records(*lines, connection=1):
    return [{"ms": 1.5, "connection": connection, "channel": "stdout", "data": line} for line in lines]


def test_the_page_of_a_real_check_works_in_a_browser(cli, scripted, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        unavailable("Chromium is not on the PATH")
    reader = {**tool("read"), "annotations": {"readOnlyHint": True}}
    answers = {"tools/call": {"content": [{"type": "text", "text": ATTACK}]}}
    cli("baseline", "save", "--", *scripted(tools=[*OLD, reader]))
    command = scripted(tools=[*NEW, reader, tool(ATTACK, ATTACK)], results=answers, version=ATTACK)
    cli("check", "--probe", "--report", "html:report.html", "--", *command)
    address, requests, complaints = (tmp_path / "report.html").as_uri(), [], []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)

        assert page.locator("pre.witness").all_inner_texts() == ['{"limit": 51}']
        assert page.locator(".diff :is(del, ins)").all_inner_texts() == ["oldest", "newest"]
        assert page.locator(".latency circle").first.is_visible()
        page.evaluate("document.querySelector('.connection').open = true")
        page.locator("details.entry summary", has_text="tools/list").click()
        assert '"method":"tools/list"' in page.locator("details.entry[open] pre").inner_text()
        backgrounds = set()
        for scheme, width in (("light", 1200), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert backgrounds == {"rgb(246, 247, 249)", "rgb(15, 18, 23)"}
        assert (page.title(), requests, complaints) == ("scripted: fail · seatrial", [address], [])

        # Even markup that did get in could run nothing.
        page.evaluate("document.body.appendChild(document.createElement('script')).text = 'document.title = 1'")
        assert page.title() == "scripted: fail · seatrial"


def test_clients_are_listed_worst_first(cli, tmp_path):
    (tmp_path / "tools.json").write_text('{"tools": [{"name": "a b", "inputSchema": {"type": "object"}}]}')

    outcome = cli("vet", "--snapshot", "tools.json", "--format", "html", "--json", "report.json")

    rows = page_tree(outcome.out).findall(".//section[@id='clients']//tr")
    table = json.loads((tmp_path / "report.json").read_text())["clients"]
    table.sort(key=lambda row: ["fails", "loses tools", "altered", "loads"].index(row["outcome"]))
    assert [(text_of(row[0]), text_of(row[1])) for row in rows] == [(row["outcome"], row["name"]) for row in table]
    assert table[0]["outcome"] != "loads"


@pytest.mark.parametrize(
    "report",
    [Report(), failed_run(), replace(drift(), notes=("A note.",)), fleet({"a": drift(), "b": failed_run()}), fleet({})],
)
def test_every_link_leads_to_one_place_on_the_page(report):
    tree = page_tree(shown("html", report, transcripts=lambda: {"": records("a"), "a": records("a")}))

    ids = [f"#{element.get('id')}" for element in tree.iterfind(".//*[@id]")]
    assert [link.get("href") for link in tree.iterfind(".//*[@href]") if ids.count(link.get("href")) != 1] == []
    assert len(set(ids)) == len(ids)


def test_a_long_transcript_keeps_the_start_and_end_of_each_connection():
    flood = records(*(f"line {number} " + "x" * 5000 for number in range(2000)))
    others = records('{"id":1,"error":{"code":-32601,"message":"No"}}\n', "bad \udcff byte\n", connection=2)

    page = shown("html", Report(), transcripts=lambda: {"": flood + others})

    first, second = page_tree(page).iterfind(".//details[@class='connection']")
    gists = [text_of(gist) for gist in first.iterfind(".//span[@class='gist']")]
    assert len(page) < 700_000
    assert (gists[0].split()[1], gists[-1].split()[1]) == ("0", "1999")
    assert text_of(first.find("p[@class='gap']")) == f"{2000 - len(gists):,} entries left out"
    assert text_of(first.find(".//i")) == "and 1,007 more characters"
    assert [text_of(gist) for gist in second.iterfind(".//span[@class='gist']")] == [
        "#1 error -32601 No",
        "bad \\xff byte",
    ]


def test_latency_is_plotted_on_a_logarithmic_axis():
    row = timed("a", [1, 10, 100], [1, 1, 999])
    axis = Axis([row])

    assert axis.ticks == [(7, "1 ms"), (35.67, "10 ms"), (64.33, "100 ms"), (93, "1 s")]
    assert axis.strips(row)[1] == ("now", [7, 35.67, 64.33], 35.67, 64.33)


@pytest.mark.parametrize("samples", [[0], [5], [0, 30_000], list(range(1, 1000))])
def test_any_timings_fit_the_plot(samples):
    tree = page_tree(shown("html", with_latency(timed("a", samples))))

    dots = [float(dot.get("cx").removesuffix("%")) for dot in tree.iterfind(".//{*}circle")]
    assert len(dots) == min(len(samples), 60)
    assert 0 < min(dots) <= max(dots) < 100
