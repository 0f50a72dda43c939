"""Time whole `eval` commands: at more rows, on two workers, in a budget, and as a Ray node dies.

    python benchmarks/scale.py rows
    python benchmarks/scale.py minutes
    python benchmarks/scale.py ray

Any other options go to `eval`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray_nodes

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_COMMAND = [sys.executable, "-m", "ta_defense"]
# `run` tells the evaluations of a user's model apart.
_OF_ONE_RUN = ("seconds", "created", "run")
_HEADER = """\
| | Rows | Seconds | First figures | Processor seconds | Peak GB, largest process |
|---|---:|---:|---:|---:|---:|"""


@dataclass
class Measured:
    rows: list[dict[str, Any]]
    said: list[tuple[float, str]]
    """Each line of stderr, after the second at which it came."""
    seconds: float
    processor_seconds: float
    peak_bytes: int

    def line(self, title: str) -> str:
        first = min(second for second, line in self.said if re.match(r"  \w.*%", line))
        return (
            f"| {title} | {self.rows[0]['n']} | {self.seconds:.0f} | {first:.0f} "
            f"| {self.processor_seconds:.0f} | {self.peak_bytes / 1e9:.2f} |"
        )

    def results(self) -> Any:
        """Return the record and the example log, without their times and the like."""
        record = Path(self.rows[0]["record"])
        texts = [record.read_text("utf-8"), *record.with_suffix(".jsonl").open(encoding="utf-8")]
        return [json.loads(text, object_hook=_timeless) for text in texts]


def _timeless(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in _OF_ONE_RUN}


def measure(
    arguments: list[Any], out: Path, threads: int, meanwhile: Callable[[], None] = lambda: None
) -> Measured:
    """Run one `eval`, and look at its processes ten times a second."""
    command = [*_COMMAND, "eval", *map(str, arguments), "--device", "cpu", "--json", "--out", out]
    said: list[tuple[float, str]] = []
    started, peak, processor = time.monotonic(), 0, {}
    with tempfile.TemporaryFile() as printed:
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        process = psutil.Popen(
            command, stdout=printed, stderr=subprocess.PIPE, encoding="utf-8", env=environment
        )

        def listen() -> None:
            for line in process.stderr:
                said.append((time.monotonic() - started, line))
                print(f"{said[-1][0]:6.1f} {line}", end="", file=sys.stderr)

        reader = threading.Thread(target=listen)
        reader.start()
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for each in [process, *process.children(recursive=True)]:
                    peak = max(peak, each.memory_info().rss)
                    processor[each.pid] = sum(each.cpu_times()[:2])
            meanwhile()
            time.sleep(0.1)
        seconds = time.monotonic() - started
        reader.join()
        if process.returncode:
            sys.exit("The evaluation failed.")
        printed.seek(0)
        return Measured(json.load(printed), said, seconds, sum(processor.values()), peak)


def rows_and_workers(subject: list[str], size: int, folder: Path) -> None:
    """Time a tenth of the rows and all of them on one core, and all of them on two workers."""
    print(_HEADER)
    tenth = measure([*subject, "-n", size // 10], folder / "tenth", 1)
    print(tenth.line("One process"), flush=True)
    one = measure([*subject, "-n", size], folder / "one", 1)
    print(one.line("One process"), flush=True)
    two = measure([*subject, "-n", size, "--workers", 2], folder / "two", 2)
    print(two.line("Two workers"))
    print(f"\nTwo workers are {one.seconds / two.seconds:.2f} times as quick as one.")
    print(f"Their record and log are the same: {one.results() == two.results()}.")


def within_minutes(subject: list[str], minutes: float, threads: int, folder: Path) -> None:
    print(_HEADER)
    print(measure([*subject, "--minutes", minutes], folder, threads).line(f"--minutes {minutes:g}"))


def losing_a_node(options: list[str], size: int, folder: Path) -> None:
    """Evaluate a small CNN in one process, and on two Ray nodes of which one is killed."""
    own = folder / "own"
    training = ["--recipe", "normal", "--model", "cnn", "--dataset", "mr", "--out", f"{own}/cnn"]
    training += ["--set", "epochs=1", "--set", "tune_vectors=false", "--set", "train_rows=3000"]
    subprocess.run([*_COMMAND, "train", *training], check=True, stdout=sys.stderr)
    subject = [own / "cnn", "--attacks", "deepwordbug,pwws,typos", "-n", size]
    alone = measure(subject, own / "alone", 1)
    with ray_nodes.two_nodes(folder, own) as second:

        def kill_in_mid_run() -> None:
            journals = (own / "spread").glob("*.partial.jsonl")
            if any(each.read_bytes().count(b'"verdict"') >= size for each in journals):
                ray_nodes.kill(second)

        on_ray = [*subject, "--ray", ray_nodes.HEAD, *options]
        spread = measure(on_ray, own / "spread", 1, kill_in_mid_run)
    deaths = sum("A worker died" in line for _, line in spread.said)
    is_same = spread.results() == alone.results()
    print(f"Shards lost with the node: {deaths}. The record and log are the same: {is_same}.")
    if not (deaths and is_same):
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("part", choices=["rows", "minutes", "ray"])
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--dataset", default="mr")
    parser.add_argument("--attacks", help="default: deepwordbug, and all for `minutes`")
    parser.add_argument("-n", type=int, help="default: 200, and 20 for `ray`")
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--threads", type=int, default=2, help="for `minutes`")
    given, options = parser.parse_known_args()
    subject = [given.model, "--dataset", given.dataset, *options, "--attacks"]
    if given.part == "ray":
        ray_nodes.leave_the_network()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        if given.part == "rows":
            rows_and_workers([*subject, given.attacks or "deepwordbug"], given.n or 200, Path(name))
        elif given.part == "minutes":
            subject.append(given.attacks or "all")
            within_minutes(subject, given.minutes, given.threads, Path(name))
        else:
            losing_a_node(options, given.n or 20, Path(name))


main()
