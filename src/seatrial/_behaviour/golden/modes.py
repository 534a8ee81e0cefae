"""What a golden compares: every character, only keys and types, or every value."""

from typing import Literal

Mode = Literal["exact", "structural", "semantic"]
