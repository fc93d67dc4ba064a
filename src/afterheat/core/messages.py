"""Progress through `logging`, and scientific caveats through `warnings`."""

import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

from afterheat.core.errors import AfterheatWarning

T = TypeVar("T")

LOGGER = logging.getLogger("afterheat")
_SECONDS_BETWEEN_LINES = 5


def say(text: str) -> None:
    """Tell how the work is going, or where its results are."""
    LOGGER.info(text)


def warn(text: str) -> None:
    """Tell of something that bears on the result, such as an assumed value or a row left out."""
    warnings.warn(text, AfterheatWarning, stacklevel=3)


def track(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Pass `items` through, with a bar on a terminal and an occasional line in a log."""
    if sys.stderr.isatty() and LOGGER.isEnabledFor(logging.INFO):
        from rich import progress
        from rich.console import Console
        from rich.markup import escape

        console = Console(stderr=True)
        yield from progress.track(items, escape(label), total, console=console, transient=True)
        return
    reported = time.monotonic()
    for done, item in enumerate(items, 1):
        if time.monotonic() - reported > _SECONDS_BETWEEN_LINES:
            say(f"{label}: {done} of {total}")
            reported = time.monotonic()
        yield item
