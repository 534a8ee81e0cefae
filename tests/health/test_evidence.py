"""Evidence shows the place that a pointer names."""

import json

import pytest

from seatrial._health.evidence import quote_at

FILLER = 'a "quoted": {text}, [more] ' * 20
MESSAGE = {
    "result": {
        "id": FILLER,
        "items": [{"text": FILLER}, [FILLER, "inner"], {"text": 7}],
        "pad": FILLER,
        "é/": "accent",
    },
    "padding": FILLER,
    "id": "last",
}


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize(
    ("pointer", "expected"),
    [
        ("", '{"result"'),
        ("/id", '"id": "last"}'),
        ("/result/items/2/text", '"text": 7'),
        ("/result/items/2/missing", '{"text": 7}'),
        ("/result/items/1/1", '"inner"'),
        ("/result/é~1", '"accent"'),
    ],
)
def test_the_quote_holds_the_place(pointer, expected, ensure_ascii):
    assert expected in quote_at(json.dumps(MESSAGE, ensure_ascii=ensure_ascii).encode(), pointer)


@pytest.mark.parametrize("raw", [b"", b"]]}", b'"a": 1', b'{"\\x": 1}', b'{"\xff": ['])
def test_what_is_not_json_is_quoted_from_its_start(raw):
    assert quote_at(raw, "/id") == quote_at(raw, "")
