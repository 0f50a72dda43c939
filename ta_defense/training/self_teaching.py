"""In self-teaching, a trained classifier labels more texts, and is trained on its own answers."""

from collections.abc import Sequence

from ta_defense.data.copies import copy_key
from ta_defense.data.examples import Example, sides_of
from ta_defense.inference.predictor import Predictor
from ta_defense.models.label_thresholds import passing
from ta_defense.support.progress import say
from ta_defense.training.plan import Plan, Rows


def new_texts(plan: Plan, rows: Rows) -> list[Example]:
    """Return the plan's unlabelled texts, less the copies of any row that the run has."""
    if not plan.unlabelled:
        return []
    known: set[str] = set()
    for row in (*rows.train, *rows.validation, *rows.test):
        known |= {copy_key(row.texts), copy_key(row.original or row.texts)}
    kept = []
    for index, texts in enumerate(map(sides_of, plan.unlabelled)):
        if (key := copy_key(texts)) not in known:
            known.add(key)
            kept.append(Example(index, texts, label=0))
    if left_out := len(plan.unlabelled) - len(kept):
        say(f"Left out {left_out:,} unlabelled texts that are repeated or in the dataset.")
    return kept


def self_labelled(examples: Sequence[Example], teacher: Predictor) -> list[Example]:
    """Give each example the teacher's class, labels or score."""
    outputs = teacher.logits([example.input for example in examples])
    if teacher.head == "multi-label":
        marks = passing(outputs, teacher.labels, teacher.thresholds)
        labels = list(map(tuple, marks.astype(int).tolist()))
    else:
        labels = (outputs.argmax(1) if teacher.labels else outputs[:, 0]).tolist()
    pairs = zip(examples, labels, strict=True)
    return [Example(example.id, example.texts, label) for example, label in pairs]
