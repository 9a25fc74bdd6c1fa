"""What the book's chapters need and the estimators do not. Install with the `chapters` extra."""

from varest.companion import style, verdicts
from varest.companion.reporting import glue, number, rounding_error, table
from varest.companion.seeds import rng

__all__ = ["glue", "number", "rng", "rounding_error", "style", "table", "verdicts"]
