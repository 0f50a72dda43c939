"""What a run folder says about itself, in `run.json`."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ta_defense.data.examples import Dataset
from ta_defense.data.loading import load_dataset
from ta_defense.data.splits import Partition
from ta_defense.errors import InputError
from ta_defense.formats import read_stored

FORMAT_VERSION = 1
RUNS = Path("runs")
RUN_FILE = "run.json"
DATASET_VARIABLE = "TA_DEFENSE_DATASET"


class TrainingData(BaseModel):
    name: str
    source: str
    reading: dict[str, Any]
    label_map: dict[str, str]
    fingerprint: str
    partition: Partition
    rows: int
    """How many rows were trained on."""
    truncated: int
    """How many of them were cut to the token limit."""


class Run(BaseModel):
    format_version: Literal[1]
    recipe: str
    defenses: list[str]
    model: str
    seed: int
    labels: list[str]
    opens_with: Literal["transformers", "ta_defense.Predictor"]
    data: TrainingData
    notes: list[str]
    """What a reader of this run's figures must know: substitute vectors, a subset of the data."""
    epochs: list[dict[str, float]]
    best_epoch: int
    test: dict[str, float]
    """The chosen epoch's scores on all the test rows."""
    seconds: float
    versions: dict[str, str]

    def load_dataset(self) -> Dataset:
        """The data that the run was trained on, from where it was or from $TA_DEFENSE_DATASET."""
        moved = os.environ.get(DATASET_VARIABLE)
        source = self.data.source
        is_path = Path(source).is_absolute()
        if moved and is_path:
            source = moved
        mend = f"Set ${DATASET_VARIABLE} to the original, or" if is_path else "Restore it, or"
        mend += " evaluate on other data with --dataset."
        if is_path and not Path(source).exists():
            raise InputError(f"The run was trained on {source}, which is not there. {mend}")
        dataset = load_dataset(source, **self.data.reading)
        # Copies of a named dataset differ in stray characters, which matters only to held-out ids.
        must_match = is_path or self.data.partition.held_out
        if must_match and dataset.fingerprint() != self.data.fingerprint:
            raise InputError(f"{source} is not the data that the run was trained on. {mend}")
        return dataset


def is_run(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file()


def read_run(folder: Path) -> Run:
    return read_stored(folder / RUN_FILE, Run, FORMAT_VERSION, "run")


def runs_under(folder: Path) -> list[Path]:
    """Finished runs at any depth. A hidden folder is one still being written."""
    found = (file.parent for file in folder.rglob(RUN_FILE))
    return sorted(
        run for run in found if not any(p.startswith(".") for p in run.relative_to(folder).parts)
    )
