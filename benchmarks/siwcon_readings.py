"""Measure other readings of the SIWCon paper, under DeepWordBug on MR's validation split.

Runs and attacked examples already in --out are kept, so it can be stopped and started again.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from doc_tables import MINILM, table
from gains import BySeed, gain
from torch import Tensor

import ta_defense
from ta_defense.defenses import base
from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.leaderboard.page.glossary import model_title
from ta_defense.models.interface import represent
from ta_defense.records.schema import read_record
from ta_defense.records.summaries import survivors
from ta_defense.schemas.recipe import WORD_FAMILIES
from ta_defense.support.files import safe_name
from ta_defense.support.patching import replaced
from ta_defense.training import step, trainer

_ATTACK = "deepwordbug"


def _pooled(model: Any, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    logits, cls = represent(model, batch)
    return logits, model.base_model.pooler(cls[:, None])


@contextmanager
def _on_pooled_output() -> Iterator[None]:
    with replaced(step, "represent", _pooled), replaced(base, "represent", _pooled):
        yield


@contextmanager
def _keeping_last_epoch() -> Iterator[None]:
    """Keep the last epoch, since choosing the best on validation could undo a longer training."""
    end_epoch = trainer.DefenseTrainer._end_epoch

    def as_the_best(self: trainer.DefenseTrainer, scores: dict[str, float]) -> None:
        self._best_score = -math.inf
        end_epoch(self, scores)

    with replaced(trainer.DefenseTrainer, "_end_epoch", as_the_best):
        yield


@dataclass(frozen=True)
class Reading:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    recipe: str = "siwcon"
    context: Callable[[], AbstractContextManager[None]] = nullcontext
    """A patch for the part of the reading that no recipe setting can express."""


# Each is compared with the last `normal` above it.
_SHIPPED = [Reading("normal", recipe="normal"), Reading("ours")]
_WORD_MODELS = [
    *_SHIPPED,
    Reading("one word", {"max_removed": 1}),
    Reading("milder temperature", {"temperature": 0.1}),
]
_TRANSFORMERS = [
    *_SHIPPED,
    Reading("summed", {"alpha": 32 * 0.005}),  # A batch has 32 rows.
    Reading("pooled", context=_on_pooled_output),
    Reading("normal for six epochs", {"epochs": 6}, "normal", _keeping_last_epoch),
    Reading("six epochs", {"epochs": 6}, context=_keeping_last_epoch),
]


def trained(reading: Reading, model: str, out: Path) -> Path:
    run = out / safe_name(f"{Path(model).name}-{reading.name}")
    settings = reading.settings | {"mixed_precision": model not in WORD_FAMILIES}
    if not is_run(run):
        with reading.context():
            ta_defense.train(
                reading.recipe, model=model, dataset="mr", out=run, settings=settings, resume=True
            )
    return run


def survival(run: Path, rows: int) -> list[BySeed]:
    """Return which rows survive the attack, before the audit and after it."""
    (row,) = ta_defense.evaluate(run, _ATTACK, split="validation", n=rows, out=run.parent)
    (result,) = read_record(Path(row["record"])).attacks
    return [{0: 100.0 * survivors(result, audited)} for audited in (False, True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MINILM)
    parser.add_argument("-n", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path("outputs/readings"))
    arguments = parser.parse_args()

    rows = []
    for reading in _WORD_MODELS if arguments.model in WORD_FAMILIES else _TRANSFORMERS:
        folder = trained(reading, arguments.model, arguments.out)
        run, scores = read_run(folder), survival(folder, arguments.n)
        if reading.recipe == "normal":
            baseline = scores
        row = [reading.name, f"{run.best_epoch} of {len(run.epochs)}"]
        row.append(f"{100 * run.epochs[run.best_epoch - 1]['accuracy']:.1f}")
        for theirs, ours in zip(baseline, scores, strict=True):
            row += [f"{ours[0].mean():.1f}", "" if ours is theirs else str(gain(theirs, ours))]
        rows.append(row)
    header = [
        model_title(arguments.model),
        "Epoch kept",
        "Clean",
        "DeepWordBug",
        "Gain",
        "Audited",
        "Gain",
    ]
    print(table(header, rows, text_columns=1), end="")


if __name__ == "__main__":
    main()
