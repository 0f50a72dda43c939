"""What the dictionaries know of English words. Words come and go in lower case."""

from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import lemminflect
import nltk
import yaml

from ta_defense.resources import use_nltk_data

remembered = lru_cache(2**16)
_UNSEEN_USES = 0.5
_SENSE_KINDS = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}
WORDNET_PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATORS = listed(
    "not n't no never nor neither none nobody nothing nowhere cannot without hardly barely "
    "scarcely isnt arent wasnt dont doesnt didnt cant wont"
)
AUXILIARIES = listed(
    "am is are was were be been being has have had having do does did "
    "can could may might must shall should will would"
)


@cache
def word_list(name: str) -> Any:
    return yaml.safe_load(files(__package__).joinpath("lists", f"{name}.yaml").read_bytes())


@cache
def wordnet() -> Any:
    use_nltk_data()
    nltk.corpus.wordnet.ensure_loaded()
    return nltk.corpus.wordnet


@cache
def function_words() -> frozenset[str]:
    use_nltk_data()
    return frozenset(nltk.corpus.stopwords.words("english")) | NEGATORS | AUXILIARIES


@cache
def compounds() -> frozenset[str]:
    """WordNet's entries of several words, such as hot_dog."""
    return frozenset(name for name in wordnet().all_lemma_names() if "_" in name)


@remembered
def lemmas(word: str) -> dict[str, str]:
    """The word's lemma as each part of speech that it can be."""
    return {part: found[0] for part, found in lemminflect.getAllLemmas(word).items()}


@remembered
def forms(lemma: str, part: str) -> dict[str, str]:
    """The lemma's inflections, by Penn Treebank tag."""
    found = {tag: each[0] for tag, each in lemminflect.getAllInflections(lemma, part).items()}
    return {"VBN": found["VBD"]} | found if "VBD" in found else found


def is_word(word: str) -> bool:
    return bool(lemmas(word)) or word in function_words()


@remembered
def is_common(word: str) -> bool:
    """Whether it is an ordinary word, whether or not it is also a name."""
    bases = {word, *lemmas(word).values()}
    spellings = (lemma.name() for base in bases for lemma in wordnet().lemmas(base))
    is_no_noun = word in function_words() or bool(lemmas(word).keys() - {"NOUN"})
    return is_no_noun or any(name.islower() for name in spellings)


@remembered
def senses(lemma: str, part: str) -> list[Any]:
    """WordNet's entries for the lemma, the most frequent first."""
    return [each for each in wordnet().lemmas(lemma, WORDNET_PARTS[part]) if each.name() == lemma]


@cache
def _sense_counts() -> dict[tuple[str, str], dict[int, int]]:
    """How often WordNet's tagged corpus has a lemma, as a part of speech, in each of its synsets.

    From the index of senses, since NLTK would parse every synset to say the same.
    """
    counts: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    with wordnet().open("index.sense") as file:
        for key, offset, _, count in map(str.split, file.read().splitlines()):
            lemma, _, kind = key.partition("%")
            if "_" not in lemma:
                counts[lemma, _SENSE_KINDS[kind[0]]][int(offset)] = int(count)
    return dict(counts)


def uses(lemma: str, part: str, offset: int) -> int:
    return _sense_counts().get((lemma, part), {}).get(offset, 0)


def usual_senses(lemma: str, part: str, least_share: float) -> list[int]:
    """The offsets of the synsets that account for at least this share of the lemma's uses."""
    counts = _sense_counts().get((lemma, part), {})
    least = least_share * (sum(counts.values()) + _UNSEEN_USES * len(counts))
    return [offset for offset, count in counts.items() if count + _UNSEEN_USES >= least]


def synset_words(part: str, offset: int) -> list[str]:
    return wordnet().synset_from_pos_and_offset(WORDNET_PARTS[part], offset).lemma_names()


def article_for(word: str) -> str:
    vowel = word.startswith((*"aeio", "hour", "honest", "hono", "heir", "un", "up", "ug", "ul"))
    vowel = vowel or word.startswith(("um", "ut", "urb", "urg", "8"))
    return (
        "an"
        if vowel and not word.startswith(("eu", "one", "unif", "uniq", "unit", "univ"))
        else "a"
    )
