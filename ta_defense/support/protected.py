"""Find the spans of a text that `--protect` keeps whole, and tell whether a change kept them."""

import re
from collections.abc import Sequence

from ta_defense.support.errors import InputError

Span = tuple[int, int]


def checked_patterns(protect: str | Sequence[str] | None) -> list[str]:
    """Return one regular expression or several as a list, and refuse any that is not one."""
    patterns = [protect] if isinstance(protect, str) else list(protect or ())
    for pattern in patterns:
        if not pattern:
            raise InputError(r"--protect is empty. Give a regular expression, such as '\d+'.")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(
                f"--protect {pattern!r} is not a regular expression ({error}). "
                "Put a backslash before a character that stands for itself."
            ) from error
    return patterns


def protected_spans(text: str, patterns: Sequence[str]) -> list[Span]:
    """Return the start and end of each match in order, with matches that touch joined as one."""
    spans: list[Span] = []
    for start, end in sorted(span for pattern in patterns for span in _matches(text, pattern)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def keeps_spans(original: str, changed: str, patterns: Sequence[str]) -> bool:
    """Return whether each match in `original` is still a match in `changed`, with nothing glued on.

    The character on either side of a match must be the one that was there, or white space.
    """
    for pattern in patterns:
        found = [_with_neighbours(changed, span) for span in _matches(changed, pattern)]
        for span in _matches(original, pattern):
            before, match, after = _with_neighbours(original, span)
            forms = {(left, match, right) for left in (before, "") for right in (after, "")}
            kept = next((each for each in found if each in forms), None)
            if kept is None:
                return False
            found.remove(kept)
    return True


def protect_setting(patterns: Sequence[str]) -> str:
    """Write the patterns for a record's settings, one to a line. Their order means nothing."""
    return "\n".join(sorted(set(patterns)))


def _matches(text: str, pattern: str) -> list[Span]:
    return [match.span() for match in re.finditer(pattern, text) if match[0]]


def _with_neighbours(text: str, span: Span) -> tuple[str, str, str]:
    start, end = span
    return text[max(start - 1, 0) : start].strip(), text[start:end], text[end : end + 1].strip()
