"""Count the queries a second of stock TextAttack, a hand-tuned wrapper and ta-defense, in one run.

Every row attacks the same seeded test sentences with the same seeds and resources, and queries are
counted as TextAttack counts them. Stock pads each query to 512 tokens, so it gets a few sentences
only. Stock and hand-tuned use TextAttack's own masked-word swap and an encoder without a cache,
both on our helper models' quicker layers, so the gains under those attacks are understated.
"Model alone" is our model path on the same texts, all known beforehand. Run it on an idle machine.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from eval_cost import print_eval_costs
from textattack.constraints.semantics.sentence_encoders import SentenceEncoder
from textattack.models.wrappers import HuggingFaceModelWrapper
from textattack.transformations import WordSwapMaskedLM

from ta_defense import build_attack, load_dataset
from ta_defense.attacks import MAIN_ATTACKS, assembly, attack_title, is_substitute
from ta_defense.data.examples import Example
from ta_defense.data.label_matching import relabelled
from ta_defense.data.splits import shuffled
from ta_defense.inference.locating import locate_model
from ta_defense.models.interface import encode, labels_of
from ta_defense.models.loading import load_classifier, pick_device
from ta_defense.resources import active_profile
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples
from ta_defense.speed.seeding import example_seed, seeded
from ta_defense.support.environment import hardware
from ta_defense.support.patching import replaced
from ta_defense.victims.network import NetworkVictim
from ta_defense.wrappers import shared

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@dataclass(frozen=True)
class Timing:
    seconds: float
    ends: dict[int, tuple[int, str]]
    """The queries and the final text of each example that was attacked."""

    @property
    def queries(self) -> int:
        return sum(queries for queries, _ in self.ends.values())

    @property
    def speed(self) -> float:
        return self.queries / self.seconds


class HandTunedWrapper(HuggingFaceModelWrapper):
    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        return self.model(**encode(self.tokenizer, texts, self.model.device)).logits


class PlainSentenceCheck(SentenceEncoder):
    def __init__(self, cached: Any, **settings: Any) -> None:
        super().__init__(**settings)
        self.encode = cached.uncached.encode


def stock_masked_swap(masked: Any, **settings: Any) -> WordSwapMaskedLM:
    return WordSwapMaskedLM(
        masked_language_model=masked.model, tokenizer=masked.tokenizer, **settings
    )


def forget_helpers() -> None:
    """Drop the helper models, or each row would find their outputs from the one before."""
    shared.masked_model.cache_clear()
    shared.sentence_encoder.cache_clear()


def one_at_a_time(wrapper: Any, name: str, examples: Sequence[Example]) -> Timing:
    forget_helpers()
    with (
        replaced(assembly, "FastWordSwapMaskedLM", stock_masked_swap),
        replaced(assembly, "SentenceCheck", PlainSentenceCheck),
    ):
        attack, ends = build_attack(name, wrapper), {}
    started = time.perf_counter()
    for example in examples:
        with seeded(example_seed(0, name, example.id)):
            result = attack.attack(example.input, example.label)
        if result.original_result.output == example.label:
            ends[example.id] = (result.num_queries, result.perturbed_text())
    return Timing(time.perf_counter() - started, ends)


def ours(
    name: str, examples: Sequence[Example], arguments: argparse.Namespace, device: torch.device
) -> tuple[Timing, float, str]:
    """Time our engine. Return the seconds of the model alone too, and its precision."""
    folder = locate_model(arguments.model)
    victim = NetworkVictim.from_folder(folder, "", device, arguments.precision)
    predictor: Any = victim.quick
    asked: list[str] = []
    compute = predictor._logits_for_all
    predictor._logits_for_all = lambda texts: asked.extend(texts) or compute(texts)  # type: ignore[func-returns-value]
    setup = AttackSetup(name, active_profile(), device)
    forget_helpers()
    setup.build(victim)
    started = time.perf_counter()
    outcomes = list(attack_examples(setup, victim, examples, 0))
    seconds = time.perf_counter() - started
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise SystemExit(errors[0])
    unused = NetworkVictim.from_folder(folder, "", device, arguments.precision)
    started = time.perf_counter()
    unused.search_scores(asked)
    alone = time.perf_counter() - started
    ends = {o.example.id: (o.queries, o.perturbed[0]) for o in outcomes if o.perturbed}
    return Timing(seconds, ends), alone, victim.precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attacks", nargs="+", default=MAIN_ATTACKS)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dataset", default="mr")
    parser.add_argument("-n", type=int, default=30, help="how many sentences")
    parser.add_argument("--stock", type=int, default=1, help="how many of them stock gets")
    parser.add_argument("--whole", type=int, default=600, help="rows for the second table, or 0")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    device, data = pick_device(arguments.device), load_dataset(arguments.dataset)
    model, tokenizer = load_classifier(locate_model(arguments.model), arguments.model)
    rows = shuffled(data.splits["test"], seed=0)[: arguments.n]
    examples = relabelled(rows, data.labels, labels_of(model))
    stock_wrapper = HuggingFaceModelWrapper(model.to(device), tokenizer)
    tuned_wrapper = HandTunedWrapper(model, tokenizer)

    print(f"{len(examples)} sentences on {hardware(device)}\n")
    print(
        "| Attack | Queries | Seconds | Ours, a second | Hand-tuned | Stock | x hand-tuned ", end=""
    )
    print("| x stock | Share of model alone | Same text and queries |\n|---" + "|---:" * 9 + "|")
    for name in arguments.attacks:
        one_at_a_time(tuned_wrapper, name, [Example(0, ("a fine film",), 1)])  # Loads WordNet.
        tuned = one_at_a_time(tuned_wrapper, name, examples)
        fast, alone, precision = ours(name, examples, arguments, device)
        few = [example for example in examples if example.id in tuned.ends][: arguments.stock]
        stock = None
        if few and name in ("deepwordbug", "pwws"):
            stock = one_at_a_time(stock_wrapper, name, few).speed
        same = sum(fast.ends.get(row) == end for row, end in tuned.ends.items())
        cells = [
            f"{attack_title(name)}{'*' * is_substitute(name, active_profile())} ({precision})",
            f"{fast.queries:,} | {fast.seconds:.1f} | {fast.speed:.1f} | {tuned.speed:.1f}",
            f"{stock:.2f}" if stock else "",
            f"{fast.speed / tuned.speed:.2f}",
            f"{fast.speed / stock:.0f}" if stock else "",
            f"{alone / fast.seconds:.0%} | {same} of {len(tuned.ends)}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\n* On substitute resources.\n", flush=True)
    if arguments.whole:
        subject = arguments.model, arguments.dataset, arguments.attacks[0]
        print_eval_costs(*subject, arguments.whole, str(device))


if __name__ == "__main__":
    main()
