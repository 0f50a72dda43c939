"""Time predictions with and without their certificates, in processor seconds.

python benchmarks/certify_speed.py RUN -n 500
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ta_defense.data.splits import shuffled
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import read_run


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("-n", type=int, default=500)
    options = parser.parse_args()

    run, predictor = read_run(options.run), Predictor(options.run)
    assert run.data is not None
    rows = shuffled(run.data.partition.rows(run.load_dataset(), "test")[1], 0)
    texts = [row.texts[0] for row in rows[: options.n]]
    predictor.network_logits(texts[:20])
    print(f"opening the sums: {seconds(partial(predictor.certify, ['a'])):.2f} s")
    plain = seconds(partial(predictor.network_logits, texts))
    print(f"the network alone: {1000 * plain / len(texts):.2f} ms a text")
    for name in ("certify, new words", "certify, words seen before"):
        print(f"{name}: {seconds(partial(predictor.certify, texts)) / plain:.2f} times")
    print(f"predict: {seconds(partial(predictor.predict, texts)) / plain:.2f} times")


if __name__ == "__main__":
    main()
