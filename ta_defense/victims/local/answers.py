"""A user's function may answer in many forms, which are read here into a few plain ones."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import pandas as pd

from ta_defense.support.errors import InputError

Answer = str | int | float | list[float] | dict[str, float]
"""A label, a label's number, one score, a row of scores, or scores by label."""

_LABEL_KEYS = ("label", "prediction")


def answers_of(batch: Any, count: int) -> list[Answer]:
    """Read what a function returned for a list of `count` texts."""
    if isinstance(batch, Mapping):  # It holds a column for each label.
        batch = pd.DataFrame({name: _plain(column) for name, column in batch.items()})
    if isinstance(batch, pd.DataFrame):
        is_unnamed = isinstance(batch.columns, pd.RangeIndex)
        batch = batch.to_numpy() if is_unnamed else batch.to_dict("records")
    batch = _plain(batch)
    if count == 1 and (isinstance(batch, Real) or (isinstance(batch, list) and len(batch) > 1)):
        batch = [batch]  # As `squeeze` leaves a batch of one.
    if isinstance(batch, str) or not isinstance(batch, Iterable):
        raise InputError(f"It returned one {type(batch).__name__} for a list of texts.")
    return list(map(answer_of, batch))


def answer_of(given: Any) -> Answer:
    """Read what a function returned for one text."""
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    match given := _plain(given):
        case str() | float():
            return given
        case int():
            return int(given)  # True is 1.
        case {"labels": [*labels], "scores": [*scores]}:
            return _by_label(zip(labels, scores, strict=True))
        case Mapping():
            # A lone score beside a label may be of that label or of another, so it is not used.
            key = next((key for key in _LABEL_KEYS if key in given), None)
            return answer_of(given[key]) if key else _by_label(given.items())
        case [only]:
            return answer_of(only)
        case [str() | bool() as label, score] if isinstance(_plain(score), Real):
            return answer_of(label)
        case [{"label": _, "score": _}, *_]:
            return _by_label((each["label"], each["score"]) for each in given)
        case [[str(), _], *_]:
            return _by_label(given)
        case [_, *_]:
            return list(map(_score, given))
    raise _unreadable(given)


def _by_label(pairs: Iterable[Any]) -> dict[str, float]:
    return {str(label): _score(score) for label, score in pairs}


def _score(given: Any) -> float:
    if not isinstance(score := _plain(given), Real):
        raise _unreadable(score)
    return float(score)


def _plain(value: Any) -> Any:
    """Turn the values of NumPy, pandas and PyTorch into Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _unreadable(given: object) -> InputError:
    return InputError(
        f"Its answer holds a {type(given).__name__} where a score or a label should be. For each "
        'text, return a label, a row of scores, or a dict such as {"ham": 0.1, "spam": 0.9}.'
    )
