"""Victim queries a second under DeepWordBug: stock TextAttack beside ta-defense, in one run.

Every row attacks DistilBERT SST-2 on the same seeded MR test sentences, with the same seed for
each sentence, and queries are counted as TextAttack counts them. Run it on an idle machine.
"""

import argparse
import time
from collections.abc import Callable, Sequence

import torch
from textattack.attack_recipes import DeepWordBugGao2018
from textattack.models.wrappers import HuggingFaceModelWrapper

from ta_defense import build_attack, load_dataset
from ta_defense.data.examples import Example
from ta_defense.data.splits import shuffled
from ta_defense.environment import hardware
from ta_defense.evaluation.outcomes import attack_example, example_seed, seeded
from ta_defense.evaluation.victims import victim_from_folder
from ta_defense.inference.search import fast_bfloat16
from ta_defense.models.loading import load_classifier, pick_device
from ta_defense.resources.hub import model_folder

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

Attacker = Callable[[Example, int], tuple[int, str | None]]
"""From an example and its seed to the queries spent and the final text. None if misclassified."""


def stock(device: torch.device) -> Attacker:
    model, tokenizer = load_classifier(model_folder(MODEL), MODEL)
    attack = DeepWordBugGao2018.build(HuggingFaceModelWrapper(model.to(device), tokenizer))

    def run(example: Example, seed: int) -> tuple[int, str | None]:
        with seeded(seed):
            result = attack.attack(example.input, example.label)
        attacked = result.original_result.output == example.label
        return result.num_queries, result.perturbed_text() if attacked else None

    return run


def ours(device: torch.device, precision: str) -> Attacker:
    victim = victim_from_folder(model_folder(MODEL), MODEL, device, precision)
    attack = build_attack("deepwordbug", victim.wrapper)

    def run(example: Example, seed: int) -> tuple[int, str | None]:
        outcome = attack_example(attack, victim, example, seed)
        if outcome.error:
            raise RuntimeError(outcome.error)
        return max(outcome.queries, 1), outcome.perturbed[0] if outcome.perturbed else None

    return run


def measure(attacker: Attacker, examples: Sequence[Example]) -> tuple[int, float, list[str | None]]:
    attacker(Example(0, ("a fine film",), 1), 0)  # Warms the kernels up.
    started = time.perf_counter()
    results = [attacker(row, example_seed(0, "deepwordbug", row.id)) for row in examples]
    seconds = time.perf_counter() - started
    return sum(queries for queries, _ in results), seconds, [text for _, text in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=12, help="how many sentences (default: 12)")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    device = pick_device(arguments.device)
    examples = shuffled(load_dataset("mr").splits["test"], seed=0)[: arguments.n]

    rows = {
        "stock TextAttack": measure(stock(device), examples),
        "ta-defense, float32": measure(ours(device, "fp32"), examples),
    }
    if fast_bfloat16(device):
        rows["ta-defense, bfloat16"] = measure(ours(device, "auto"), examples)
    stock_queries, stock_seconds, stock_texts = rows["stock TextAttack"]
    print(f"{len(examples)} sentences on {hardware(device)}")
    print(f"{'':22}{'queries':>8}{'seconds':>9}{'a second':>10}{'x stock':>9}{'same text':>11}")
    for name, (queries, seconds, texts) in rows.items():
        speed = queries / seconds
        same = sum(text == theirs for text, theirs in zip(texts, stock_texts, strict=True))
        gain = speed / (stock_queries / stock_seconds)
        print(f"{name:22}{queries:8}{seconds:9.1f}{speed:10.1f}{gain:9.1f}{same:11}")
    if not fast_bfloat16(device):
        print("ta-defense, bfloat16: not run, since this device has no bfloat16 instructions")


if __name__ == "__main__":
    main()
