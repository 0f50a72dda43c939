"""Run an attack and its whole audit on certified rows, which `eval` would not audit.

python benchmarks/audit_certified.py RUN --attack deepwordbug -n 300
"""

import argparse
import sys
import time
from pathlib import Path

import torch

from ta_defense.data.label_matching import relabelled
from ta_defense.data.splits import shuffled
from ta_defense.evaluation.checks.certificate import certified_examples
from ta_defense.evaluation.references import reference_rows
from ta_defense.inference.run_folder import read_run
from ta_defense.resources import active_profile
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples, audit_examples
from ta_defense.victims.network import NetworkVictim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--attack", default="deepwordbug")
    parser.add_argument("--max-edits", type=int)
    parser.add_argument("-n", type=int, default=300)
    options = parser.parse_args()

    run, device = read_run(options.run), torch.device("cpu")
    assert run.data is not None
    victim = NetworkVictim.from_folder(options.run, options.run.name, device, "auto")
    data, labels = run.load_dataset(), tuple(victim.labels)
    test = run.data.partition.rows(data, "test")[1]
    test = shuffled(relabelled(test, data.labels, labels, run.data.label_map), 0)
    setup = AttackSetup(options.attack, active_profile(), device, max_edits=options.max_edits)
    certified = certified_examples(victim, setup, test)
    if certified is None:
        sys.exit(f"The run has no certificate that covers {options.attack}.")
    rows = [row for row in test if row in certified][: options.n]
    references = reference_rows(data, range(len(labels))) if labels == data.labels else []

    started = time.process_time()
    outcomes = list(attack_examples(setup, victim, rows, seed=0))
    outcomes += audit_examples(setup, victim, rows, 0, references)
    failed = [each for each in outcomes if each.verdict != "survived"]
    print(
        f"{len(rows)} certified rows, {len(failed)} not survived, "
        f"{sum(each.queries for each in outcomes):,} queries, {time.process_time() - started:.0f} s"
    )
    for outcome in failed:
        print(outcome.example.id, outcome.verdict, outcome.stage or outcome.error or "")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
