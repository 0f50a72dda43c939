"""A run folder describes itself in `run.json`, which this module reads."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, Field

from ta_defense.data.examples import Dataset
from ta_defense.data.loading import DATA_VARIABLE, load_dataset
from ta_defense.data.numerals import by_value
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import Partition, is_published
from ta_defense.inference.run_upgrade import upgraded_run
from ta_defense.support.errors import InputError
from ta_defense.support.formats import read_stored

FORMAT_VERSION: Final = 2
RUNS = Path("runs")
CERTIFICATE_FILE = "certificate.json"
RECIPE_FILE = "recipe.yaml"
RUN_FILE = "run.json"
SEEN_ROWS_FILE = "seen_rows.digests"
DATASET_VARIABLE = "TA_DEFENSE_DATASET"


class TrainingData(BaseModel):
    """This says which data a run was trained on, and how it was read and split."""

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


class InheritedNote(BaseModel):
    """This is a note on an earlier run, whose weights a run's training started from."""

    run: str
    note: str


class Wrapped(BaseModel):
    """This is the model that a run's guards stand around, where that is no PyTorch network."""

    file: str
    """The way from the run to the model: the name of a copy, or a path to the user's own file."""
    was_at: str | None = None
    """The absolute path of a model that was not copied."""
    member: str | None = None
    """The model's name in a Python file, if the user gave one."""
    texts_per_input: int
    outputs: Literal["logits", "probabilities", "labels"]
    multi_label: bool | None = None
    seals: list[str] = []
    """They show the user who made the run, and nobody else, that they named this file."""

    @property
    def is_inert(self) -> bool:
        """Whether opening the model runs none of its code, and asks no server."""
        return self.file.endswith((".onnx", ".skops")) and not self.was_at and not self.member


class Run(BaseModel):
    """This is the content of `run.json`."""

    format_version: Literal[2]
    recipe: str
    baseline: str
    """The recipe that tables compare this run with."""
    defenses: list[str]
    model: str
    seed: int
    labels: list[str]
    opens_with: Literal["transformers", "ta_defense.Predictor"]
    wraps: Wrapped | None = None
    data: TrainingData | None
    """It is None if `guard` made the run from a model that is no run, with no dataset."""
    notes: list[str]
    """What a reader must know about this run's own training, such as that it used a subset."""
    inherited_notes: list[InheritedNote] = []
    started_from: str | None = None
    """A digest of the local folder that training started from."""
    substitute_vectors: str | None = None
    """The name of the word vectors that stood in for GloVe, here or in an earlier run."""
    trained_on_a_subset: bool = False
    trained_against: list[str] = []
    """The attacks whose texts this run or an earlier one was trained on."""
    noise_resembles: list[str] = []
    """The attacks whose changes are like the noise that it or an earlier run was trained on."""
    epochs: list[dict[str, float]]
    best_epoch: int
    test: dict[str, float]
    """The chosen epoch's scores on all the test rows."""
    seconds: float
    versions: dict[str, str] = {}
    files: dict[str, str] = {}
    """The digest of each other file that training wrote. Format 1 did not list them."""
    upgraded_from: int | None = Field(default=None, exclude=True)
    """The format that the folder is in, if that is an earlier one."""

    @property
    def stores_seen_rows(self) -> bool:
        return SEEN_ROWS_FILE in self.files

    def all_notes(self) -> list[str]:
        """Return all that a reader of this run's figures must know."""
        notes = []
        if self.substitute_vectors:
            notes.append(substitute_vectors_note(self.substitute_vectors))
        notes += self.notes
        notes += [f"of the earlier run {each.run}: {each.note}" for each in self.inherited_notes]
        return notes

    def around(self, guards: Sequence[str]) -> Self:
        """Describe this run behind more guards. Its name tells it from one trained through them."""
        added = "+".join(guards)
        changes = {
            "recipe": f"{added} around {self.recipe or 'the model'}",
            "opens_with": "ta_defense.Predictor",
            "notes": [*self.notes, f"its guards ({added}) were added after its training"],
            "test": {},  # Those scores were of the model without these guards.
        }
        return self.model_copy(update=changes)

    def was_trained_on(self, dataset: Dataset) -> bool:
        """Say whether this is the run's own data."""
        if self.data is None:
            return False
        # Copies of a named dataset differ in stray characters. That matters only to held-out ids.
        if is_published(dataset) and not self.data.partition.held_out:
            return dataset.source == self.data.source
        return dataset.fingerprint() == self.data.fingerprint

    def load_dataset(self) -> Dataset:
        """Read the run's data, from where it was or from $TA_DEFENSE_DATASET."""
        if self.data is None:
            raise InputError("This run has no data of its own, so name some: --dataset mr")
        source, moved = self.data.source, os.environ.get(DATASET_VARIABLE)
        if not Path(source).is_absolute():
            dataset = load_dataset(source, **self.data.reading)
            if not self.was_trained_on(dataset):
                raise InputError(
                    f"This copy of {source} is not the one that the run was trained on. Check "
                    f"${DATA_VARIABLE}, or put the rows to attack in a file for --dataset."
                )
            return dataset
        reason = f"Its data is gone from {source}."
        places = [Path(place) for place in (source, moved) if place]
        for path in filter(Path.exists, places):
            try:
                dataset = load_dataset(path, **self.data.reading)
            except InputError as error:
                reason = f"{path} has changed, or was misread in training. Now: {error}"
                continue
            if not self.was_trained_on(dataset):
                reason = f"{path} has changed since training, or was misread then."
            elif self.upgraded_from == 1:  # That format has 0.5 for a label that is written 0.50.
                return replace(dataset, labels=tuple(map(by_value, dataset.labels)))
            else:
                return dataset
        raise InputError(
            f"The run's held-out rows cannot be found. {reason} Set ${DATASET_VARIABLE} to an "
            "unchanged copy, evaluate on other data with --dataset, or train again."
        )


def substitute_vectors_note(name: str) -> str:
    return f"its word vectors ({name}) are a substitute for GloVe"


def is_run(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file()


def read_run(folder: Path) -> Run:
    """Read a run of any released format."""
    upgrade = partial(upgraded_run, recipe_file=folder / RECIPE_FILE)
    return read_stored(folder / RUN_FILE, Run, FORMAT_VERSION, "run", upgrade)


def read_seen_rows(folder: Path, run: Run, at_hand: Dataset | None = None) -> SeenRows | None:
    """Return the rows that a run has seen, or None if they cannot be known.

    Format 1 stored no digests, so they come from the run's data, which may be `at_hand`.
    """
    if run.stores_seen_rows:
        return SeenRows.read(folder / SEEN_ROWS_FILE)
    if run.data is None:
        return None
    data, jobs = at_hand, run.data.partition
    try:
        if data is None or not run.was_trained_on(data):
            data = run.load_dataset()
        validated = jobs.rows(data, "validation")[1] if "validation" in jobs.held_out else []
        return SeenRows.of(jobs.rows(data, "train")[1], validated)
    except InputError:
        return None


def runs_under(folder: Path) -> list[Path]:
    """Find the finished runs at any depth. A hidden folder is still being written."""
    found = (file.parent for file in folder.rglob(RUN_FILE))
    return sorted(
        run for run in found if not any(p.startswith(".") for p in run.relative_to(folder).parts)
    )
