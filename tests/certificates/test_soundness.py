"""The bound, against every change of short texts and against TextAttack's own transformations.

Each check lists the faults that it finds. The last test loosens the bound, and expects some.
"""

import random
import string
import tracemalloc
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from attacks_support import KeywordVictim
from textattack.shared import AttackedText, utils

import ta_defense
from ta_defense.attacks.threat_lists import changes_of
from ta_defense.certificates import lexicon, word_sums
from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.reach import reach_of
from ta_defense.certificates.word_list import WordList
from ta_defense.certificates.word_sums import WordSums, certified_logits
from ta_defense.certificates.words import folded, words_of
from ta_defense.search.attack_threats import threat_of
from ta_defense.threats.named import NamedThreat

KNOWN = "the not a i on no ox ax go do dog good god film films ray x-ray it's its dr doctor été σοφός İz 15p"  # noqa: E501
PIECES = [
    *KNOWN.split(),
    *["The", "NOT", "Not", "nor", "x-Ray", "a--b", "I'd", "film's", "geese", "wolves", "Better"],
    *["ÉTÉ", "ΣΟΦΌΣ", "İz", "STRASSE", "straße", "ǆ", "09061", "7", "b4", "`so`", "2\u00d73"],
    *["a_b", "me@x", "f*x", "e\u0301", "\u212aat", "zero\u200bwidth", "𝒌ey", "😀", "٣٤"],  # noqa: RUF001
]
GAPS = [" ", " ", " ", "", "-", "'", " '", "' ", "_", "*", "@", ".", ", ", "\n", "\x85", "/", "--"]
THREATS = {
    "deepwordbug": "typos",
    "pruthi": "typos",
    "pwws": "synonyms",
    "textfooler": "neighbours",
}


@cache
def attack_named(name):
    return ta_defense.build_attack(name, KeywordVictim())


def hostile_texts(count, seed=0, most_words=6):
    draw = random.Random(seed)
    sizes = (draw.randint(1, most_words) for _ in range(count))
    return ["".join(draw.choice(GAPS) + draw.choice(PIECES) for _ in range(n)) for n in sizes]


def random_sums(threat, seed=0, words=()):
    changes = changes_of(NamedThreat.parse(threat), "portable")
    known = Lexicon(list(dict.fromkeys([*KNOWN.split(), *words])), changes.typos)
    scores = np.random.default_rng(seed).integers(-2000, 2000, (known.size, 3))
    return WordSums(known, changes, scores, np.array([3000, 0, -500]))


def true_leads(sums, texts):
    """Return the least lead of each class over each other, with the worst network for that."""
    totals, leads = sums.sums(texts), np.full((3, 3), np.inf)
    for rival in range(3):
        logits = certified_logits(totals, np.tile(1e4 * np.eye(3)[rival], (len(texts), 1)))
        leads[:, rival] = (logits - logits[:, [rival]]).min(0)
        leads[rival, rival] = np.inf
    return leads


def overstated(sums, text, variants):
    """List the text if its bound is higher than the truth over these variants."""
    bounds = sums.least_leads([text] * 3, range(3))
    return [text] if (bounds > true_leads(sums, variants) + 1e-4).any() else []


def typos_of(word):
    """Spell out a word and each of its typos."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    typos = [a + new + b[skip:] for a, b in cuts for new in string.ascii_letters for skip in (0, 1)]
    typos += [a + b[1:] for a, b in cuts] + [a + b[1::-1] + b[2:] for a, b in cuts]
    return sorted({word, *typos})


def faults_by_exhausting_typos():
    texts = [f"{first}, not {second}!" for first, second in product(typos_of("On"), typos_of("15"))]
    sums = random_sums("typos")
    return overstated(sums, "On, not 15!", texts[::7] + texts[:300])


def faults_by_exhausting_free_words():
    words, faults = ["good", "film", "ox", "unknown", "4", "15p"], []
    for threat, seed in product(["any:1", "any:2"], range(3)):
        sums = random_sums(threat, seed)
        every = [*sums.lexicon.words, *("x" + "1" * digits for digits in range(9))]
        for text in ("", "good good film", "ox 4 15p", " ".join(words[:4])):
            variants = {tuple(text.split())}
            for _ in range(sums.changes.any_words):
                variants |= {
                    tuple(sorted([*row[:at], *new, *row[at + 1 :]]))
                    for row in variants
                    for at in range(len(row) + 1)
                    for new in [(), *((word,) for word in every)]
                }
            faults += overstated(sums, text, [" ".join(row) for row in variants])
    return faults


def faults_in_reach(name, texts):
    """Put each replacement that the attack could draw into the text, with TextAttack's own code."""
    attack, faults = attack_named(name), []
    for text in map(AttackedText, texts):
        threat = threat_of(attack, text)
        for index, word in enumerate(text.words):
            options = threat.replacements(word)
            if name == "textfooler":
                swaps = [text.replace_word_at_index(index, new) for new in options]
                (near,) = [each for each in attack.constraints if hasattr(each, "min_cos_sim")]
                kept = zip(options, swaps, strict=True)
                options = [new for new, swap in kept if near._check_constraint(swap, text)]
            # Typos with other letters than these are spliced in alike.
            options = [new for new in options if len(options) < 60 or set(new) <= {*word, *"oxS"}]
            made = [words_of(text.replace_word_at_index(index, new).text) for new in options]
            others = text.words[:index] + text.words[index + 1 :]
            faults += [row for row in made if row[:index] + row[index + 1 :] != others]
            # A lexicon that knows every result tells them all apart.
            results = [row[index] for row in made]
            sums = random_sums(THREATS[name], words=[folded(each) for each in results[::2]])
            (reach,) = reach_of([word], sums.lexicon, sums.changes)
            if reach is not None and not set(sums.lexicon.entries(results)) <= set(reach):
                faults.append(word)
    return faults


def faults_on_walks(name, threat, texts):
    """Let the attack change word after word until its own constraints stop it."""
    attack, sums, faults = attack_named(name), random_sums(threat), []
    if name == "charmer":
        attack = ta_defense.build_attack(name, KeywordVictim(), max_edits=1)
    utils.set_seed(0)
    for original in map(AttackedText, texts):
        text, visited = original, [original.text]
        for _ in range(original.num_words + 2):
            if not (steps := attack.get_transformations(text, original_text=original)):
                break
            visited += [step.text for step in steps]
            text = random.choice(steps)
        attack.clear_cache()
        faults += overstated(sums, original.text, visited)
    return faults


def test_words_are_textattacks():
    codes = [*range(0x3100), *range(0xA000, 0x20000, 37)]
    texts = [" ".join(f"a{chr(c)}b {chr(c)}-c{chr(c)}" for c in codes if not 0xD800 <= c < 0xE000)]
    for text in texts + hostile_texts(2000):
        assert words_of(text) == utils.words_from_text(text)


def test_a_word_is_itself_or_else_the_first_word_that_it_is_a_typo_of():
    words = KNOWN.split()
    known, typos = Lexicon(words, True), [set(map(folded, typos_of(word))) for word in words]
    for text in [*sorted(set().union(*typos) - {""})[::5], "zzzz", "z1z2z3"]:
        entries = [at for at, word in enumerate(words) if word == text]
        entries += [len(words) + at for at, of_word in enumerate(typos) if text in of_word]
        entries.append(2 * len(words) + sum(map(str.isdecimal, text)))
        assert known.entries([text]).tolist() == entries[:1], text


def test_the_bound_on_typos_is_exact():
    sums = random_sums("typos")
    texts = [f"{first}, not {second}!" for first, second in product(typos_of("On"), typos_of("ox"))]
    bounds = sums.least_leads(["On, not ox!"] * 3, range(3))
    truth = true_leads(sums, texts)
    assert (bounds <= truth + 1e-4).all()
    assert (bounds > 0).any() and np.allclose(bounds[bounds > 0], truth[bounds > 0])


def test_the_bound_holds_for_every_change_of_short_texts():
    assert faults_by_exhausting_typos() == faults_by_exhausting_free_words() == []


@pytest.mark.parametrize("name", THREATS)
def test_a_reach_holds_all_that_the_attack_can_draw(name):
    assert faults_in_reach(name, [*PIECES, *hostile_texts(10)]) == []


@pytest.mark.parametrize(
    ("name", "threat"),
    [
        ("deepwordbug", "typos"),
        ("pwws", "typos+synonyms+any:1"),
        ("pwws", "synonyms"),
        ("pruthi", "any:1"),
        ("charmer", "any:2"),
    ],
)
def test_the_bound_holds_on_walks_of_textattacks_transformations(name, threat):
    assert faults_on_walks(name, threat, hostile_texts(15, seed=1)) == []


def test_some_texts_have_no_bound():
    sums = random_sums("typos")
    leads = sums.least_leads(["good 电影", "good " + "x" * 1001, "good"], [0, 0, 0])
    assert np.isfinite(leads[:, 1]).tolist() == [False, False, True]


def test_many_long_words_take_little_memory():
    sums, words = random_sums("typos"), [f"{number:01000}" for number in range(60)]
    tracemalloc.start()
    leads = sums.least_leads([" ".join(words)], [0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.isfinite(leads[0, 1]) and peak < 50e6


def test_a_sum_above_zero_decides_whatever_the_network_gives():
    network = np.array([[np.nan, 0], [1e30, -1e30], [np.inf, 0], [5, 0]], dtype=np.float32)
    sums = np.array([[-1, 1 / 1024]] * 3 + [[1e6, 1e6 + 1 / 1024]])
    assert certified_logits(sums, network).argmax(1).tolist() == [1] * 4


def _sparing_capitalised_stop_words(words, known, changes):
    capitalised = {word.capitalize() for word in changes.stop_words}
    return reach_of(words, known, replace(changes, stop_words=changes.stop_words | capitalised))


def _without_endings(self, word, replacements=WordList.replacements):
    bare = [replace(section, endings=[]) for section in self.sections]
    return replacements(replace(self, sections=bare), word)


def _ignoring_the_network(self, texts, labels):
    return self.worst_sums(texts, labels)[1]


def _one_word_fewer(self, reaches, label, worst=WordSums._worst):
    fewer = replace(self.changes, any_words=self.changes.any_words - 1)
    return worst(WordSums(self.lexicon, fewer, self.scores, self.bias), reaches, label)


LOOSENED = {
    "stop words in any case": (
        (word_sums, "reach_of", _sparing_capitalised_stop_words),
        faults_by_exhausting_typos,
    ),
    "no network": ((WordSums, "least_leads", _ignoring_the_network), faults_by_exhausting_typos),
    "one word fewer": ((WordSums, "_worst", _one_word_fewer), faults_by_exhausting_free_words),
    "no joiner at an end": (
        (lexicon, "_trimmed_typos", lambda word: []),
        lambda: faults_in_reach("deepwordbug", ["x-Ray", "film's", "a--b"]),
    ),
    "no inflections": (
        (WordList, "replacements", _without_endings),
        lambda: faults_in_reach("pwws", ["films"]),
    ),
    "no typos": (
        (Lexicon, "entries_of_typos", lambda self, words: [set() for _ in words]),
        lambda: faults_on_walks("deepwordbug", "typos", hostile_texts(5)),
    ),
}


@pytest.mark.parametrize("name", LOOSENED)
def test_these_checks_find_a_bound_that_is_loosened_on_purpose(name, monkeypatch):
    loosening, find_faults = LOOSENED[name]
    monkeypatch.setattr(*loosening)
    assert find_faults()
