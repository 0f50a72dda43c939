"""Tabulate each class's figure under each defense, for docs/results/defenses.md."""

from statistics import fmean

from doc_tables import table
from measured import CLEAN, Measured

from ta_defense.api.train import resolved_recipe
from ta_defense.leaderboard.page.glossary import model_title
from ta_defense.schemas.suite import cells_of, suite_path

_TRAINED_ON = {"deepwordbug": "DeepWordBug", "pwws": "PWWS"}
_UNFORESEEN = {"bae": r"BAE\*", "textfooler": r"TextFooler\*", "charmer-fast": "Charmer-Fast"}


def class_table(measured: Measured, suite: str) -> str:
    """Return a row for each recipe and model of a suite that has been measured."""
    recipes = (
        resolved_recipe(cell.recipe, cell.model, cell.dataset, cell.seed, cell.settings)
        for cell in cells_of(suite_path(suite))
    )
    runs = dict.fromkeys((recipe.name, recipe.model, recipe.dataset) for recipe in recipes)
    rows = [
        [model_title(model), f"`{recipe}`", *_figures(measured, (recipe, model, dataset))]
        for recipe, model, dataset in runs
        if measured.scores(recipe, model, dataset, CLEAN)
    ]
    figures = ["Clean", *_TRAINED_ON.values(), "Weak class", *_UNFORESEEN.values()]
    return table(["Model", "Recipe", *figures, "Training time", "Seeds"], rows, text_columns=2)


def _figures(measured: Measured, run: tuple[str, str, str]) -> list[str]:
    def each_class(attack: str) -> str:
        return " / ".join(f"{each:.1f}" for each in measured.by_class(*run, attack).mean(0))

    clean, slower = measured.scores(*run, CLEAN), measured.training_time(*run)
    weak = fmean(measured.by_class(*run, attack).min(1).mean() for attack in _TRAINED_ON)
    return [
        f"{fmean(rows.mean() for rows in clean.values()):.1f}",
        *map(each_class, _TRAINED_ON),
        f"{weak:.1f}",
        *map(each_class, _UNFORESEEN),
        f"{slower:.1f}\N{MULTIPLICATION SIGN}" if slower else "not comparable",
        str(len(clean)),
    ]
