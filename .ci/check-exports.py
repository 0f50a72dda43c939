"""Export small runs under transformers 4 and 5, and ask each version about the other's folders.

Run it under version 4, with the path of an environment that has version 5.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

STORED = Path(__file__).parents[1] / "tests" / "stored"
TEXTS = ["a great film", "an \u0430wful pl0t", "the " * 300 + "awful film"]


def write(folder: Path) -> None:
    import ta_defense
    from ta_defense.exporting.for_transformers import write_for_transformers

    guards = [ta_defense.Unicode(), ta_defense.Windows()]
    for name in ("run-1-bert", "run-1-lstm", "run-1-dpm", "transformers5/modernbert"):
        inputs = list(zip(TEXTS, TEXTS[::-1], strict=True)) if "dpm" in name else TEXTS
        for kind, given in {"plain": [], "guarded": guards}.items():
            out = folder / f"{Path(name).name}-{kind}"
            out.mkdir(parents=True)
            predictor = ta_defense.Predictor(STORED / name, guards=given)
            write_for_transformers(predictor, out)
            expected = [inputs, predictor.logits(inputs).tolist()]
            (out / "expected.json").write_text(json.dumps(expected))


def read(folder: Path) -> None:
    import numpy as np
    import transformers

    from ta_defense.exporting.ask_export import ask_transformers

    for out in sorted(folder.iterdir()):
        inputs, expected = json.loads((out / "expected.json").read_text())
        found = [answer["logits"] for answer in ask_transformers(out, inputs)]
        np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=out.name)
        print(f"transformers {transformers.__version__} opens {folder.name}/{out.name}")


def main(environment: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"HF_MODULES_CACHE": f"{scratch}/code", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        write(Path(scratch, "from-4"))
        subprocess.run([Path(environment, "bin/python"), __file__, "--in-5", scratch], check=True)
        read(Path(scratch, "from-5"))


def in_version_5(scratch: str) -> None:
    import transformers

    assert transformers.__version__.startswith("5.")
    read(Path(scratch, "from-4"))
    write(Path(scratch, "from-5"))


if __name__ == "__main__":
    (in_version_5 if sys.argv[1] == "--in-5" else main)(sys.argv[-1])
