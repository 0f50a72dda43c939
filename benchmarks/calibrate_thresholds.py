"""Derive the portable sentence thresholds, and measure the portable synonyms.

    python benchmarks/calibrate_thresholds.py DATA_DIR

DATA_DIR holds `lexical/SimLex-999.txt` and, in `challenge/attack_logs/`, TextAttack's CSV logs
of the real TextFooler. docs/results/resources.md gives their sources and explains the method.
"""

import argparse
import csv
import math
import random
import re
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from textattack.shared import AttackedText, WordEmbedding

from ta_defense.attacks.recipes import RECIPES
from ta_defense.resources import active_profile, word_vectors
from ta_defense.wrappers import shared

LOGS = ("sst2_bert_textfooler.csv", "snli_electra_textfooler.csv")
WINDOW = 15
SHARE_ACCEPTED = 0.95
METRICS = {
    "textfooler": "angular",
    "bae": "cosine",
    "textbugger": "angular",
    "bert-attack": "cosine",
}

Swap = tuple[AttackedText, int, str]  # The original, a word's index, and its replacement.


def parse_logged(text: str) -> AttackedText:
    plain = re.sub(r"\[\[\[\[\w+\]\]\]\]: |\[\[|\]\]", "", text)
    return AttackedText(OrderedDict((str(i), t) for i, t in enumerate(plain.split("<SPLIT>"))))


def logged_swaps(log: Path) -> Iterator[list[Swap]]:
    """Return the swaps of each example. Every logged swap passed the sentence check."""
    with log.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            before, after = parse_logged(row["original_text"]), parse_logged(row["perturbed_text"])
            if before.num_words == after.num_words:
                yield [(before, i, after.words[i]) for i in sorted(before.all_words_diff(after))]


def windows(swap: Swap) -> tuple[str, str]:
    text, index, word = swap
    changed = text.replace_word_at_index(index, word)
    before, after = (t.text_window_around_index(index, WINDOW) for t in (text, changed))
    return before, after


def is_known_exactly(swap: Swap, swaps: list[Swap]) -> bool:
    """Return whether the real encoder surely saw these windows. The log omits the swaps' order."""
    text, index, _ = swap
    return text.num_words >= WINDOW and all(
        windows((text, index, text.words[index]))[0]
        == text.replace_word_at_index(other, word).text_window_around_index(index, WINDOW)
        for _, other, word in swaps
        if other != index
    )


def angles(swaps: list[Swap]) -> np.ndarray:
    encoder = shared.sentence_encoder("portable", "cpu")
    before, after = (encoder.encode(list(side)) for side in zip(*map(windows, swaps), strict=True))
    norms = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    return np.arccos(np.clip((before * after).sum(axis=1) / norms, -1, 1))


def to_angle(threshold: float, metric: str) -> float:
    return math.acos(threshold) if metric == "cosine" else (1 - threshold) * math.pi


def to_threshold(angle: float, metric: str) -> float:
    return math.cos(angle) if metric == "cosine" else 1 - angle / math.pi


def thresholds(accepted: np.ndarray, share: float) -> str:
    """Stretch every recipe's angle by what lets `share` of TextFooler's accepted swaps pass."""
    stock = {n: to_angle(RECIPES[n].sentence_threshold or 0, m) for n, m in METRICS.items()}
    stretch = float(np.quantile(accepted, share)) / stock["textfooler"]
    listed = [f"{n} {to_threshold(stock[n] * stretch, m):.3f} ({m})" for n, m in METRICS.items()]
    return f"{len(accepted)} swaps, {share:.0%} pass: stretch {stretch:.3f}; {', '.join(listed)}"


def report_thresholds(examples: dict[str, list[list[Swap]]], vocabulary: list[str]) -> None:
    exact = {
        log: [swap for swaps in logged for swap in swaps if is_known_exactly(swap, swaps)]
        for log, logged in examples.items()
    }
    pooled = [swap for swaps in exact.values() for swap in swaps]
    accepted = angles(pooled)
    print(f"Chosen, {thresholds(accepted, SHARE_ACCEPTED)}")
    for share in (0.90, 0.99):
        print(f"Another share, {thresholds(accepted, share)}")
    for log, swaps in exact.items():
        print(f"{log} alone, {thresholds(angles(swaps), SHARE_ACCEPTED)}")
    draw = random.Random(0)
    arbitrary = angles([(text, index, draw.choice(vocabulary)) for text, index, _ in pooled])
    passing = np.mean(arbitrary <= np.quantile(accepted, SHARE_ACCEPTED))
    print(f"Random words in the same places that pass TextFooler's threshold: {passing:.1%}")


def report_synonyms(simlex: Path, swaps: list[Swap], synonyms: WordEmbedding) -> None:
    with simlex.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    rows = [r for r in rows if all(synonyms[r[w]] is not None for w in ("word1", "word2"))]
    vectors = word_vectors("portable")
    raw = WordEmbedding(vectors.matrix, {w: i for i, w in enumerate(vectors.words)}, vectors.words)
    for name, embedding in (("raw", raw), ("counter-fitted", synonyms)):
        cosines = [embedding.get_cos_sim(row["word1"], row["word2"]) for row in rows]
        rho = spearmanr(cosines, [float(row["SimLex999"]) for row in rows]).statistic
        print(f"SimLex-999 Spearman on {len(rows)} pairs, {name}: {rho:.3f}")
    proposed = [is_proposed(text.words[i].lower(), new.lower(), synonyms) for text, i, new in swaps]
    print(f"Real TextFooler swaps that are proposed: {np.mean(proposed):.1%} of {len(swaps)}")


def is_proposed(old: str, new: str, synonyms: WordEmbedding) -> bool:
    """Apply TextFooler's rule: a synonym is among the 50 nearest, at a cosine of at least 0.5."""
    return (
        synonyms[old] is not None
        and new in map(synonyms.index2word, synonyms.nearest_neighbours(old, 50))
        and synonyms.get_cos_sim(old, new) >= 0.5
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    data = parser.parse_args().data
    profile = active_profile("portable")
    examples = {log: list(logged_swaps(data / "challenge/attack_logs" / log)) for log in LOGS}
    every_swap = [swap for logged in examples.values() for swaps in logged for swap in swaps]
    report_synonyms(data / "lexical/SimLex-999.txt", every_swap, shared.synonym_embedding(profile))
    report_thresholds(examples, word_vectors(profile).words)


if __name__ == "__main__":
    main()
