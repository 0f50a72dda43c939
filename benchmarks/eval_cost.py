"""Time whole `eval` commands, with their memory, at two sample sizes and against float32."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# A child's peak begins at its parent's size, so a small process stands between.
_WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def print_eval_costs(model: str, dataset: str, attack: str, size: int, device: str) -> None:
    print("| Attack | Rows | Precision | Seconds | Peak GB | Accuracy under attack ", end="")
    print("| Queries | Words changed | Same verdict as float32 |\n|---" + "|---:" * 8 + "|")
    exact = ""
    for rows, precision in ((size, "fp32"), (size, "auto"), (size // 10, "auto")):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "ta_defense", "eval", model, "--dataset", dataset]
            command += ["--attacks", attack, "-n", str(rows), "--precision", precision]
            command += ["--device", device, "--no-audit", "--json", "--out", folder]
            started = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", _WITH_PEAK, *command])
            seconds = time.perf_counter() - started
            results, kilobytes = printed.rsplit(maxsplit=1)
            (row,) = json.loads(results)
            record = json.loads(Path(row["record"]).read_text(encoding="utf-8"))
        verdicts = record["attacks"][0]["verdicts"]
        exact = exact or verdicts
        same = sum(ours == theirs for ours, theirs in zip(verdicts, exact, strict=False))
        print(
            f"| {attack} | {rows} | {record['precision']} | {seconds:.0f} "
            f"| {int(kilobytes) / 1e6:.2f} | {row['accuracy_under_attack']:.1%} "
            f"| {row['mean_queries']:.1f} | {row['mean_words_changed']:.1%} | {same} |",
            flush=True,
        )
