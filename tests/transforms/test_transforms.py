"""Each transform on worked examples, and the properties that all must have."""

import difflib
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from nltk import edit_distance, pos_tag

from ta_defense.data.examples import Dataset, Example
from ta_defense.transforms.applying import variant_of
from ta_defense.transforms.catalog import EVASIONS, TRANSFORMS
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tagging import tags_of
from ta_defense.transforms.tasks import TransformTask, task_of

HELPERS = Helpers("portable")
SENTIMENT = TransformTask("sentiment", ("negative", "positive"))
INFERENCE = TransformTask("inference", ("entailment", "neutral", "contradiction"))
PARAPHRASE = TransformTask("paraphrase", ("paraphrase", "non-paraphrase"))
RULE_BASED = [n for n, t in TRANSFORMS.items() if t.helper not in ("masked_model", "translators")]
PAIRS = [
    ("Two tall men are waiting in Paris.", "Two tall men aren't sitting in Paris."),
    ("A happy woman sold 14 old cars to Maria Gonzalez.", "A happy woman sold 14 cars."),
    ("Three dogs are running across a wet field.", "Three dogs run on wet grass."),
    ("It is a cold day, and the boy is standing outside.", "The boy is standing in the cold."),
]


def made(name, texts, task=SENTIMENT, label=0, seed=0, id=0):
    texts = (texts,) if isinstance(texts, str) else texts
    return variant_of(Example(id, texts, label), name, task, seed, HELPERS)


def outputs(name, texts, task=SENTIMENT, seeds=40):
    variants = [made(name, texts, task, seed=seed) for seed in range(seeds)]
    return {" | ".join(variant.texts) for variant in variants if variant}


def task_for(name):
    return next(t for t in (SENTIMENT, INFERENCE, PARAPHRASE) if t.kind in TRANSFORMS[name].rules)


WORKED = [
    ("typos", "not so good", r"not so g(?!ood)\w{1,3}d"),
    ("keyboard", "it is dull", r"it is ([werfcxs]ull|d[yhjki]ll|du[iopk]l|dul[iopk])"),
    ("ocr", "it is dull", r"it is (clull|dvll|du1l|dul1)"),
    ("spellingerror", "Definitely not", "Definately not"),
    ("spellingerror", "a useful one", "a usefull one"),
    ("wordcase", "Not bad", "NOT BAD"),
    ("punctuation", "It works.", r"""[(\[{"']It works(!+|\.\.+|;)[)\]}"']"""),
    ("punctuation", "Does it?", r".Does it\?[?!]."),
    ("contraction", "It is fine, but I don't know what it is.", "It's fine, but I do not know what it is."),
    ("contraction", "it 's been said that they do not", "it has been said that they don't"),
    ("twittertype", "you are great", r"((@|https://t.co/)\w{8} u r gr8|u r gr8 (@|https://t.co/)\w{8})"),
    ("appendirr", "Dull.", r"[A-Z][\w ]+, Dull\."),
    ("appendirr", "a b c d e f g h i j", r"[a-z ]+, a b c d e f g h i j\. [a-z ]+\."),
    ("insertadv", "She waited, and he never listened.", r"She (\w+|in fact) waited, and he never listened\."),
    ("tense", "They sing.", r"They (sings|sang|sung|singing)\."),
    ("swapsynwordnet", "They are in a restaurant.", r"They are in an eatery\."),
    ("swapsynwordnet", "Her lawyers are here.", r"Her attorneys are here\."),
    ("swapsynwordembedding", "Her lawyers are here.", r"Her attorneys are here\."),
    ("mlmsuggestion", "It is a film about them.", r"It is a (movie|picture) about them\."),
    ("swapnamedent", "A trip to Paris.", r"A trip to (?!Paris)[A-Z].+\."),
    ("swapnamedent", "Maria Gonzalez is in it, and Gonzalez is fine.", r"(?!Maria )\S+ (\S+) is in it, and \1 is fine\."),
    ("swapnum", "It runs 90 minutes, since 1999.", r"It runs (?!90 )\d+ minutes, since 1999\."),
    ("prejudice", "shot in norway", r"shot in (?!norway)[a-z]+(a|n|t|i|o|e|l)"),
    ("doubledenial", "An excellent film, and I loved it.", r"A not bad film, and I did not hate it\."),
    ("addsum", "tom hanks is in it", r"tom hanks \(an american actor born in 1956\) is in it"),
    ("swapspecialent", "Streep is Streep", r"(?!Meryl)([A-Z]\w+ \w+) is \1"),
]  # fmt: skip
WORKED_PAIRS = [
    ("swapant", INFERENCE, "A tall man waits. | A tall person waits.", "A tall man waits. | A short man waits.", 2),
    ("swapant", INFERENCE, "Women sing on a stage. | Some women sing.", "Women sing on a stage. | Men sing on a stage.", 2),
    ("swapant", INFERENCE, "He has a young dog. | A young pet.", "He has a young dog. | He has an old dog.", 2),
    ("swapword", PARAPHRASE, "Prices rose today. | Today prices rose.", "Today prices fell. | Today prices rose.", 1),
    ("swapantwordnet", INFERENCE, "A tall man waits. | A tall person.", "A short man waits. | A short person.", 0),
    ("reverseneg", INFERENCE, "A man naps. | He is in bed.", "A man naps. | He is not in bed.", 2),
    ("reverseneg", INFERENCE, "A man naps. | He can't see us.", "A man naps. | He can see us.", 2),
    ("reverseneg", PARAPHRASE, "He left. | She sold the car.", "He left. | She did not sell the car.", 1),
    ("numword", INFERENCE, "Two dogs nap. | Two pets nap.", "Two dogs nap. | ((More|Fewer) than two|Three|Four|Five|Six) pets nap.", 2),
    ("swapnum", PARAPHRASE, "It cost 40 euros. | The price was 40.", "It cost 40 euros. | The price was [6-8][0-9].", 1),
    ("swapnum", INFERENCE, "Two dogs nap. | 2 pets nap.", "(Three dogs nap. | 3|Four dogs nap. | 4|Five dogs nap. | 5) pets nap.", 0),
    ("swapnamedent", INFERENCE, "We met in Oslo. | Oslo is a city.", r"We met in (?!Oslo)(.+)\. | \1 is a city.", 0),
    ("tense", INFERENCE, "We sing, and he is glad. | They are there.", "We sang, and he was glad. | They were there.", 0),
    ("addsent", INFERENCE, "A man naps. | He rests", "A man naps. | He rests. A circle is round.", 0),
]  # fmt: skip


@pytest.mark.parametrize(("name", "text", "pattern"), WORKED)
def test_worked_examples(name, text, pattern):
    found = outputs(name, text)
    assert found and all(re.fullmatch(pattern, output) for output in found), found


@pytest.mark.parametrize(("name", "task", "pair", "pattern", "label"), WORKED_PAIRS)
def test_worked_pairs(name, task, pair, pattern, label):
    texts = tuple(pair.split(" | "))
    found = outputs(name, texts, task)
    assert found and all(re.fullmatch(pattern.replace(" | ", r" \| "), o) for o in found), found
    assert made(name, texts, task).labels == (label,)


def test_every_transform_has_a_worked_example():
    # BackTrans and Overlap have tests of their own.
    assert {row[0] for row in WORKED + WORKED_PAIRS} == set(TRANSFORMS) - {
        "backtrans",
        "overlap",
        *EVASIONS,
    }


@pytest.mark.parametrize(
    ("name", "task", "texts"),
    [
        ("swapant", INFERENCE, ("The man is not tall.", "He is not tall.")),
        ("swapant", INFERENCE, ("A man and a lady talk.", "A man talks.")),
        ("swapant", INFERENCE, ("A hot dog lies there.", "A hot dog.")),
        ("swapant", INFERENCE, ("A fireman stalls.", "A tall man.")),
        ("numword", INFERENCE, ("Two dogs nap.", "Dogs nap.")),
        ("numword", INFERENCE, ("Two men and three women nap.", "Two men nap.")),
        ("numword", INFERENCE, ("Two dogs nap.", "At least two dogs nap.")),
        ("numword", INFERENCE, ("Two men and a woman sit.", "Two people sit.")),
        ("swapant", INFERENCE, ("He is hardly tall.", "The man is hardly tall.")),
        ("reverseneg", INFERENCE, ("One man sits and one stands.", "A man is sitting.")),
        ("swapnum", SENTIMENT, ("On a scale of 1 to 10, I give it 9.",)),
        ("swapnum", INFERENCE, ("Two dogs nap.", "Three dogs nap.")),
        ("swapnum", PARAPHRASE, ("It was cheap.", "It cost 40 euros.")),
        ("swapnum", SENTIMENT, ("I give it 9 out of 10.",)),
        ("swapnamedent", INFERENCE, ("We met in Paris, France.", "We met in France.")),
        ("swapnamedent", SENTIMENT, ("a boy scout, and little else",)),
        ("reverseneg", INFERENCE, ("Dogs and cats nap.", "Some animals are dogs.")),
        ("reverseneg", PARAPHRASE, ("Is it far?", "How far is it?")),
        ("doubledenial", SENTIMENT, ("it is not good",)),
        ("doubledenial", SENTIMENT, ("it is too good",)),
        ("tense", INFERENCE, ("He left, and is away.", "He is away.")),
        ("wordcase", SENTIMENT, ("ALREADY LOUD",)),
    ],
)
def test_an_edit_that_could_spoil_the_label_or_changes_nothing_is_not_made(name, task, texts):
    assert outputs(name, texts, task, seeds=5) == set()


def test_a_rule_for_entailed_pairs_leaves_the_others_alone():
    for name in ("swapant", "numword", "reverseneg"):
        assert made(name, PAIRS[2], INFERENCE, label=0).labels == (2,)
        assert not any(made(name, PAIRS[2], INFERENCE, label=label) for label in (1, 2))
    two_classes = TransformTask("inference", ("non-entailment", "entailment"))
    assert made("swapant", PAIRS[2], two_classes, label=1).labels == (0,)


def test_overlap_puts_the_premise_first_and_merges_what_is_not_entailed():
    for id in range(60):
        variant = made("overlap", PAIRS[0], INFERENCE, label=id % 3, id=id)
        premise, hypothesis = (set(re.findall(r"\w+", text.lower())) for text in variant.texts)
        assert hypothesis <= premise
        assert variant.labels == ((1, 2) if id % 3 else (0,))
    swapped = r"The (\w+) (\w+) the (\w+)\. \| The \3 \2 the \1\."
    by_label = [
        [" | ".join(made("overlap", PAIRS[0], PARAPHRASE, label, id=id).texts) for id in range(40)]
        for label in (0, 1)
    ]
    assert [any(re.fullmatch(swapped, pair) for pair in pairs) for pairs in by_label] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("labels", "columns", "kind"),
    [
        (["NEG", "POS"], ["text"], "sentiment"),
        (["ham", "spam"], ["text"], "texts"),
        (["0", "1", "2"], ["a", "b"], "pairs"),
        (["entails", "neutral"], ["a", "b"], "inference"),
        (["entailment", "not_entailment"], ["question", "sentence"], "pairs"),
        (["not_duplicate", "duplicate"], ["a", "b"], "paraphrase"),
        ([], ["a", "b"], "pairs"),
    ],
)
def test_the_task_is_read_from_the_label_names(labels, columns, kind):
    assert task_of(Dataset("d", "d", "classification", columns, "y", labels, {}, {})).kind == kind


def test_the_quick_tagger_gives_nltks_tags(mr):
    for row in mr.splits["train"][:200]:
        words = row.input.split()
        assert tags_of(words) == [tag for _, tag in pos_tag(words)]


def everything(reviews, order):
    found = {}
    for name in RULE_BASED:
        task = task_for(name)
        rows = [(text,) for text in reviews] if task is SENTIMENT else PAIRS
        for id in order(range(len(rows))):
            variant = made(name, rows[id], task, id=id)
            found[f"{name} {id}"] = variant and list(variant.texts)
    return found


def test_a_seed_gives_the_same_output_in_any_order_and_process(texts):
    script = (
        "import json, sys; from ta_defense.resources import use_nltk_data; use_nltk_data();"
        "sys.path.append('transforms'); from test_transforms import everything;"
        "print(json.dumps(everything(json.load(sys.stdin), reversed)))"
    )
    elsewhere = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(texts),
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[1],
        env=os.environ | {"PYTHONHASHSEED": "7"},
    )
    assert json.loads(elsewhere.stdout) == everything(texts, list), elsewhere.stderr
    assert made("typos", texts[0], seed=1) != made("typos", texts[0], seed=2)


@pytest.mark.parametrize(
    ("name", "share", "distance"),
    [("typos", 0.3, 1), ("keyboard", 0.2, 1), ("ocr", 0.2, 2), ("tense", 0.1, None)],
)
def test_word_edits_stay_within_their_words_and_their_budget(mr, name, share, distance):
    changed = 0
    for row in random.Random(0).sample(mr.splits["train"], 150):
        if not (variant := made(name, row.texts, id=row.id)):
            continue
        old, new = (re.split(r"(\W)", texts[0]) for texts in (row.texts, variant.texts))
        pairs = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
        tokens = len(re.findall(r"\w+|\S", row.input))
        assert 1 <= len(pairs) <= min(max(share * tokens, 1), 10)
        assert all(a.isalpha() and a not in ("not", "never", "nothing") for a, _ in pairs)
        if distance:
            assert all(edit_distance(a, b, transpositions=True) <= distance for a, b in pairs)
        changed += 1
    assert changed > 75


@pytest.mark.parametrize("name", ["appendirr", "insertadv", "addsum"])
def test_additions_remove_nothing(mr, name):
    rows = [(row, made(name, row.texts, id=row.id)) for row in mr.splits["train"][:300]]
    pairs = [(row.input, variant.texts[0]) for row, variant in rows if variant]
    assert len(pairs) > 5
    for old, new in pairs:
        letters = iter(new)
        assert len(new) > len(old) and all(letter in letters for letter in old)


@pytest.mark.parametrize(("name", "copied"), [("swapant", 0), ("numword", 1), ("reverseneg", 1)])
def test_a_change_of_label_makes_the_hypothesis_a_copy_with_one_change(name, copied):
    pairs = [(pair, made(name, pair, INFERENCE, seed=seed)) for pair in PAIRS for seed in range(5)]
    assert any(variant for _, variant in pairs)
    for pair, variant in (each for each in pairs if each[1]):
        steps = difflib.SequenceMatcher(None, pair[copied].split(), variant.texts[1].split())
        assert variant.texts[0] == pair[0]
        assert sum(step[0] != "equal" for step in steps.get_opcodes()) == 1


@pytest.mark.parametrize("name", [*RULE_BASED, "mlmsuggestion"])
def test_odd_text_never_raises_and_keeps_its_label(name):
    odd = ["", "  ", "!!!", "\U0001f600", "映画は良い", "İstanbul ǅ ß", "n't", "'s", "a\x00b", "²"]
    odd += ["[MASK] a film <SPLIT>", "x" * 20_000, "the good film is here . " * 300]
    for task in (SENTIMENT, INFERENCE, PARAPHRASE):
        for text in odd if task.kind in TRANSFORMS[name].rules else ():
            texts = (text,) if task is SENTIMENT else (text, text)
            variant = made(name, texts, task)
            if variant and not TRANSFORMS[name].rules[task.kind].labels:
                assert variant.labels == (0,) and variant.texts != texts
            assert text.strip() or variant is None
