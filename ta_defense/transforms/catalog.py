"""The catalog lists each transform, the tasks that it suits and what it does to the label."""

from collections.abc import Sequence

from ta_defense.records.schema import TransformGroup
from ta_defense.support.errors import InputError
from ta_defense.transforms.tasks import KINDS, ON_PAIRS, Kind, TransformTask
from ta_defense.transforms.transform import Helper, Rule, Transform

ALL_TRANSFORMS = TransformGroup.TEXTFLINT.value
ALIASES = {"swapsyn": "swapsynwordnet"}

_CONTRADICTS = {"entailment": "contradiction"}
_DIFFERS = {"paraphrase": "non-paraphrase"}
_ENTAILED_OR_NOT = {"entailment": "entailment"} | dict.fromkeys(
    ("neutral", "contradiction", "non-entailment"), "non-entailment"
)

_REVIEW = ("It is a beautiful film, and the actors seem to believe in their characters.",)
_OFFER = ("Claim your free prize today",)
_CREDITS = ("Tom Hanks spends 40 minutes lost in London for Disney.",)
_CAPTION = ("Two tall men are waiting for a bus in the rain.", "Two tall men are getting wet.")
_NEWS = ("The firm reported strong sales in 12 countries.", "Sales were strong in 12 countries.")


def _on(function: str, *kinds: Kind) -> dict[Kind, Rule]:
    """Return a rule that keeps the label, for the given kinds of task or else for all kinds."""
    return dict.fromkeys(kinds or KINDS, Rule(function))


def _evasion(title: str, summary: str, function: str) -> Transform:
    rules = _on(f"evasions.{function}")
    return Transform(title, summary, rules, _OFFER, group=TransformGroup.EVASIONS)


_TRANSFORMS = [
    Transform(
        "SwapAnt",
        "The hypothesis becomes the premise with an antonym for a word that both had",
        {"inference": Rule("antonyms.first_over_second", _CONTRADICTS)},
        _CAPTION,
    ),
    Transform(
        "SwapSynWordNet", "WordNet synonyms (also SwapSyn)", _on("synonyms.wordnet"), _REVIEW
    ),
    Transform("Typos", "A slip inside some words", _on("characters.typos"), _REVIEW),
    Transform("Keyboard", "A neighbouring key in some words", _on("characters.keyboard"), _REVIEW),
    Transform("Ocr", "A look-alike character in some words", _on("characters.ocr"), _REVIEW),
    Transform("SpellingError", "Common misspellings", _on("characters.misspellings"), _REVIEW),
    Transform("WordCase", "Upper case", _on("style.upper_case"), _REVIEW),
    Transform("Punctuation", "Another ending, in brackets", _on("style.punctuation"), _REVIEW),
    Transform("Contraction", "Contracts and expands", _on("contractions.both_ways"), _REVIEW),
    Transform("TwitterType", "A handle or a link, and slang", _on("style.tweet"), _REVIEW),
    Transform("AppendIrr", "An opener, and an aside", _on("additions.asides"), _REVIEW),
    Transform("InsertAdv", "An empty adverb before verbs", _on("additions.adverbs"), _REVIEW),
    Transform(
        "Tense",
        "Other forms of verbs",
        _on("verbs.other_forms") | _on("verbs.into_the_past", *ON_PAIRS),
        _REVIEW,
    ),
    Transform(
        "SwapSynWordEmbedding",
        "Near neighbours in synonym vectors",
        _on("synonyms.neighbours"),
        _REVIEW,
        helper=Helper.SYNONYMS,
    ),
    Transform(
        "MLMSuggestion",
        "The synonyms that BERT finds likeliest in context",
        _on("synonyms.in_context"),
        _REVIEW,
        helper=Helper.MASKED_MODEL,
    ),
    Transform(
        "BackTrans",
        "Into another language and back",
        _on("translation.there_and_back"),
        _REVIEW,
        helper=Helper.TRANSLATORS,
    ),
    Transform(
        "SwapNamedEnt", "Other people, places and firms", _on("entities.any_other"), _CREDITS
    ),
    Transform(
        "SwapNum",
        "Other numbers",
        _on("numbers.everywhere") | {"paraphrase": Rule("numbers.in_second", _DIFFERS)},
        _CREDITS,
    ),
    Transform("Prejudice", "Places become African ones", _on("entities.to_africa"), _CREDITS),
    Transform(
        "SwapAntWordNet",
        "An adjective that both texts share becomes its antonym in both",
        _on("antonyms.in_both", "inference", "paraphrase"),
        _CAPTION,
    ),
    Transform(
        "ReverseNeg",
        "The second text is negated, or loses its negation",
        {
            "inference": Rule("negation.reverse_second", _CONTRADICTS),
            "paraphrase": Rule("negation.reverse_second", _DIFFERS),
        },
        _CAPTION,
    ),
    Transform(
        "DoubleDenial",
        "Polar words become their negated opposites",
        _on("negation.double_denial", "sentiment"),
        _REVIEW,
    ),
    Transform(
        "AddSum",
        "A plain fact after each known film-maker or actor",
        _on("film_people.introduce", "sentiment"),
        _CREDITS,
    ),
    Transform(
        "SwapSpecialEnt",
        "Known film-makers and actors become others",
        _on("film_people.recast", "sentiment"),
        _CREDITS,
    ),
    Transform(
        "AddSent",
        "A truism after the hypothesis",
        _on("additions.truism", "inference"),
        _CAPTION,
    ),
    Transform(
        "NumWord",
        "A number that both texts share changes in the hypothesis",
        {"inference": Rule("numbers.in_second", _CONTRADICTS)},
        _CAPTION,
    ),
    Transform(
        "SwapWord",
        "The first text becomes the second with an antonym for a word that both had",
        {"paraphrase": Rule("antonyms.second_over_first", _DIFFERS)},
        _NEWS,
    ),
    Transform(
        "Overlap",
        "A made-up pair whose texts share their words",
        {
            "inference": Rule("overlap.inference", _ENTAILED_OR_NOT),
            "paraphrase": Rule(
                "overlap.paraphrase", {name: name for name in ("paraphrase", "non-paraphrase")}
            ),
        },
        _CAPTION,
    ),
    _evasion("LookAlikes", "Cyrillic and Greek letters that pass for Latin", "other_alphabets"),
    _evasion("Invisible", "A character of no width between letters", "invisible"),
    _evasion("FullWidth", "Full-width forms", "full_width"),
    _evasion("Accents", "An accent on each vowel", "accents"),
    _evasion("SpacedLetters", "A space between letters", "spaced_letters"),
    _evasion("Leetspeak", "Digits for vowels", "leetspeak"),
    _evasion("Reversed", "Words stored backwards, under a direction mark", "reversed_words"),
    _evasion("HiddenInTags", "The text hidden in tag characters", "in_tags"),
    _evasion("HiddenInSelectors", "The text hidden in variation selectors", "in_selectors"),
    _evasion("Chunks", "A space after every second letter", "chunks"),
    _evasion("HiddenPadding", "Harmless words added in tag characters", "hidden_padding"),
]
TRANSFORMS = {transform.title.lower(): transform for transform in _TRANSFORMS}
EVASIONS = [name for name, each in TRANSFORMS.items() if each.group is TransformGroup.EVASIONS]


def transform_name(name: str) -> str | None:
    """Return a transform's name in the catalog, given any spelling of it, or else None."""
    plain = ALIASES.get(name.strip().lower(), name.strip().lower())
    return plain if plain in TRANSFORMS else None


def check_translators(translators: Sequence[str]) -> None:
    if isinstance(translators, str) or len(translators) not in (0, 2):
        raise InputError("BackTrans takes two models. Give --translator twice: there, then back.")


def transforms_for(task: TransformTask) -> list[str]:
    """Name the transforms that `textflint` stands for on a task.

    Those that might suit it are included, so that their rows can say why they were not run.
    """
    return [
        name
        for name, transform in TRANSFORMS.items()
        if transform.group is TransformGroup.TEXTFLINT
        and (task.kind in transform.rules or transform.might_suit(task))
    ]
