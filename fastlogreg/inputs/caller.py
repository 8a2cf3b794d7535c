"""Warnings, attributed to the caller's line."""

import sys
import warnings


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn from the first frame outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastlogreg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
