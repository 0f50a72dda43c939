"""Read MR from NLTK's copy, so that it equals Hugging Face's rotten_tomatoes to the character."""

from ta_defense.data.decoding import read_text
from ta_defense.data.examples import Table

# The lines of each class that rotten_tomatoes and the SIWCon paper use.
_LINES = {"train": slice(0, 4265), "validation": slice(4265, 4798), "test": slice(4798, 5331)}
# Where the authors' files have an ellipsis, rotten_tomatoes has U+0085 and NLTK has a space.
# These are the places, as (line, character) from 0, with the line's outer spaces left out.
_ELLIPSES = {
    "pos": (
        *((489, 58), (1685, 18), (2141, 95), (2739, 23), (2739, 80), (2744, 100)),
        *((2771, 39), (2788, 151), (2827, 89), (2859, 66), (4367, 55), (4501, 120)),
    ),
    "neg": (
        *((814, 84), (1236, 62), (1729, 120), (3070, 94), (3478, 108), (3850, 93)),
        *((3971, 84), (4282, 57), (4873, 75), (4926, 54), (5042, 24)),
    ),
}


def mr_tables() -> dict[str, Table]:
    positive, negative = _sentences("pos"), _sentences("neg")
    return {
        split: {
            "text": positive[lines] + negative[lines],
            "label": [1] * len(positive[lines]) + [0] * len(negative[lines]),
        }
        for split, lines in _LINES.items()
    }


def _sentences(suffix: str) -> list[str]:
    from ta_defense.resources import nltk_folder

    file = nltk_folder("corpora/sentence_polarity") / f"rt-polarity.{suffix}"
    lines = [line.strip() for line in read_text(file).split("\n")]
    for line, place in _ELLIPSES[suffix]:
        lines[line] = f"{lines[line][:place]}\x85{lines[line][place + 1 :]}"
    return lines
