"""This module finds the words in letters that have no spaces between them."""

from collections.abc import Mapping

_LONGEST_WORD = 24
# The shorter a string, the likelier it is to be a rare word by chance.
_RAREST_BY_LENGTH = {1: 0, 2: 300, 3: 5_000}
_BITS_OF_A_STRAY_LETTER = 12


def likeliest_words(letters: str, ranks: Mapping[str, int]) -> list[str]:
    """Split letters into words by their ranks. Letters that are in no word stay together."""
    # For each prefix: its cost in bits, where its last piece starts, and whether that is a word.
    best = [(0, 0, True)]
    for end in range(1, len(letters) + 1):
        options = [(best[-1][0] + _BITS_OF_A_STRAY_LETTER, end - 1, False)]
        for start in range(max(end - _LONGEST_WORD, 0), end):
            piece = letters[start:end].lower()
            rank = ranks.get(piece)
            if rank and (rank <= _RAREST_BY_LENGTH.get(len(piece), rank) or piece in ("a", "i")):
                # By Zipf's law, a word's probability is about a tenth over its rank.
                options.append((best[start][0] + (10 * rank).bit_length(), start, True))
        best.append(min(options))
    starts, end = [], len(letters)
    while end:
        _, end, is_word = best[end]
        if is_word or best[end][2]:
            starts.append(end)
    starts.reverse()
    return [letters[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
