"""A sound MCP server on the standard library alone, until a fault is named. Usage: faulty_server [SWITCH...]"""

import life
from switches import on, setting

life.begin()
if on("http"):
    import web

    web.serve(int(setting("http")))
else:
    import pipes

    pipes.serve()
    life.end()
