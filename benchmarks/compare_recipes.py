"""Recipes beside their baseline, over several training seeds.

Each run is trained as `ta-defense train` would train it. Runs already in --out are kept, so the
comparison can be stopped and started again. Figures are the mean and the sample standard deviation
over seeds, and a difference is taken seed by seed. Time it on an idle machine.
"""

import argparse
import re
from pathlib import Path
from statistics import fmean, stdev

from doc_tables import table

import ta_defense
from ta_defense.cli.options import assignments
from ta_defense.inference.run_folder import is_run, read_run


def figures(recipe: str, seed: int, arguments: argparse.Namespace) -> dict[str, float]:
    parts = [recipe, Path(arguments.model).name, arguments.dataset, *arguments.set, f"seed{seed}"]
    folder = arguments.out / re.sub(r"[^\w+.]+", "-", "-".join(parts))
    if not is_run(folder):
        ta_defense.train(
            recipe,
            model=arguments.model,
            dataset=arguments.dataset,
            seed=seed,
            out=folder,
            settings=assignments(arguments.set),
        )
    run = read_run(folder)
    scores = run.test
    if arguments.split == "validation":
        scores = {metric: run.epochs[run.best_epoch - 1][metric] for metric in scores}
    if arguments.attacks:
        if arguments.split == run.data.partition.borrowed.get("test") != "test":
            raise SystemExit("This dataset's validation split serves as test: do not tune on it.")
        rows = ta_defense.evaluate(
            folder,
            arguments.attacks,
            split=arguments.split,
            n=arguments.n,
            out=arguments.out,
            audit=False,
        )
        scores = scores | {row["attack"]: row["accuracy_under_attack"] for row in rows}
    return {name: 100 * value for name, value in scores.items()} | {"seconds": run.seconds}


def spread(values: list[float], sign: str = "") -> str:
    return f"{fmean(values):{sign}.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+", help="the first is the baseline")
    parser.add_argument("--model", default="lstm")
    parser.add_argument("--dataset", default="mr")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--attacks")
    parser.add_argument("-n", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path("outputs/comparisons"))
    arguments = parser.parse_args()

    results = {
        recipe: [figures(recipe, seed, arguments) for seed in arguments.seeds]
        for recipe in arguments.recipes
    }
    baseline = results[arguments.recipes[0]]
    columns = list(baseline[0])
    rows = []
    for recipe, seeds in results.items():
        rows.append([recipe, *(spread([seed[name] for seed in seeds]) for name in columns)])
        if seeds is not baseline:
            pairs = list(zip(seeds, baseline, strict=True))
            gains = (spread([ours[c] - base[c] for ours, base in pairs], "+") for c in columns)
            rows.append(["difference", *gains])
    print(table(["recipe", *columns], rows, text_columns=1), end="")


if __name__ == "__main__":
    main()
