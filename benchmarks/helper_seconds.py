"""Time the helper models of BAE, TextBugger and TextFooler, in this tree or in a release's.

    python benchmarks/helper_seconds.py
    PYTHONPATH=RELEASE python benchmarks/helper_seconds.py

Times are one thread's processor seconds, without loading the networks. Trees that make the same
texts with the same numbers of queries print the same digests, but a victim in less than float32 may
reorder near ties.
"""

import argparse
import hashlib
import json
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from textattack.constraints.grammaticality import PartOfSpeech
from textattack.constraints.semantics import WordEmbeddingDistance
from textattack.transformations import WordSwapEmbedding

import ta_defense
from ta_defense.resources.masked_model import MaskedModel
from ta_defense.resources.sentence_encoder import MeanPoolingEncoder

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# None of these methods waits for another search, so each one's time is its own.
HELPERS: dict[str, list[tuple[type, str]]] = {
    "Masked model": [(MaskedModel, "_best_at_first_mask")],
    "Sentence encoder": [(MeanPoolingEncoder, "encode")],
    "Tagger": [(PartOfSpeech, "call_many")],
    "Synonyms": [
        (WordSwapEmbedding, "_get_replacement_words"),
        (WordEmbeddingDistance, "call_many"),
    ],
}


def time_calls(owner: type, method: str, seconds: Counter[str], helper: str) -> None:
    untimed = getattr(owner, method)

    def timed(*arguments: Any) -> Any:
        started = time.process_time()
        result = untimed(*arguments)
        seconds[helper] += time.process_time() - started  # type: ignore[assignment]
        return result

    setattr(owner, method, timed)


def digest_of_searches(folder: Path) -> str:
    logs = [log.read_text(encoding="utf-8") for log in folder.rglob("*.jsonl")]
    lines = [json.loads(line) for log in logs for line in log.splitlines()]
    ends = sorted(str([line["perturbed"], line["queries"]]) for line in lines if "queries" in line)
    return hashlib.sha256(str(ends).encode()).hexdigest()[:8]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attacks", nargs="+", default=["bae", "textbugger", "textfooler"])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dataset", default="mr")
    parser.add_argument("--split")
    parser.add_argument("-n", type=int, default=16)
    parser.add_argument("--audit", action="store_true", help="count the audit too")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    seconds: Counter[str] = Counter()
    for helper, methods in HELPERS.items():
        for owner, method in methods:
            time_calls(owner, method, seconds, helper)
    print(f"{Path(ta_defense.__file__).parent}\n")
    print(f"| Attack | {' | '.join(HELPERS)} | All | Queries | Digest |\n|---" + "|---:" * 7 + "|")
    for name in arguments.attacks:
        seconds.clear()
        with tempfile.TemporaryDirectory() as folder:
            options = {key: getattr(arguments, key) for key in ("dataset", "split", "n", "audit")}
            row = ta_defense.evaluate(arguments.model, name, device="cpu", out=folder, **options)[0]
            digest = digest_of_searches(Path(folder))
        times = [f"{seconds[helper]:.2f}" for helper in HELPERS] + [f"{seconds.total():.2f}"]
        print(
            f"| {name} | {' | '.join(times)} | {row['mean_queries']:.1f} | {digest} |", flush=True
        )


if __name__ == "__main__":
    main()
