"""Attacking one model on a sample, into a result record and an example log."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import torch
from textattack import Attack
from textattack.shared import utils

from ta_defense.attacks import attack_settings, attack_title, build_attack, is_substitute
from ta_defense.data.examples import Example
from ta_defense.environment import hardware, versions
from ta_defense.evaluation.outcomes import Outcome, attack_example, example_seed
from ta_defense.evaluation.victims import Victim
from ta_defense.files import write_whole
from ta_defense.patching import replaced
from ta_defense.progress import say, track
from ta_defense.record import AttackResult, ModelInfo, Record, SampleInfo
from ta_defense.training.metrics import score


@dataclass(frozen=True)
class Attacks:
    """Which attacks to run, and how."""

    names: Sequence[str]
    resources: str
    device: torch.device
    perturb: str | None = None
    """Set for pairs alone."""
    score_shift: float | None = None
    """Set for regression alone."""

    def build(self, name: str, victim: Victim) -> Attack:
        return build_attack(
            name,
            victim.wrapper,
            self.resources,
            perturb=self.perturb or "both",
            score_shift=self.score_shift,
        )

    def settings(self, name: str) -> dict[str, str | float]:
        chosen = {"perturb": self.perturb, "score_shift": self.score_shift}
        return attack_settings(name, self.resources) | {k: v for k, v in chosen.items() if v}


def run_attacks(
    attacks: Attacks,
    victim: Victim,
    model: ModelInfo,
    examples: Sequence[Example],
    sample: SampleInfo,
    folder: Path,
) -> tuple[Record, Path]:
    """The log grows as each example ends. The record appears only when all is done."""
    path = folder / _file_name(attacks, victim, model, examples, sample)
    truncated = victim.count_truncated([example.input for example in examples])
    results = []
    with (
        path.with_suffix(".jsonl").open("w", encoding="utf-8") as log,
        replaced(utils, "device", attacks.device),
    ):
        for name in attacks.names:
            results.append(_run_one(attacks, name, victim, model.name, examples, sample.seed, log))
    record = Record(
        format_version=1,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        model=model,
        sample=sample,
        truncated=truncated,
        resources=attacks.resources,
        precision=victim.precision,
        versions=versions(),
        hardware=hardware(attacks.device),
        attacks=results,
    )
    write_whole(path, record.model_dump_json() + "\n")
    return record, path


def _file_name(
    attacks: Attacks,
    victim: Victim,
    model: ModelInfo,
    examples: Sequence[Example],
    sample: SampleInfo,
) -> str:
    """Only the very same evaluation gets the same name, and so replaces an earlier one."""
    identity = [
        model.fingerprint,
        victim.precision,
        sample.model_dump(),
        [example.label for example in examples],
        attacks.resources,
        {name: attacks.settings(name) for name in attacks.names},
    ]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    readable = re.sub(r"[^\w+-]+", "-", model.name).strip("-")[-60:]
    return f"{readable}-{digest[:10]}.json"


def _run_one(
    attacks: Attacks,
    name: str,
    victim: Victim,
    model_name: str,
    examples: Sequence[Example],
    seed: int,
    log: TextIO,
) -> AttackResult:
    attack, title = attacks.build(name, victim), attack_title(name)
    outcomes: list[Outcome] = []
    started = time.perf_counter()
    for example in track(examples, len(examples), f"{title} on {model_name}"):
        outcome = attack_example(attack, victim, example, example_seed(seed, name, example.id))
        print(json.dumps({"attack": name} | outcome.for_log()), file=log, flush=True)
        outcomes.append(outcome)
    seconds = time.perf_counter() - started
    survived = sum(outcome.verdict == "survived" for outcome in outcomes)
    say(f"{title} on {model_name}: {survived} of {len(outcomes)} survived ({seconds:.0f} s)")
    if failed := [outcome for outcome in outcomes if outcome.error]:
        say(f"  {len(failed)} raised an error, first row {failed[0].example.id}: {failed[0].error}")
    clean_scores, attacked_scores = _scores(outcomes, len(victim.labels))
    return AttackResult(
        attack=name,
        title=title,
        settings=attacks.settings(name),
        substitute=is_substitute(name, attacks.resources),
        seconds=seconds,
        clean_scores=clean_scores,
        attacked_scores=attacked_scores,
        examples=[outcome.for_record() for outcome in outcomes],
    )


def _scores(outcomes: list[Outcome], classes: int) -> tuple[dict[str, float], dict[str, float]]:
    rows = [
        (o.example.label, o.before, o.before if o.after is None else o.after)
        for o in outcomes
        if o.before is not None and not o.error
    ]
    if not rows:
        return {}, {}
    truth, before, after = zip(*rows, strict=True)
    return score(before, truth, classes), score(after, truth, classes)
