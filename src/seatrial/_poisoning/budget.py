"""A cap on the work of one scan. It counts steps, not seconds, so the outcome is the same on every machine."""

STEPS = 50_000_000  # a step is about one plain pass over one character; slower work counts as several passes
_PER_PASS = 30  # what starting a pass costs


class ExhaustedError(Exception):
    """The next pass would take more steps than are left."""


class Budget:
    def __init__(self) -> None:
        self._left = STEPS

    def spend(self, text: str, passes: int = 1) -> None:
        self.spend_on([text], passes)

    def spend_on(self, texts: list[str], passes: int) -> None:
        """Pay for passes over texts. A refusal costs nothing, so a huge text leaves the others their turn."""
        steps = sum(len(text) + _PER_PASS for text in texts) * passes
        if steps > self._left:
            raise ExhaustedError
        self._left -= steps
