"""This module writes the files of a run folder once its model is trained."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from transformers import PreTrainedModel

from ta_defense.data.seen_rows import SeenRows
from ta_defense.guards.storage import recipe_settings, stored_guards
from ta_defense.inference.run_folder import FORMAT_VERSION, Run
from ta_defense.models.interface import labels_of
from ta_defense.models.pair_model import PairModel
from ta_defense.models.word_models import WordModel
from ta_defense.training.lineage import Lineage
from ta_defense.training.plan import Plan, Rows
from ta_defense.training.run_files import training_data, write_companions, write_run

if TYPE_CHECKING:
    from ta_defense.training.trainer import DefenseTrainer


def save_model(folder: Path, plan: Plan, trainer: "DefenseTrainer", seen: SeenRows) -> None:
    """Write every file but `run.json`. The recipe is written with all its defaults filled in."""
    trainer.model_wrapper.model.save_pretrained(folder)
    trainer.model_wrapper.tokenizer.save_pretrained(folder)
    defenses = {
        name: defense.model_dump(mode="json")
        for name, defense in zip(plan.defenses, trainer.defenses, strict=True)
    }
    guards = {guard.name: recipe_settings(guard) for guard in plan.guards}
    recipe = plan.recipe.model_copy(update={"defenses": defenses, "guards": guards})
    write_companions(folder, recipe.to_yaml(), seen)


def write_run_file(
    folder: Path,
    plan: Plan,
    rows: Rows,
    lineage: Lineage,
    trainer: "DefenseTrainer",
    *,
    test: dict[str, float],
    truncated: int,
    seconds: float,
) -> None:
    """Write `run.json`, which describes the training and lists the folder's other files."""
    recipe, data, model = plan.recipe, plan.data, trainer.model_wrapper.model
    subset_notes = rows.subset_notes(data)
    notes = list(subset_notes)
    if rows.self_labelled:
        notes.append(f"also trained on {rows.self_labelled:,} texts that it labelled itself")
    if trainer.attacks_found_nothing:
        notes.append("its adversarial training found no example to train on")
    attacks = [defense.trains_against() for defense in trainer.defenses]
    resembled = [defense.noise_resembles for defense in trainer.defenses]
    run = Run(
        format_version=FORMAT_VERSION,
        recipe=recipe.name,
        baseline=recipe.baseline,
        defenses=list(plan.defenses),
        model=Path(recipe.model).resolve().name if Path(recipe.model).exists() else recipe.model,
        seed=recipe.seed,
        labels=list(labels_of(model)),
        opens_with="transformers" if _is_ordinary(model) else "ta_defense.Predictor",
        data=training_data(
            data, plan.reading, plan.label_map, plan.partition, len(rows.train), truncated
        ),
        notes=notes,
        inherited_notes=lineage.notes,
        started_from=lineage.digest,
        substitute_vectors=lineage.substitute_vectors,
        trained_on_a_subset=bool(subset_notes),
        trained_against=_distinct(lineage.trained_against, *attacks),
        noise_resembles=_distinct(lineage.noise_resembles, *resembled),
        epochs=trainer.history,
        best_epoch=trainer.best_epoch,
        test=test,
        seconds=seconds,
    )
    write_run(folder, run)


def _distinct(*groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _is_ordinary(model: PreTrainedModel) -> bool:
    """Say whether plain `transformers` gives the answers that `Predictor` gives."""
    return not isinstance(model, WordModel | PairModel) and not stored_guards(model.config)
