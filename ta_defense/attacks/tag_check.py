"""Run TextAttack's part-of-speech constraint, tagging only what a candidate changes."""

from functools import cache, lru_cache

from nltk.tag import PerceptronTagger, map_tag
from textattack.constraints.grammaticality import PartOfSpeech

# NLTK's tagger reads this many words on each side of a word, and the tags of those before it.
_REACH = 2


class FastPartOfSpeech(PartOfSpeech):
    """This constraint lets the same texts by as the stock one."""

    def _get_pos(self, before_ctx: list[str], word: str, after_ctx: list[str]) -> str:
        if (self.tagger_type, self.tagset, self.language_nltk) != ("nltk", "universal", "eng"):
            return super()._get_pos(before_ctx, word, after_ctx)
        tagger, words = _tagger(), [*before_ctx, word, *after_ctx]
        context = (*tagger.START, *map(tagger.normalize, words), *tagger.END)
        last, earlier = tagger.START
        # The stock constraint takes the tag of the word's first occurrence.
        for index, each in enumerate(words[: words.index(word) + 1]):
            around = context[index : index + 2 * _REACH + 1]
            last, earlier = tagger.tagdict.get(each) or _tag(each, around, last, earlier), last
        return map_tag("en-ptb", "universal", last)


@cache
def _tagger() -> PerceptronTagger:
    return PerceptronTagger()


@lru_cache(2**15)
def _tag(word: str, around: tuple[str, ...], last: str, earlier: str) -> str:
    features = _tagger()._get_features(0, word, around, last, earlier)
    return _tagger().model.predict(features)[0]
