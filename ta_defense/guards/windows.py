"""The guard `windows` reads a long text in overlapping pieces."""

import re
from typing import ClassVar

from pydantic import Field

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.guards.base import GuardContext
from ta_defense.guards.readings import ReadingGuard

# This stands in for a tokenizer that cannot say where its tokens are.
_ROUGH_TOKEN = re.compile(r"[a-zA-Z]{1,6}|\S")
_USUAL_LIMIT, _NO_STATED_LIMIT = 512, 1_000_000
# Room for the model's own tokens, and for a word that is cut at the edge of a piece.
_SPARE_TOKENS = 6
# A text no longer than this many pieces is read whole, since each piece risks a false positive.
_PIECES_READ_WHOLE = 4


class Windows(ReadingGuard):
    """This guard reads all of a text, so that padding cannot push a part of it out of sight."""

    name: ClassVar[str] = "windows"

    size: int = Field(default=16, ge=4)
    """How many tokens a piece has. Each piece shares half of them with the next."""

    def readings(self, text: ModelInput, context: GuardContext) -> list[ModelInput]:
        """Return the input itself, and then its pieces."""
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


def _limit(context: GuardContext) -> int:
    limit = getattr(context.tokenizer, "model_max_length", _NO_STATED_LIMIT)
    return limit if limit < _NO_STATED_LIMIT else _USUAL_LIMIT


def _token_spans(text: str, context: GuardContext) -> list[tuple[int, int]]:
    """Find the model's own tokens. Counted in words, one long row of signs could fill a piece."""
    if not getattr(context.tokenizer, "is_fast", False):
        return [match.span() for match in _ROUGH_TOKEN.finditer(text)]
    options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
    return context.tokenizer(text, **options)["offset_mapping"]
