"""Every dataset is read into these types."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ta_defense.data.numerals import by_value

Task = Literal["classification", "regression", "multi-label"]
Texts = tuple[str, ...]
ModelInput = str | tuple[str, ...]
"""One text, or a pair of texts."""
Table = dict[str, list[Any]]
"""The cells of each column."""


class ReadOptions(TypedDict, total=False):
    """These options say how to read a file that lacks the usual column names or UTF-8."""

    text_columns: Sequence[str] | None
    label_column: str | None
    encoding: str | None
    task: Task | None
    no_header: bool


@dataclass(frozen=True, slots=True)
class Example:
    id: int
    """The row's position in its split at the source, from 0, counting dropped rows."""
    texts: tuple[str, ...]
    label: Any
    """An index into the dataset's labels, or the score in regression.

    In multi-label data it is a tuple, with 0 or 1 for each of the dataset's labels.
    """
    original: Texts | None = field(default=None, compare=False)
    """The texts that an attack made this row from, if the data says so."""

    @property
    def input(self) -> ModelInput:
        return model_input(self.texts)


@dataclass(frozen=True)
class Dataset:
    name: str
    """A name that is safe to publish. It is never a path."""
    source: str
    """What `load_dataset` takes to read it again: a name, an id or an absolute path."""
    task: Task
    text_columns: tuple[str, ...]
    label_column: str
    """Where each label has a column of its own, their names are joined by commas."""
    labels: tuple[str, ...]
    """Class names by index. Empty in regression."""
    splits: dict[str, list[Example]] = field(repr=False)
    dropped: dict[str, int]
    """How many rows of each split have no label."""
    subsets: dict[str, str] = field(default_factory=dict)
    """A description of each split that is not the published one."""

    def fingerprint(self, examples: Iterable[Example] | None = None) -> str:
        """Digest these examples, or every split.

        The file's format does not enter it, nor does the way that a label's number is written.
        """
        if examples is None:
            examples = (example for name in sorted(self.splits) for example in self.splits[name])
        digest = hashlib.sha256(json.dumps([*map(by_value, self.labels)]).encode())
        for example in examples:
            digest.update(json.dumps([example.id, example.texts, example.label]).encode())
        return digest.hexdigest()


def model_input(texts: Sequence[str]) -> ModelInput:
    return texts[0] if len(texts) == 1 else tuple(texts)


def sides_of(text: ModelInput) -> tuple[str, ...]:
    """Return an input's texts as a tuple. This is the inverse of `model_input`."""
    return (text,) if isinstance(text, str) else tuple(text)
