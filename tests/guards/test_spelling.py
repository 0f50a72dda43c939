"""The guard `spelling`, with no model."""

import random
import time

import pytest
from symspellpy import SymSpell, Verbosity

from ta_defense import GuardContext, Spelling
from ta_defense.guards.english import english_words
from ta_defense.guards.lexicon import Lexicon
from ta_defense.threats.typos import Slip, Typos

NO_MODEL = GuardContext(None)


def mended(text, **settings):
    return Spelling(**settings).rewrite(text, NO_MODEL)


def typos_of(word):
    return {typo for slip in Slip for typo in Typos(slip)(word)}


def test_the_lexicon_finds_the_words_that_symspell_finds():
    words = list(english_words())[:3000]
    lexicon, reference = Lexicon(words), SymSpell(1, prefix_length=30)
    for word in words:
        reference.create_dictionary_entry(word, 1)
    for typo in {typo.lower() for word in ("bad", "form", "their") for typo in typos_of(word)}:
        found = reference.lookup(typo, Verbosity.ALL)
        assert set(lexicon.one_edit_from(typo)) == {each.term for each in found if each.distance}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Teh flim was TERRIBEL!", "The film was TERRIBLE!"),
        ("gOod, Xwonderful and terr1ble", "good, wonderful and terrible"),
        ("te rrible, te.rrible, terr ble", "terrible, terrible, terrible"),
        ("it is a musing, in a part", "it is amusing, in a part"),
        ("notgood sooo goood", "not good so good"),
        ("dont trust the flim's advertizment", "don't trust the film's advertisement"),
        ("qzxvk was there", "[UNK] was there"),
    ],
)
def test_typos_become_words(text, expected):
    assert mended(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It does n't , ca n't and won\u2019t ; it 's a well-made, inept film.\n\n<br /> &amp;",
        "See https://exmple.com/qzx, exmple.co.uk, jo@exmple.org or @qzxv [UNK]",
        "RTX4090 AB12CD mp3 4th 150p 020 7946-0958",
        "Привет, мир! 你好 नमस्ते 👍🏽",
    ],
)
def test_honest_text_stays(text):
    assert mended(text) == text


def test_a_typo_of_several_unrelated_words_is_not_guessed():
    assert mended("bax") == "[UNK]" and mended("bax", unknown=None) == "bax"
    assert mended("bax", margin=1) in ("box", "bar", "bay", "tax")
    typos = typos_of("wonderful")
    assert len(typos) > 900 and {mended(typo).lower() for typo in typos} == {"wonderful"}


def test_the_vocabulary_takes_in_common_words_of_the_data_and_no_private_ones():
    around = ["the {} broke", "my {} works", "a {} arrived", "one {} sold", "no {} left"]
    texts = [each.format("zorblat") for each in around] + ["regards from qwixley smith"] * 50
    guard = Spelling().fitted(texts)
    assert "qwixley" not in guard.model_dump_json()
    assert guard.rewrite("zorblat zorlbat qwixley", NO_MODEL) == "zorblat zorblat [UNK]"
    assert guard.fitted(["other texts"]) is guard


def test_mending_twice_changes_nothing():
    draw = random.Random(0)
    pieces = [*"aeinst'.-@1\u00df\u0130A", " ", " ", " ", "the", "ing", "good", "mus", "n't", "com"]
    for _ in range(3000):
        once = mended("".join(draw.choices(pieces, k=10)))
        assert mended(once) == once


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "the", "a'", "a@", "x ", "www.", "a's"])
def test_hostile_text_takes_linear_time(unit):
    mended("wamr up advertizment")
    started = time.process_time()
    mended(unit * (30_000 // len(unit)))
    assert time.process_time() - started < 1.5
