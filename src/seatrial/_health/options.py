"""What the user can ask of `vet`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from seatrial._calls.runner import Pace
from seatrial._calls.settings import ProbeSettings
from seatrial._core.json_values import Json


class VetOptions(NamedTuple):
    no_calls: bool = False  # no tools/call is sent, whatever else is asked
    probe: bool = False  # read-only tools also get valid arguments
    call: tuple[str, ...] = ()  # globs of the tools that the user allows
    skip: tuple[str, ...] = ()  # globs of the tools that get no call at all
    clients: tuple[str, ...] = ()  # the clients whose refusals fail the run
    values: Mapping[str, Json] = MappingProxyType({})  # argument values to use
    idle: float = 1.5  # the quiet spell, in seconds
    calls: ProbeSettings = ProbeSettings()  # how tools are called; `call`, `skip` and `values` add to it
    pace: Pace | None = None  # of a run that goes on calling after the trials

    @property
    def probe_settings(self) -> ProbeSettings:
        calls = self.calls
        return calls._replace(
            call=(*self.call, *calls.call), skip=(*self.skip, *calls.skip), values={**calls.values, **self.values}
        )
