"""Make users' text safe to print in a terminal, and list names in a sentence."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """Return `text` on one line, with control characters escaped so that no terminal obeys them."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def listed(names: Iterable[str], word: str = "and") -> str:
    """Join names as in "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} {word} {last}" if others else last
