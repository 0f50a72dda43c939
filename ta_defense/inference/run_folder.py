"""What a run folder says about itself, in `run.json`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ta_defense.data.examples import Dataset
from ta_defense.data.first_reading import as_first_read
from ta_defense.data.loading import DATA_VARIABLE, load_dataset
from ta_defense.data.splits import Partition
from ta_defense.errors import InputError
from ta_defense.formats import read_stored

FORMAT_VERSION = 1
RUNS = Path("runs")
RECIPE_FILE = "recipe.yaml"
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
        source, moved = self.data.source, os.environ.get(DATASET_VARIABLE)
        if not Path(source).is_absolute():
            dataset = load_dataset(source, **self.data.reading)
            # Copies of a named dataset differ in stray characters, which only held-out ids mind.
            if self.data.partition.held_out and dataset.fingerprint() != self.data.fingerprint:
                raise InputError(
                    f"This copy of {source} is not the one that the run was trained on. Check "
                    f"${DATA_VARIABLE}, or put the rows to attack in a file for --dataset."
                )
            return dataset
        for path in filter(Path.exists, map(Path, filter(None, [source, moved]))):
            for read in (load_dataset, as_first_read):
                with suppress(InputError):
                    found = read(path, **self.data.reading)
                    if found and found.fingerprint() == self.data.fingerprint:
                        return found
        raise InputError(
            f"The data that the run was trained on is gone from {source}, or has changed. Set "
            f"${DATASET_VARIABLE} to an unchanged copy, or evaluate on other data with --dataset."
        )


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
