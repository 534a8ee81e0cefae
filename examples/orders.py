"""A small order book on the official Python SDK. get_order has a bug, which docs/probing.md finds."""

from datetime import date
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("orders", version="1.0.0", log_level="CRITICAL")
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
OrderId = Annotated[str, Field(description="The order's id.")]

SHIPPED = {"ORD-1041": date(2025, 3, 3), "ORD-1042": date(2025, 3, 4), "ORD-1043": None}


@server.tool(annotations=READS)
def list_orders() -> list[str]:
    """List the ids of all orders, oldest first."""
    return list(SHIPPED)


@server.tool(annotations=READS)
def get_order(order_id: OrderId) -> str:
    """Say when one order was shipped."""
    if order_id not in SHIPPED:
        raise ToolError(f"There is no order {order_id}.")
    return f"Shipped on {SHIPPED[order_id].isoformat()}."


@server.tool(annotations=READS)
def get_invoice(invoice_id: Annotated[str, Field(description="The number on the invoice.")]) -> str:
    """Give the amount of one invoice."""
    if invoice_id != "2025-117":
        raise ToolError(f"There is no invoice {invoice_id}.")
    return "42.50 EUR"


@server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
def cancel_order(order_id: OrderId) -> bool:
    """Cancel an order for good, and say whether there was one."""
    return SHIPPED.pop(order_id, False) is not False


if __name__ == "__main__":
    server.run()
