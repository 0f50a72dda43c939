"""These are the errors that users see. Each message names the cause and how to fix it."""

import difflib
from collections.abc import Iterable

from pydantic import ValidationError


class TaDefenseError(Exception):
    """This is raised when a valid request fails. The command line exits 1."""


class InputError(TaDefenseError, ValueError):
    """This is raised for bad usage, bad input or a missing resource. The command line exits 2."""


class VictimUnusable(InputError):
    """This is raised when a victim can answer no text at all, such as for a wrong key."""


class RequestFailed(TaDefenseError):
    """This is raised for a text that a server did not answer, after every retry."""


class Refusal(TaDefenseError):
    """This is raised for a text that a victim refused, or answered with no label."""


def described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def describes(description: str | None, kind: type[Exception]) -> bool:
    """Tell whether a log's error, as `described` wrote it, is of this kind."""
    return (description or "").startswith(f"{kind.__name__}: ")


def row_error(error: Exception) -> str:
    """Describe an error as one row's outcome, or raise it again if no row could do better."""
    if isinstance(error, VictimUnusable):
        raise error
    return described(error)


def first_line(error: Exception) -> str:
    """Return the first line of an error's message, since libraries write whole paragraphs."""
    return str(error).strip().partition("\n")[0]


def suggest(name: str, choices: Iterable[str]) -> str:
    """Write a sentence or two that point from a mistyped name to the valid ones."""
    known = list(choices)
    nearest = difflib.get_close_matches(name.lower(), known, n=3, cutoff=0.6)
    guess = f"Did you mean {' or '.join(nearest)}? " if nearest else ""
    return f"{guess}Choose from: {', '.join(known)}."


def unknown(kind: str, name: str, choices: Iterable[str], hint: str = "") -> InputError:
    """Make the error for a `name` that is not among the `choices`."""
    return InputError(f"Unknown {kind} {name!r}. {suggest(name, choices)} {hint}".strip())


def invalid(subject: str, error: ValidationError) -> InputError:
    """Make an error that gives Pydantic's first three complaints about `subject` in one line."""
    complaints = []
    for item in error.errors()[:3]:
        field = ".".join(map(str, item["loc"]))
        complaints.append(": ".join(part for part in (field, item["msg"]) if part))
    return InputError(f"{subject} is not valid ({'; '.join(complaints)}).")
