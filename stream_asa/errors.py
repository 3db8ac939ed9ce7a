"""Faults that the user can mend."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Says where the fault is, what was found and what to do. It is shown without a traceback."""


def choices(found: str, allowed: Iterable[str]) -> str:
    """A sentence that lists what is allowed, after the likeliest one."""
    allowed = list(allowed)
    close = difflib.get_close_matches(found.lower(), allowed, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return f"{hint}Choose from: {', '.join(allowed)}."
