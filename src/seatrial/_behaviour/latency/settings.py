"""The `latency` section of seatrial.yaml."""

from typing import NamedTuple

from seatrial._core.errors import UsageError

FEWEST_SAMPLES = 8  # with fewer, not even their whole range holds the median with 99% confidence
FEWEST_WHEN_SLOW = 3  # taken whatever the budget, since they can show a gross slowdown


class LatencySettings(NamedTuple):
    enabled: bool = True
    threshold_percent: float = 10.0
    floor_ms: float = 3.0
    warmup: int = 2  # calls, after those that probing made
    max_samples: int = 60
    budget_seconds: float = 10.0  # for one measurement of one tool
    repeat: tuple[str, ...] = ()  # tools that write, and may be timed all the same

    def validate(self) -> None:
        for name in ("threshold_percent", "floor_ms", "warmup"):
            if getattr(self, name) < 0:
                raise UsageError(f"{name} cannot be negative", hint=f"The default is {self._field_defaults[name]:g}.")
        if self.budget_seconds <= 0:
            raise UsageError("budget_seconds must be above 0", hint="To time nothing, write `enabled: false`.")
        if not FEWEST_SAMPLES <= self.max_samples <= 1_000:
            raise UsageError(f"max_samples must be from {FEWEST_SAMPLES} to 1000", hint="The default is 60.")

    def margin(self, p50: float) -> float:
        """The slowdown that is tolerated, in milliseconds."""
        return max(self.floor_ms, p50 * self.threshold_percent / 100)
