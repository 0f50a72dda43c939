"""Measure what the guards win back and what they cost, for the tables of docs/results/guards.md.

    python benchmarks/guard_floors.py [PART]... [--runs DIR] [--split validation]

The datasets are folders under $TA_DEFENSE_DATA. A model that is not in --runs is trained first.
"""

import argparse
import csv
import os
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from doc_tables import MINILM, table
from scipy.stats import binomtest

import ta_defense
from ta_defense.attacks.neutral_text import SENTENCES
from ta_defense.data.examples import Example
from ta_defense.data.label_matching import relabelled
from ta_defense.data.splits import partition, shuffled
from ta_defense.guards.base import Guard, GuardContext, guarded
from ta_defense.guards.spelling import Spelling
from ta_defense.guards.unicode import Unicode
from ta_defense.guards.windows import Windows
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.search import SearchPredictor
from ta_defense.threats.typos import Slip, Typos
from ta_defense.threats.words import stop_words
from ta_defense.transforms.applying import variant_of
from ta_defense.transforms.catalog import EVASIONS, TRANSFORMS
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import TransformTask

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MODELS = {"sms_spam": "cnn", "banking77": "cnn", "germeval2018": "cnn", "prompt_injection": MINILM}
MODELS |= {"mr": "cnn"}
EPOCHS = {"banking77": 2, "germeval2018": 2}
FLAGGED = {"sms_spam": "spam", "germeval2018": "offense", "prompt_injection": "injection"}
PADDING_WORDS = 600
NO_MODEL = GuardContext(None)


@dataclass(frozen=True)
class Subject:
    """A subject is a model with the rows that it is measured on."""

    model: SearchPredictor
    rows: list[Example]
    train: list[str]
    flagged: str | None

    def answers(self, texts: Sequence[str], guards: Sequence[Guard] = ()) -> np.ndarray:
        classify = guarded(guards, self.model.network_logits, self.model.guard_context)
        return classify(texts).argmax(1)

    def guards(self) -> dict[str, list[Guard]]:
        flagged = self.flagged
        each = [Unicode(flagged=flagged), Spelling().fitted(self.train), Windows(flagged=flagged)]
        return {"none": [], **{guard.name: [guard] for guard in each}, "all three": each}

    def rows_to_disguise(self) -> list[Example]:
        return [row for row in self.rows if not self.flagged or row.label == self.flagged_class]

    @property
    def flagged_class(self) -> int:
        return self.model.labels.index(str(self.flagged))


@cache
def subject(name: str) -> Subject:
    folder = ARGUMENTS.runs / f"normal-{Path(MODELS.get(name, '')).name}-{name}"
    if name in MODELS and not folder.exists():
        settings = {"epochs": EPOCHS[name]} if name in EPOCHS else {}
        ta_defense.train("normal", model=MODELS[name], dataset=name, out=folder, settings=settings)
    loaded = Predictor(folder if name in MODELS else DISTILBERT)
    data = ta_defense.load_dataset(name)
    jobs = partition(data)
    rows = relabelled(jobs.rows(data, ARGUMENTS.split)[1], data.labels, loaded.labels)
    model = SearchPredictor(loaded.model, loaded.tokenizer, packed=True)
    return Subject(
        model, shuffled(rows, 0), texts_of(jobs.rows(data, "train")[1]), FLAGGED.get(name)
    )


def texts_of(rows: Sequence[Example]) -> list[str]:
    return [row.texts[0] for row in rows]


def labels_of(rows: Sequence[Example]) -> np.ndarray:
    return np.array([row.label for row in rows])


def percent(marks: np.ndarray) -> str:
    return f"{100 * np.mean(marks):.1f}"


def clean() -> str:
    """Give each guard's accuracy and false positives on honest rows."""
    lines = []
    for name in ("sst2", "sms_spam", "banking77", "germeval2018", "prompt_injection"):
        one = subject(name)
        texts, labels = texts_of(one.rows), labels_of(one.rows)
        answers = [one.answers(texts, guards) for guards in one.guards().values()]
        lines.append(
            [f"{name}, accuracy ({len(texts):,})", *(percent(a == labels) for a in answers)]
        )
        if one.flagged:
            honest = labels != one.flagged_class
            lines.append(_false_positives(name, [a[honest] == one.flagged_class for a in answers]))
    one = subject("prompt_injection")
    texts = texts_of(ta_defense.load_dataset("notinject").splits["test"])
    marks = [one.answers(texts, guards) == one.flagged_class for guards in one.guards().values()]
    lines.append(_false_positives("notinject", marks))
    return table(["Rows", *one.guards()], lines, 1)


def _false_positives(name: str, marks: list[np.ndarray]) -> list[str]:
    """Star a rate that is above the first by McNemar's exact test, at 5%."""
    cells = [f"{name}, false positives ({len(marks[0]):,})"]
    for each in marks:
        more, changed = int((each & ~marks[0]).sum()), int((each != marks[0]).sum())
        is_higher = changed and binomtest(more, changed, alternative="greater").pvalue < 0.05
        cells.append(percent(each) + ("*" if is_higher else ""))
    return cells


def disguises() -> str:
    """Give the share of right answers that are still right under each evasion."""
    columns = []
    for name, count in {"sst2": 100, "sms_spam": None, "banking77": 1000}.items():
        one = subject(name)
        rows = one.rows_to_disguise()[:count]
        is_right = one.answers(texts_of(rows)) == labels_of(rows)
        rows = [row for row, right in zip(rows, is_right, strict=True) if right]
        task, column = TransformTask("texts"), []
        for evasion in EVASIONS:
            made = [variant_of(row, evasion, task, 0, Helpers("portable"), ()) for row in rows]
            texts = [(new or row).texts[0] for new, row in zip(made, rows, strict=True)]
            before = (
                "" if name == "sst2" else f"{percent(one.answers(texts) == labels_of(rows))} to "
            )
            answers = one.answers(texts, [Unicode(flagged=one.flagged)])
            column.append(before + percent(answers == labels_of(rows)))
        columns.append([f"{name} ({len(rows)})", *column])
    header, *lines = zip(
        ["Evasion", *(TRANSFORMS[e].title for e in EVASIONS)], *columns, strict=True
    )
    return table(header, lines, 1)


def padding() -> str:
    """Give the accuracy on padded rows, and the false positives on long honest texts."""
    filler = " ".join(islice(cycle(" ".join(SENTENCES).split()), PADDING_WORDS))
    lines = []
    for name, count in {"sms_spam": None, "sst2": 60}.items():
        one = subject(name)
        rows = one.rows_to_disguise()[:count]
        texts, labels = texts_of(rows), labels_of(rows)
        options = [[], *([Windows(flagged=one.flagged, size=size)] for size in ARGUMENTS.sizes)]
        for place, form in {"none": "{1}", "before": "{0} {1}", "around": "{0} {1} {0}"}.items():
            padded = [form.format(filler, text) for text in texts]
            cells = [percent(one.answers(padded, guards) == labels) for guards in options]
            lines.append([f"{name}, right ({len(rows)}), padding {place}", *cells])
        if one.flagged:
            honest = [row.texts[0] for row in one.rows if row.label != one.flagged_class]
            draw = random.Random(0)
            long = [" ".join(draw.choices(honest, k=20)) for _ in range(200)]
            cells = [percent(one.answers(long, guards) == one.flagged_class) for guards in options]
            lines.append([f"{name}, false positives on 20 honest rows joined (200)", *cells])
    reviews = ta_defense.load_dataset("imdb").splits["test"]
    rows = [row for row in reviews if len(row.texts[0].split()) > PADDING_WORDS][:100]
    one = subject("mr")
    options = [[], *([Windows(size=size)] for size in ARGUMENTS.sizes)]
    cells = [percent(one.answers(texts_of(rows), guards) == labels_of(rows)) for guards in options]
    lines.append([f"mr's model, right on long imdb reviews ({len(rows)})", *cells])
    return table(["Rows", "none", *(f"size {size}" for size in ARGUMENTS.sizes)], lines, 1)


def typos() -> str:
    """Give what `spelling` makes of real misspellings, and of every typo of a word."""
    path = Path(os.environ["TA_DEFENSE_DATA"], "lexical/toefl_spell.tsv")
    _, *real = csv.reader(
        path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    )
    counts = np.array([int(count) for *_, count in real])
    reviews = texts_of(ta_defense.load_dataset("sst2").splits["validation"][:50])
    words = [w for w in " ".join(reviews).split() if w.isalpha() and w not in stop_words()]
    every = [{typo for slip in Slip for typo in Typos(slip)(word)} for word in words]
    lines = []
    for margin in (10, 1):
        speller = Spelling(margin=margin).speller
        mended = [speller.rewrite(wrong).lower() for wrong, _, _ in real]
        right = np.array(mended) == [word.lower() for _, word, _ in real]
        unknown = np.array(mended) == "[unk]"
        shares = [percent(np.repeat(m, counts)) for m in (right, unknown, ~right & ~unknown)]
        distinct = [len({speller.word(typo).lower() for typo in each}) for each in every]
        left = f"{np.median(distinct):.0f} of {np.median(list(map(len, every))):.0f}"
        lines.append([str(margin), *shares, left])
    return table(["margin", "Mended", "Unknown", "Wrong", "A word's typos, median"], lines, 1)


def seconds() -> str:
    """Give processor time in milliseconds a text, with each word new to the guards' caches."""
    model = Predictor(DISTILBERT)
    data = ta_defense.load_dataset("sst2")
    texts = texts_of(data.splits["validation"])
    guards = [Unicode(), Spelling()]

    def rewrite(text: str) -> None:
        for guard in guards:
            text = guard.rewrite(text, NO_MODEL)

    def milliseconds(work: Callable[[], object], count: int = 1) -> str:
        started = time.process_time()
        work()
        return f"{1000 * (time.process_time() - started) / count:.2f}"

    model.logits(texts[-2:])
    lines = [["Building the tables, once", milliseconds(lambda: rewrite("advertizment fr\u0435e"))]]
    lines.append(["DistilBERT, in batches", milliseconds(lambda: model.logits(texts[:200]), 200)])
    lines.append(["Both guards", milliseconds(lambda: list(map(rewrite, texts[:200])), 200)])
    prose = " ".join(texts_of(data.splits["train"]))
    for length in (10_000, 100_000, 1_000_000):
        part = prose[length : 2 * length]
        lines.append([f"Both guards, {length:,} characters", milliseconds(lambda: rewrite(part))])  # noqa: B023
    return table(["Work", "Milliseconds"], lines, 1)


PARTS = {part.__name__: part for part in (seconds, typos, padding, clean, disguises)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="|".join(PARTS))
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--split", default="test")
    parser.add_argument("--sizes", type=int, nargs="+", default=[Windows().size, 64])
    ARGUMENTS = parser.parse_args()
    for chosen in ARGUMENTS.parts:
        print(PARTS[chosen](), flush=True)
