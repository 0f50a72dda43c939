"""Every run has these files beside its model, whether `train` or `guard` writes it.

TextAttack's command line opens a run through the Python files. They are the same in every run,
and hold nothing that a user wrote. Stored runs import the names in `ta_defense.stored`, which
therefore never change.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ta_defense.attacks import MAIN_ATTACKS
from ta_defense.data.examples import Dataset
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import Partition
from ta_defense.inference.run_folder import RECIPE_FILE, RUN_FILE, SEEN_ROWS_FILE, Run, TrainingData
from ta_defense.support.digests import file_digest
from ta_defense.support.environment import versions

_MODEL = '''"""For `textattack attack --model-from-file`. It opens the run in this folder."""

from pathlib import Path

import ta_defense

model = ta_defense.load(Path(__file__).parent)
'''

_DATASET = '''"""For `textattack attack --dataset-from-file`: this run's test rows, shuffled.

If the run was trained on a file that has moved, set $TA_DEFENSE_DATASET to its new path.
"""

from pathlib import Path

from ta_defense import stored

dataset = stored.run_dataset(Path(__file__).parent)
'''

_ATTACK = '''"""For `textattack attack --attack-from-file`, on the resources that `setup` chose."""

from ta_defense import stored


def attack(model):
    return stored.run_attack("{name}", model)
'''


def textattack_files() -> dict[str, str]:
    """Return the text of each file, by its name."""
    files = {"model.py": _MODEL, "dataset.py": _DATASET}
    return files | {f"attack_{name}.py": _ATTACK.format(name=name) for name in MAIN_ATTACKS}


def write_companions(folder: Path, recipe: str, seen: SeenRows | None) -> None:
    """Write the recipe, TextAttack's files, and the rows that the run has seen, if known."""
    for name, text in (textattack_files() | {RECIPE_FILE: recipe}).items():
        (folder / name).write_text(text, encoding="utf-8")
    if seen is not None:
        seen.write(folder / SEEN_ROWS_FILE)


def write_run(folder: Path, run: Run) -> None:
    """Write `run.json`, with the digests of the folder's other files. It comes last."""
    files = {file.name: file_digest(file) for file in sorted(folder.iterdir()) if file.is_file()}
    run = run.model_copy(update={"files": files, "versions": versions()})
    (folder / RUN_FILE).write_text(run.model_dump_json(indent=1), encoding="utf-8")


def training_data(
    data: Dataset,
    reading: Mapping[str, Any],
    label_map: dict[str, str],
    jobs: Partition,
    rows: int = 0,
    truncated: int = 0,
) -> TrainingData:
    """Describe a run's data, so that it can be read and split again."""
    return TrainingData(
        name=data.name,
        source=data.source,
        reading={key: value for key, value in reading.items() if value},
        label_map=label_map,
        fingerprint=data.fingerprint(),
        partition=jobs,
        rows=rows,
        truncated=truncated,
    )
