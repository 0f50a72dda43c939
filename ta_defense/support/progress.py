"""Print messages and progress bars, all on stderr."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.live import Live
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from ta_defense.support.patching import replaced
from ta_defense.support.text import printable

T = TypeVar("T")
Show = Callable[[str, Sequence[str]], None]
"""It shows a heading and the lines of figures under it, in place of the earlier ones."""

_SECONDS_BETWEEN_LOG_LINES = 20
_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    _console.print(printable(message), soft_wrap=True)


@contextmanager
def hushed() -> Iterator[None]:
    """Print no messages in the block, for a caller that gives its own account of the work."""
    with replaced(_console, "quiet", True):
        yield


def track(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield `items` while showing the time left: a bar on a terminal, plain lines in a log."""
    if not _console.is_terminal:
        yield from _track_in_log(items, total, description)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=_console, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=printable(description))


def _track_in_log(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    started = reported = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - reported >= _SECONDS_BETWEEN_LOG_LINES:
            left = timedelta(seconds=round((now - started) / done * (total - done)))
            say(f"{description}: {done}/{total}, {left} left")
            reported = now


@contextmanager
def shown_live() -> Iterator[Show]:
    """Give a function that shows growing figures: in place on a terminal, now and then in a log."""
    if not _console.is_terminal:
        yield _FiguresInLog().show
        return
    with Live(console=_console, transient=True, redirect_stdout=False) as live:
        yield lambda heading, lines: live.update(Text("\n".join(_block(heading, lines))))


class _FiguresInLog:
    """A line's first figures are printed at once, and later ones after a pause."""

    def __init__(self) -> None:
        self._printed_at, self._most_lines = time.monotonic(), 0
        self._earlier: Sequence[str] = ()

    def show(self, heading: str, lines: Sequence[str]) -> None:
        if time.monotonic() - self._printed_at >= _SECONDS_BETWEEN_LOG_LINES:
            shown = lines
        elif len(lines) > self._most_lines:
            shown = [line for line in lines if line not in self._earlier]
        else:
            self._earlier = lines
            return
        self._printed_at, self._earlier = time.monotonic(), lines
        self._most_lines = max(self._most_lines, len(lines))
        for line in _block(heading, shown):
            say(line)


def _block(heading: str, lines: Sequence[str]) -> list[str]:
    return [printable(heading), *(f"  {printable(line)}" for line in lines)]
