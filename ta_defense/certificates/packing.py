"""Word sums are packed into one string, which a model's config can hold."""

import base64
import io
import json
import zipfile
import zlib

import numpy as np

from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.reach import Changes
from ta_defense.certificates.word_list import Section, WordList
from ta_defense.certificates.word_sums import WordSums


def packed(sums: WordSums) -> str:
    """Return a NumPy archive, in base 64, of the scores, the words and the whole threat."""
    changes = sums.changes
    lists = {
        name: {"sections": list(map(vars, each.sections)), "stop_words": sorted(each.stop_words)}
        for name, each in changes.word_lists.items()
    }
    described = {
        "words": sums.lexicon.words,
        "typos": changes.typos,
        "stop_words": sorted(changes.stop_words),
        "word_lists": lists,
        "any_words": changes.any_words,
    }
    file = io.BytesIO()
    np.savez_compressed(
        file,
        scores=sums.scores.astype(np.int32),
        bias=sums.bias,
        json=np.frombuffer(json.dumps(described).encode(), np.uint8),
    )
    return base64.b64encode(file.getvalue()).decode()


def unpacked(text: str) -> WordSums:
    """Read what `packed` wrote. Anything else raises ValueError."""
    try:
        with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as archive:
            scores, bias = archive["scores"], archive["bias"]
            described = json.loads(archive["json"].tobytes())
        lists = {
            name: WordList(
                [Section(**section) for section in each["sections"]], frozenset(each["stop_words"])
            )
            for name, each in described["word_lists"].items()
        }
        typos, stop_words = described["typos"], frozenset(described["stop_words"])
        changes = Changes(typos, stop_words, lists, described["any_words"])
        lexicon = Lexicon(described["words"], reads_typos=typos)
    except (EOFError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(str(error)) from error
    if scores.shape != (lexicon.size, len(bias)):
        raise ValueError("its scores do not fit its words")
    return WordSums(lexicon, changes, scores, bias)
