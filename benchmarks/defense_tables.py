"""Each recipe against normal training, as docs/defenses.md shows them."""

from measured import BERT, CLEAN, MINILM, Gain, Measured, gain, table, title

_RESEMBLED, _UNFORESEEN = ("deepwordbug", "pwws"), ("bae", "textbugger")
_RECIPES = "normal harden at at+siwcon siwcon siwcon-random freelb flooding label-smoothing ranmask"
_UNTUNED = [("cnn", "mr"), ("lstm", "sst2"), ("lstm", "imdb"), (BERT, "mr"), (MINILM, "snli")]
_FIGURES = ["Clean", "DeepWordBug and PWWS", r"BAE\* and TextBugger\*", "Training time", "Seeds"]


def recipes_table(model: str, measured: Measured) -> str:
    rows = [[f"`{each}`", *_figures(measured, each, model, "mr")] for each in _RECIPES.split()]
    return table([f"{title(model)} on MR", *_FIGURES], rows, text_columns=1)


def carry_over_table(measured: Measured) -> str:
    rows = [
        [f"{title(model)} on {title(dataset)}", *_figures(measured, "harden", model, dataset)]
        for model, dataset in _UNTUNED
    ]
    return table(["`harden`, untuned", *_FIGURES], rows, text_columns=1)


def _figures(measured: Measured, recipe: str, model: str, dataset: str) -> list[str]:
    def shown(found: Gain) -> str:
        return f"{found.after:.1f}" + f" ({found})" * (recipe != "normal")

    pair = ("normal", recipe)
    gains = [
        found
        for measures in ([CLEAN], _RESEMBLED, _UNFORESEEN)
        if (found := gain(*(measured.scores(each, model, dataset, measures) for each in pair)))
    ]
    if len(gains) < 3:
        return ["not run", *[""] * (len(_FIGURES) - 1)]
    slower = measured.training_time(recipe, model, dataset)
    time = f"{slower:.1f}\N{MULTIPLICATION SIGN}" if slower else "not comparable"
    return [*map(shown, gains), time, str(gains[-1].seeds)]
