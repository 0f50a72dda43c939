"""One attack on one model's sample."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TextIO

import torch
from textattack import Attack

from ta_defense.attacks import attack_settings, attack_title, build_attack, is_substitute
from ta_defense.attacks.options import default_score_shift
from ta_defense.data.examples import Dataset
from ta_defense.evaluation.jobs import Job
from ta_defense.evaluation.outcomes import Outcome, attack_example, example_seed
from ta_defense.evaluation.victims import Victim
from ta_defense.progress import say, track
from ta_defense.record import AttackResult
from ta_defense.training.metrics import score


@dataclass(frozen=True)
class Attacks:
    """Which attacks to run, and how."""

    names: Sequence[str]
    resources: str
    device: torch.device
    perturb: str | None
    score_shift: float | None

    def fitted_to(self, dataset: Dataset) -> Self:
        """With `perturb` set for pairs alone, and `score_shift` for regression alone."""
        shift = None
        if dataset.task == "regression":
            scores = [row.label for rows in dataset.splits.values() for row in rows]
            shift = self.score_shift or default_score_shift(scores)
        perturb = self.perturb if len(dataset.text_columns) == 2 else None
        return replace(self, perturb=perturb, score_shift=shift)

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


def run_attack(attacks: Attacks, name: str, job: Job, log: TextIO) -> AttackResult:
    victim, title = job.victim, attack_title(name)
    attack, task = attacks.build(name, victim), f"{title} on {job.model.name}"
    outcomes: list[Outcome] = []
    started = time.perf_counter()
    for example in track(job.examples, len(job.examples), task):
        outcome = attack_example(
            attack, victim, example, example_seed(job.sample.seed, name, example.id)
        )
        print(json.dumps({"attack": name} | outcome.for_log()), file=log, flush=True)
        outcomes.append(outcome)
    seconds = time.perf_counter() - started
    survived = sum(outcome.verdict == "survived" for outcome in outcomes)
    say(f"{task}: {survived} of {len(outcomes)} survived ({seconds:.0f} s)")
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
