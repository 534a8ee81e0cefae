"""A sound MCP server on the standard library alone, until a fault is named.

Usage: faulty_server [SWITCH...] [http PORT]
"""

import sys

import life
from switches import on

life.begin()
if on("http"):
    import web

    web.serve(int(sys.argv[-1]))
else:
    import pipes

    pipes.serve()
    life.end()
