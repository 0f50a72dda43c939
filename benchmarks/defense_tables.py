"""Compare each recipe with normal training, in the tables of docs/methods/defenses.md."""

from doc_tables import BERT, MINILM, table, title
from gains import BySeed, Gain, gain
from measured import CLEAN, Measured

_TUNED_ON, _HELD_OUT = ("deepwordbug", "pwws"), ("bae", "textbugger")
_RECIPES = "normal harden at at+siwcon siwcon siwcon-random freelb flooding label-smoothing ranmask"
_UNTUNED = [("cnn", "mr"), ("lstm", "sst2"), ("lstm", "imdb"), (BERT, "mr"), (MINILM, "snli")]
_MEASURES = {
    "Clean": (CLEAN,),
    "DeepWordBug and PWWS": _TUNED_ON,
    r"BAE\* and TextBugger\*": _HELD_OUT,
    r"BAE\* alone": ("bae",),
}
_COLUMNS = [*_MEASURES, "Weaker class", "Training time", "Seeds"]


def recipes_table(model: str, measured: Measured) -> str:
    """Tabulate the recipes on the seeds that all of them have, so that the rows compare."""
    scores = {each: measured.scores(each, model, "mr", _HELD_OUT) for each in _RECIPES.split()}
    seeds = set.intersection(*(set(each) for each in scores.values() if each))
    shared = measured.of_seeds(seeds)
    rows = [[f"`{each}`", *_figures(shared, measured, each, model, "mr")] for each in scores]
    header = [f"{title(model)} on MR", *_COLUMNS]
    return table(header, rows, text_columns=1) + _against_the_best(shared, model)


def carry_over_table(measured: Measured) -> str:
    rows = [
        [f"{title(model)} on {title(data)}", *_figures(measured, measured, "harden", model, data)]
        for model, data in _UNTUNED
    ]
    return table(["`harden`, untuned", *_COLUMNS], rows, text_columns=1)


def _against_the_best(measured: Measured, model: str) -> str:
    def scores(recipe: str) -> BySeed:
        return measured.scores(recipe, model, "mr", _HELD_OUT)

    others = (each for each in _RECIPES.split() if each != "harden")
    leads = {each: lead for each in others if (lead := gain(scores(each), scores("harden")))}
    best = max(leads, key=lambda each: leads[each].before)
    return (
        f"\nUnder BAE\\* and TextBugger\\*, `harden` is {leads[best]} against `{best}`, "
        "the best of the others.\n"
    )


def _figures(
    measured: Measured, timed: Measured, recipe: str, model: str, dataset: str
) -> list[str]:
    """Return a recipe's cells. `timed` has every seed, since any on one processor gives a time."""

    def shown(found: Gain) -> str:
        return f"{found.after:.1f}" if recipe == "normal" else f"{found.after:.1f} ({found})"

    pair = ("normal", recipe)
    gains = {
        measures: found
        for measures in _MEASURES.values()
        if (found := gain(*(measured.scores(each, model, dataset, measures) for each in pair)))
    }
    if len(gains) < len(_MEASURES):
        return ["not run", *[""] * (len(_COLUMNS) - 1)]
    seen = measured.trained_against(recipe, model, dataset)
    slower = timed.training_time(recipe, model, dataset)
    return [
        *(
            f"{shown(found)} †" if seen & set(measures) else shown(found)
            for measures, found in gains.items()
        ),
        f"{measured.weaker_class(recipe, model, dataset, _TUNED_ON):.1f}",
        f"{slower:.1f}\N{MULTIPLICATION SIGN}" if slower else "not comparable",
        str(gains[_HELD_OUT].seeds),
    ]
