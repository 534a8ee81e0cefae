"""seatrial rules"""

from __future__ import annotations

import click

from seatrial._cli import console
from seatrial._cli.output import format_option
from seatrial._core.escapes import indented
from seatrial._report.rules import explain_rule, list_rules, rule_as_json, rule_reference
from seatrial._runs.rules import all_rules, rules_named


@click.command()
@click.argument("id", required=False)
@format_option("markdown")
def rules(id: str | None, format: str) -> None:
    """List every rule, or one family; or explain one rule.

    \b
      seatrial rules
      seatrial rules stdout
      seatrial rules input.narrowed
    """
    chosen = rules_named(id) if id else list(all_rules().values())
    is_one = id is not None and id.partition(":")[0] == chosen[0].id
    if format == "json":
        console.write(indented(rule_as_json(chosen[0]) if is_one else list(map(rule_as_json, chosen))), exact=True)
    elif format == "markdown":
        console.write(rule_reference(chosen), exact=True)
    else:
        page = console.page_for()
        console.write((explain_rule(chosen[0], page) if is_one else list_rules(chosen, page)) + "\n")
