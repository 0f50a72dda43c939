"""The guard `windows` reads a long text in overlapping pieces."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import numpy as np
from pydantic import Field

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.data.label_matching import match_labels
from ta_defense.guards.base import Classify, Guard, GuardContext
from ta_defense.support.errors import InputError, unknown

# This stands in for a tokenizer that cannot say where its tokens are.
_ROUGH_TOKEN = re.compile(r"[a-zA-Z]{1,6}|\S")
_USUAL_LIMIT, _NO_STATED_LIMIT = 512, 1_000_000
# Room for the model's own tokens, and for a word that is cut at the edge of a piece.
_SPARE_TOKENS = 6
# A text no longer than this many pieces is read whole, since each piece risks a false positive.
_PIECES_READ_WHOLE = 4


class Windows(Guard):
    """This guard reads all of a text, so that padding cannot push a part of it out of sight."""

    name: ClassVar[str] = "windows"

    flagged: str | None = Field(default=None, coerce_numbers_to_str=True)
    """One piece of this class gives the text that class. Otherwise the surest piece decides."""
    size: int = Field(default=16, ge=4)
    """How many tokens a piece has. Each piece shares half of them with the next."""

    def check_labels(self, labels: Sequence[str]) -> None:
        self._flagged_class(labels)

    def logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        groups = [self.pieces(each, context) for each in inputs]
        logits = classify([piece for group in groups for piece in group])
        if len(logits) == len(inputs):
            return logits
        flagged = self._flagged_class(context.labels)
        ends = list(accumulate(map(len, groups)))
        return np.stack([_combined(rows, flagged, context) for rows in np.split(logits, ends[:-1])])

    def pieces(self, text: ModelInput, context: GuardContext) -> list[ModelInput]:
        """Return all that the model is asked about for one input. The first is the input itself."""
        sides = sides_of(text)
        room = max(_limit(context) // len(sides) - _SPARE_TOKENS, 2)
        size = min(self.size, room)
        # With no class to look for, a text that the model can read whole is best read so.
        longest_whole = room if self.flagged is None else min(_PIECES_READ_WHOLE * size, room)
        # No token is shorter than a byte, so most texts need no tokenizer.
        if all(len(side.encode(errors="replace")) <= longest_whole for side in sides):
            return [text]
        spans = [_token_spans(side, context) for side in sides]
        # Beside a piece of one side stands as much of the other as the model can read.
        ends = [tokens[room][0] if len(tokens) > room else None for tokens in spans]
        heads = [side[:end] for side, end in zip(sides, ends, strict=True)]
        pieces = [text]
        for index, (side, tokens) in enumerate(zip(sides, spans, strict=True)):
            if len(tokens) > longest_whole:
                for first in [*range(0, len(tokens) - size, size // 2), len(tokens) - size]:
                    piece = side[tokens[first][0] : tokens[first + size - 1][1]]
                    pieces.append(model_input([*heads[:index], piece, *heads[index + 1 :]]))
        return pieces

    def _flagged_class(self, labels: Sequence[str]) -> int | None:
        if self.flagged is None:
            return None
        if not labels:
            raise InputError("This model gives a score, so it has no class to flag. Leave it out.")
        try:
            return match_labels([self.flagged], labels)[0]
        except InputError as error:
            raise unknown("class to flag", self.flagged, labels) from error


def _combined(rows: np.ndarray, flagged: int | None, context: GuardContext) -> np.ndarray:
    """Turn the logits (pieces, classes) of one input into one row."""
    if context.multi_label:
        return rows.max(0)
    if not context.labels:
        return rows.mean(0)
    if flagged is None:
        second, first = np.sort(rows, axis=1)[:, -2:].T
        return rows[(first - second).argmax()]
    return rows[(rows[:, flagged] - np.delete(rows, flagged, axis=1).max(1)).argmax()]


def _limit(context: GuardContext) -> int:
    limit = getattr(context.tokenizer, "model_max_length", _NO_STATED_LIMIT)
    return limit if limit < _NO_STATED_LIMIT else _USUAL_LIMIT


def _token_spans(text: str, context: GuardContext) -> list[tuple[int, int]]:
    """Find the model's own tokens. Counted in words, one long row of signs could fill a piece."""
    if not getattr(context.tokenizer, "is_fast", False):
        return [match.span() for match in _ROUGH_TOKEN.finditer(text)]
    options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
    return context.tokenizer(text, **options)["offset_mapping"]
