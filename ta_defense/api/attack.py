"""`attack` puts one input under each attack."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ta_defense.attacks import require_attacks, resolve_attacks
from ta_defense.attacks.catalog import note_unbounded
from ta_defense.attacks.options import check_task_options, checked_limits, default_score_shift
from ta_defense.data.examples import Example, ModelInput, sides_of
from ta_defense.resources import active_profile
from ta_defense.support.errors import InputError
from ta_defense.support.patching import collector_paused
from ta_defense.transforms.catalog import ALL_TRANSFORMS
from ta_defense.victims.decisions import ScoreShift
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.one_label import OneLabel
from ta_defense.victims.spec import Loading, stock_probes


def attack(
    model: object,
    text: ModelInput,
    attacks: str | Sequence[str] | None = "all",
    *,
    flagged: str | None = None,
    seed: int = 0,
    perturb: str = "second",
    score_shift: float | None = None,
    protect: str | Sequence[str] = (),
    max_edits: int | None = None,
    device: str | None = None,
    resources: str | None = None,
) -> list[dict[str, Any]]:
    """Try to change the model's own prediction on a text, or on a tuple of two.

    Each attack gives a dict of `attack`, `substitute`, `verdict` (`broken`, `survived` or
    `error`), the `original` and `perturbed` texts, the predictions `before` and `after`,
    `queries`, `error`, and `untried` if the attack proposes no change to the text.

    Of a multi-label model, `flagged` names the label that the text is to lose, or to gain.
    """
    names, transforms = resolve_attacks("all" if attacks is None else attacks)
    if not names or set(transforms) - {ALL_TRANSFORMS}:
        raise InputError(
            "Transforms need labelled examples, so they run in `ta-defense eval`. "
            "To see them at work: ta-defense list transforms --examples"
        )
    check_task_options(perturb, score_shift)
    patterns = checked_limits(protect, max_edits)
    profile = active_profile(resources)
    require_attacks(names, profile)
    note_unbounded(names, max_edits)
    (spec,) = find_victims([model])

    with collector_paused():
        from ta_defense.models.loading import pick_device
        from ta_defense.search.attack_setup import AttackSetup
        from ta_defense.search.engine import attack_examples
        from ta_defense.speed.seeding import example_seed, seeded

    label = None if flagged is None else str(flagged)
    where = pick_device(device)
    probes = (text, *stock_probes(len(sides_of(text))))
    victim = replace(spec, loading=Loading(probes, label=label)).load(where)
    if label is not None and not isinstance(victim, OneLabel):
        raise InputError(f"{spec.name} is no multi-label model. Leave out --flagged.")
    if not victim.labels:
        score_range = getattr(getattr(victim.model, "config", None), "score_range", None)
        victim = victim.deciding(ScoreShift(score_shift or default_score_shift(score_range)))

    def shown(prediction: float | None) -> str | float | None:
        if prediction is None or not victim.labels:
            return prediction
        return victim.labels[int(prediction)]

    setups = [
        AttackSetup.of(name, profile, where, perturb, protect=patterns, max_edits=max_edits)
        for name in names
    ]
    substitutes = {setup.name: setup.check(victim) for setup in setups}
    outcomes = {}
    for setup in setups:
        name = setup.name
        # With the attack's own seed, or a randomised model could disagree with its own label.
        with seeded(example_seed(seed, name, 0)):
            example = Example(0, sides_of(text), victim.prediction(text))
        (outcomes[name],) = attack_examples(setup, victim, [example], seed)
    return [
        {
            "attack": name,
            "substitute": substitutes[name],
            "verdict": outcome.verdict,
            "original": outcome.example.texts,
            "perturbed": outcome.perturbed,
            "before": shown(outcome.before),
            "after": shown(outcome.after),
            "untried": outcome.untried,
            "queries": outcome.queries,
            "error": outcome.error,
        }
        for name, outcome in outcomes.items()
    ]
