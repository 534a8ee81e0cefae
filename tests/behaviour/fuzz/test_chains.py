"""Faults that take a particular chain to show, on a stockroom whose things are named by a word of its own."""

import pytest

from behaviour.fuzz import problems
from behaviour.probe import TEXT, Scripted, takes, tool

pytestmark = pytest.mark.long

COUNT = {"type": "integer", "minimum": 0}
BLANK = {"name": "", "note": "", "supplier": None, "stock": {"main": 0}, "archived": False}
ITEMS = {
    "BOLT-6": BLANK | {"sku": "BOLT-6", "name": "Bolt", "supplier": "Acme"},
    "GLUE-1": BLANK | {"sku": "GLUE-1", "name": "Glue", "supplier": "Brill"},
}
ITEM, DONE = "ITEMS[arguments['sku']]", "text('Done.')"
KNOWN = "error('No such item.') if arguments['sku'] not in ITEMS else "
SAVE = f"ITEMS.update({{arguments['sku']: BLANK | arguments}}) or text({ITEM})"
IS_TAKEN = "error('That is taken.') if arguments['{}'] in ITEMS else "
RENAME = (
    "ITEMS.update({{arguments['new_sku']: ITEMS.{}(arguments['sku']) | {{'sku': arguments['new_sku']}}}}) or " + DONE
)
COUNT_UP = "ITEMS[sku].update(stock={'main': ITEMS[sku]['stock']['main'] + 1})"
UNKNOWN = "error('No such item.') if not set() < {*arguments['skus']} <= {*ITEMS} else " + DONE
LISTED = "text({{'items': [one for one in ITEMS.values() if {} or not one['archived']]}})"

# By tool: its parameters, its hints, and its answer when healthy.
TOOLS = {
    "get_item": (takes("sku", sku=TEXT), {"readOnlyHint": True}, f"{KNOWN}text({ITEM})"),
    "list_items": (
        takes(include_archived={"type": "boolean"}),
        {"readOnlyHint": True},
        LISTED.format("arguments.get('include_archived')"),
    ),
    "create_item": (
        takes("sku", "name", sku=TEXT, name=TEXT, note=TEXT),
        {"destructiveHint": False},
        IS_TAKEN.format("sku") + SAVE,
    ),
    "update_item": (
        takes("sku", sku=TEXT, note=TEXT, supplier=TEXT),
        None,
        f"{KNOWN}{ITEM}.update(arguments) or {DONE}",
    ),
    "set_stock": (
        takes("sku", "quantity", sku=TEXT, quantity=COUNT),
        None,
        f"{KNOWN}{ITEM}.update(stock={{'main': arguments['quantity']}}) or {DONE}",
    ),
    "rename_item": (
        takes("sku", "new_sku", sku=TEXT, new_sku=TEXT),
        None,
        KNOWN + IS_TAKEN.format("new_sku") + RENAME.format("pop"),
    ),
    "receive_goods": (
        takes("skus", skus={"type": "array", "items": TEXT, "minItems": 1}),
        None,
        f"[{COUNT_UP} for sku in arguments['skus'] if {{*arguments['skus']}} <= {{*ITEMS}}] * 0 or ({UNKNOWN})",
    ),
    "delete_item": (takes("sku", sku=TEXT), None, f"{KNOWN}{ITEM}.update(archived=True) or text('It is archived.')"),
}
# By the rule and tool of the finding: the tool with the bug, and its answer. The bugs of a group share a run.
GROUPS = {
    "fields": {
        ("state.text-changed", "create_item"): (
            "create_item",
            IS_TAKEN.format("sku") + "arguments.update(note=arguments.get('note', '')[:255]) or " + SAVE,
        ),
        ("state.other-field-lost", "update_item"): (
            "update_item",
            f"{KNOWN}{ITEM}.update({{'note': ''}} | arguments) or {DONE}",
        ),
        ("state.update-lost", "set_stock"): (
            "set_stock",
            f"{KNOWN}arguments['quantity'] and {ITEM}.update(stock={{'main': arguments['quantity']}}) or {DONE}",
        ),
        ("state.deleted-remains", "delete_item"): ("list_items", LISTED.format("True")),
    },
    "names": {
        ("effects.destroys", "create_item"): ("create_item", SAVE),
        ("state.update-lost", "update_item"): (
            "update_item",
            f"{KNOWN}{ITEM}.update(arguments | {{'supplier': {ITEM}['supplier']}}) or {DONE}",
        ),
        ("state.deleted-remains", "rename_item"): (
            "rename_item",
            KNOWN + IS_TAKEN.format("new_sku") + RENAME.format("get"),
        ),
        ("state.failed-call-wrote", "receive_goods"): (
            "receive_goods",
            f"[{COUNT_UP} for sku in arguments['skus'] if sku in ITEMS] * 0 or ({UNKNOWN})",
        ),
    },
}


@pytest.fixture
def found(fuzz, tmp_path):
    def run(**answers):
        tools = (
            tool(name, answers.get(name, answer), schema=schema, annotations=hints)
            for name, (schema, hints, answer) in TOOLS.items()
        )
        command = Scripted(tmp_path).serving(*tools, data={"ITEMS": ITEMS, "BLANK": BLANK})[1:]
        report = fuzz(command, "--disposable", calls=700).json
        assert report["coverage"]["unreached"] == []
        return problems(report["findings"])

    return run


def test_the_healthy_stockroom_is_clean(found):
    assert found() == []


@pytest.mark.parametrize("group", GROUPS)
def test_each_bug_gives_one_finding(found, group):
    assert found(**dict(GROUPS[group].values())) == sorted(GROUPS[group])
