"""A cap on the work of one scan. It counts steps, not seconds, so the outcome is the same on every machine."""

STEPS = 50_000_000  # a step is about one plain pass over one character; slower work counts as several passes
_PER_PASS = 30  # what starting a pass costs
_PER_SEARCH = 300  # a look at the bounded stretch of text around one word


class ExhaustedError(Exception):
    """The next pass would take more steps than are left."""


class Budget:
    def __init__(self) -> None:
        self._left = STEPS

    def spend(self, text: str, passes: int = 1) -> None:
        self._take((len(text) + _PER_PASS) * passes)

    def spend_on_searches(self, searches: int) -> None:
        self._take(searches * _PER_SEARCH)

    def _take(self, steps: int) -> None:
        """What cannot be paid for costs nothing, so one huge text leaves the others their turn."""
        if steps > self._left:
            raise ExhaustedError
        self._left -= steps
