"""What a golden holds still: every character, only keys and types, or every value."""

from typing import Literal

Mode = Literal["exact", "structural", "semantic"]
