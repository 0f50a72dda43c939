"""A result record describes its model with what is gathered here."""

from contextlib import suppress
from pathlib import Path

from ta_defense.inference.run_folder import RECIPE_FILE
from ta_defense.records.schema import ModelInfo
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import InputError
from ta_defense.support.formats import read_yaml
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import OwnThreshold
from ta_defense.victims.identity import weights_digest
from ta_defense.victims.spec import VictimSpec


def describe_model(spec: VictimSpec, victim: Victim) -> ModelInfo:
    """Describe a victim that `spec` is pinned to."""
    assert spec.identity
    threshold = victim.decision.threshold
    is_its_own = isinstance(victim.decision, OwnThreshold)
    model = ModelInfo(
        name=spec.name,
        fingerprint=weights_digest(victim, spec.code()),
        identity=spec.identity.stored(),
        # Two models at their own thresholds are compared, as any two at their own decisions are.
        threshold=None if is_its_own else threshold,
        randomised=victim.traits.randomised,
    )
    if threshold is not None:
        model.notes.append(f"predicts {victim.labels[1]} from a probability of {threshold:g}")
    if run := spec.run:
        model.recipe, model.base, model.seed = run.recipe, run.model, run.seed
        model.training_seconds = run.seconds
        model.trained_on = run.data.fingerprint[:12] if run.data else None
        model.notes += run.all_notes()
        model.baseline, model.started_from = run.baseline, run.started_from
        model.trained_against, model.noise_resembles = run.trained_against, run.noise_resembles
        model.has_substitute_vectors = run.substitute_vectors is not None
        model.trained_on_a_subset = run.trained_on_a_subset
        model.training = _settings_digest(spec.run_folder)
    return model


def _settings_digest(run: Path) -> str | None:
    # The model opens without that file, so a damaged one stops nothing.
    with suppress(OSError, InputError, TypeError):
        recipe = read_yaml(run / RECIPE_FILE, "recipe")
        settings = {k: v for k, v in recipe.items() if k not in ("seed", "description", "dataset")}
        return digest_of(settings)[:12]
    return None
