"""Time one audited evaluation in a released commit and in the working tree, one after the other.

    python benchmarks/side_by_side.py -n 30

Run it in a clone, on an idle machine. Each tree runs the whole command, start-up included.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from audit_subjects import DISTILBERT

ROOT = Path(__file__).parent.parent
# An attack's first report counts its survivors, or gives their share of the rows so far.
_A_FIGURE = re.compile(r"\d+ of \d+ survived|% of \d+ rows")


@dataclass(frozen=True)
class Timing:
    seconds: float
    seconds_to_first_figure: float
    rows: list[dict[str, Any]]
    queries_of_survivors: list[int]
    """The audit's queries for each example that survived it."""


def timed_evaluation(tree: Path, options: list[str]) -> Timing:
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as printed:
        command = [sys.executable, "-P", "-m", "ta_defense", "eval", *options]
        started, reported = time.perf_counter(), []
        with subprocess.Popen(
            [*command, "--json", "--out", out],
            env=os.environ | {"PYTHONPATH": str(tree)},
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            for line in process.stderr or ():
                print(line, end="", file=sys.stderr)
                if _A_FIGURE.search(line):
                    reported.append(time.perf_counter() - started)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"The evaluation failed in {tree}.")
        printed.seek(0)
        rows = json.load(printed)
        log = Path(rows[0]["record"]).with_suffix(".jsonl").read_text(encoding="utf-8")
    audits = [json.loads(line).get("audit") for line in log.splitlines()]
    queries = [audit["queries"] for audit in audits if audit and audit["verdict"] == "survived"]
    return Timing(seconds, reported[0], rows, queries)


def cells_of(timing: Timing) -> dict[str, str]:
    queries = timing.queries_of_survivors
    cells = {
        "Seconds": f"{timing.seconds:.0f}",
        "Seconds to the first figure": f"{timing.seconds_to_first_figure:.0f}",
        "Examples that survive their audit": str(len(queries)),
        "Audit queries for each of them": f"{mean(queries or [0]):,.0f}",
    }
    for row in (row for row in timing.rows if row.get("audit")):
        figures = row["accuracy_under_attack"], row["audited_accuracy"]
        title = row["attack"] + "\\*" * row["substitute"] + ", plain / audited (%)"
        cells[title] = " / ".join(f"{100 * figure:.1f}" for figure in figures)
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="c030f2d", help="the released commit")
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--dataset", default="sst2")
    parser.add_argument("--split", default="validation")
    parser.add_argument("--attacks", default="deepwordbug,textfooler,bae,textbugger,pwws")
    parser.add_argument("-n", default="30")
    given = parser.parse_args()
    options = [given.model, "--dataset", given.dataset, "--split", given.split]
    options += ["--attacks", given.attacks, "-n", given.n]
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", given.against], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        before, now = (timed_evaluation(tree, options) for tree in (Path(released), ROOT))
    print(f"| | {given.against} | Working tree |\n|---|---:|---:|")
    for title, cell in cells_of(before).items():
        print(f"| {title} | {cell} | {cells_of(now)[title]} |")
    print(f"\nThe working tree is {before.seconds / now.seconds:.1f} times as quick.")


if __name__ == "__main__":
    main()
