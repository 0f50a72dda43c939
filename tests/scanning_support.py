"""A small spam filter whose weak points are known, and a file for it."""

from pathlib import Path

from support import write_csv

FILTER = '''
from pathlib import Path

import ta_defense


class Filter(ta_defense.Victim):
    """It flags a text of whose words at least one in eight is "prize"."""

    labels = {labels!r}
    traits = ta_defense.Traits(outputs="logits", batchable=True)

    def scores(self, texts):
        with Path({log!r}).open("a") as log:
            log.write("." * len(texts))
        words = [text.split() or [""] for text in texts]
        return [[0.12, each.count("prize") / len(each)] for each in words]


model = Filter()
'''
_NAMES = ["anna", "boris", "carla", "david", "elena", "frank", "grace", "henry"]
SPAM = [f"{name} your prize is {word}" for name in _NAMES for word in ("waiting", "ready")]
HAM = [f"{name} we meet at {place}" for name in _NAMES for place in ("home", "work", "noon")]


def write_filter(path, labels=("ham", "spam")):
    """Write the filter, and return a function that counts the texts that have reached it."""
    log = Path(path).resolve().with_name("asked.log")
    log.touch()
    Path(path).write_text(FILTER.format(labels=labels, log=str(log)))
    return lambda: log.stat().st_size


def write_messages(path, labels=("ham", "spam"), ending=""):
    rows = [(text, labels[0]) for text in HAM] + [(text + ending, labels[1]) for text in SPAM]
    return write_csv(Path(path), ["text", "label"], rows)
