"""Each evasion can be undone by its reader, and every transform keeps what `--protect` names."""

import json
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from support import evaluated, log_of, write_csv
from textattack.augmentation import Augmenter

import ta_defense
from ta_defense.attacks import resolve_attacks
from ta_defense.data.examples import Example
from ta_defense.transforms import translation
from ta_defense.transforms.applying import variant_of
from ta_defense.transforms.catalog import EVASIONS, TRANSFORMS, transforms_for
from ta_defense.transforms.look_alikes import look_alikes
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import TransformTask

SENTIMENT = TransformTask("sentiment", ("negative", "positive"))
INFERENCE = TransformTask("inference", ("entailment", "neutral", "contradiction"))
OFFER = "Claim your FREE prize (it is a Holiday) today!"
PROTECT = (r"https?://\S+", r"\d+", r"\{\w+\}")
FILTER = """
import ta_defense

class Filter(ta_defense.Victim):
    labels = ("ham", "spam")
    traits = ta_defense.Traits(outputs="logits", batchable=True)

    def scores(self, texts):
        return [[0.5, float("prize" in text.lower())] for text in texts]

model = Filter()
"""


def made(name, *texts, task=SENTIMENT, seed=0, id=0, protect=(), translators=()):
    helpers = Helpers("portable", translators=translators)
    variant = variant_of(Example(id, texts, 0), name, task, seed, helpers, protect)
    return variant and variant.texts


def without(category, text):
    return "".join(each for each in text if unicodedata.category(each) != category)


def selected_byte(selector):
    return int(unicodedata.name(selector).removeprefix("VARIATION SELECTOR-")) - 1


def in_latin(text):
    return text.translate({ord(o): own for own, others in look_alikes().items() for o in others})


READERS = {
    "lookalikes": in_latin,
    "invisible": lambda text: without("Cf", text),
    "fullwidth": lambda text: unicodedata.normalize("NFKC", text),
    "accents": lambda text: without("Mn", unicodedata.normalize("NFD", text)),
    "spacedletters": lambda text: " ".join(word.replace(" ", "") for word in text.split("   ")),
    "leetspeak": lambda text: text.translate(str.maketrans("4310", "aeio")).replace("Ree", "REE"),
    "reversed": lambda text: re.sub("\u202e(.*?)\u202c\u200e", lambda m: m[1][::-1], text),
    "hiddenintags": lambda text: "".join(chr(ord(each) - 0xE0000) for each in text),
    "hiddeninselectors": lambda text: bytes(map(selected_byte, text[1:])).decode(),
    "chunks": lambda text: " ".join(word.replace(" ", "") for word in text.split("   ")),
}


def test_hidden_padding_adds_much_and_shows_nothing():
    (padded,) = made("hiddenpadding", OFFER)
    assert without("Cf", padded) == f"{OFFER} " and len(padded) > 10 * len(OFFER)


@pytest.mark.parametrize("name", READERS)
def test_an_evasion_hides_the_words_and_loses_nothing(name):
    (single,) = made(name, OFFER)
    assert "prize" not in single and READERS[name](single) == OFFER
    pair = made(name, OFFER, "Nothing costs money", task=TransformTask("pairs", regression=True))
    assert [*map(READERS[name], pair)] == [OFFER, "Nothing costs money"]
    assert "money" not in pair[1]
    (augmented,) = Augmenter(ta_defense.build_transformation(name, protect=r"\d+")).augment(
        f"{OFFER} 87121"
    )
    assert "prize" not in augmented and augmented.endswith(" 87121")


def test_an_evasion_is_seeded_by_its_row():
    assert made("accents", OFFER, id=1) == made("accents", OFFER, id=1)
    assert len({made("accents", OFFER, id=i, seed=s) for i in (0, 1) for s in (0, 1)}) == 4


@pytest.mark.parametrize("family", ["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono"])
def test_look_alikes_are_drawn_like_their_letters(family):
    font = ImageFont.truetype(str(font_manager.findfont(family, fallback_to_default=False)), 64)

    def overlap(*letters):
        images = [Image.new("1", (96, 96)) for _ in letters]
        for image, letter in zip(images, letters, strict=True):
            ImageDraw.Draw(image).text((48, 70), letter, fill=1, font=font, anchor="ms")
        first, second = map(np.array, images)
        return (first & second).sum() / (first | second).sum()

    assert set("aceiopsxyABCEHIMOPT") <= set(look_alikes())
    overlaps = {o: overlap(own, o) for own, others in look_alikes().items() for o in others}
    assert {other: share for other, share in overlaps.items() if share < 0.7} == {}
    assert overlap("r", "\N{CYRILLIC SMALL LETTER GHE}") < 0.7


def test_the_groups_are_apart():
    assert resolve_attacks("Evasions,accents") == ([], [*READERS, "hiddenpadding"])
    assert resolve_attacks("all")[1] == ["textflint"]
    assert set(transforms_for(SENTIMENT)).isdisjoint(EVASIONS)


@pytest.mark.parametrize("name", [name for name, each in TRANSFORMS.items() if not each.helper])
def test_protected_spans_stay_whole_and_apart(name):
    text = "{name} says Tom Hanks is not waiting for 12 tall lawyers at http://win.example/great."
    other = "Please, two beautiful women are waiting in Paris, because they really want 87121"
    task = SENTIMENT if "sentiment" in TRANSFORMS[name].rules else INFERENCE
    if task.kind not in TRANSFORMS[name].rules:
        task = TransformTask("paraphrase", ("paraphrase", "non-paraphrase"))
    rows = [(text,), (other,)] if task is SENTIMENT else [(text, other), (other, other)]
    for texts, seed in ((texts, seed) for texts in rows for seed in range(5)):
        new = made(name, *texts, task=task, seed=seed, protect=PROTECT)
        if name in (*EVASIONS, "wordcase", "punctuation", "appendirr", "typos", "addsent"):
            assert new
        for before, after in zip(texts, new or texts, strict=True):
            kept = [word for word in before.split() if re.fullmatch("|".join(PROTECT), word)]
            assert kept and set(kept) <= set(after.split())


def test_a_disguise_does_not_lengthen_a_match():
    protect = (r"\d[\d ]*\d",)
    assert made("leetspeak", "Ring 0800 123 and claim", protect=protect) == (
        "R1ng 0800 123 and cl41m",
    )


def test_backtrans_keeps_a_sentence_that_would_lose_its_number(monkeypatch):
    def translated(sentence, translator, device):
        return sentence.replace("Call", "Ring").replace("87121", "87,121")

    monkeypatch.setattr(translation, "_translated", translated)
    options = {"translators": ("there", "back"), "protect": (r"\d+",)}
    assert made("backtrans", "Call 87121 now. Call 500 friends.", **options) == (
        "Call 87121 now. Ring 500 friends.",
    )


def test_eval_records_protection_and_keeps_evasions_out_of_textflints_mean(cli):
    rows = [(f"Claim your prize on 8712{i} today", "spam") for i in range(4)]
    data = write_csv(Path("sms.csv"), ["text", "label"], [*rows, ("See you later", "ham")])
    for name in ("filter.py", "other.py"):
        Path(name).write_text(f"{FILTER}# {name}")
    common = ["--dataset", data, "--only-label", "spam", "--attacks"]
    plain = evaluated(cli, "filter.py", *common, "evasions,wordcase,punctuation")
    assert [row["accuracy_under_attack"] for row in plain] == [0] * 10 + [1, 1, 1]
    assert all(list(row["settings"]) == ["texts"] for row in plain)
    evaluated(cli, "other.py", *common, "evasions")
    table = ta_defense.rank(detail=True)
    assert re.search(r"TextFlint mean\W+filter\D+100\.0\W+100\.0", table)
    ranks = {row["model"]: row["rank"] for row in json.loads(ta_defense.rank(format="json"))}
    assert sorted(ranks.values(), key=bool) == [None, 1]
    assert "HiddenInTags" in ta_defense.rank(format="html")

    (kept,) = evaluated(cli, "filter.py", *common, "fullwidth", "--protect", "prize")
    (bare,) = evaluated(cli, "filter.py", *common, "fullwidth")
    assert (kept["accuracy_under_attack"], bare["accuracy_under_attack"]) == (1, 0)
    assert kept["settings"]["protect"] == "prize" and kept["record"] != bare["record"]
    assert "whatever matches prize" in ta_defense.rank(kept["record"])
    assert all(" prize " in line["perturbed"][0] for line in log_of(kept))
