"""The rows that a run was trained on are kept out of its evaluation."""

from collections.abc import Sequence

from ta_defense.data.examples import Dataset, Example
from ta_defense.data.split_names import LONE_SPLIT
from ta_defense.data.splits import Partition
from ta_defense.inference.run_folder import read_seen_rows
from ta_defense.support.errors import InputError
from ta_defense.victims.spec import VictimSpec


class TrainingRows:
    """This knows what the runs among some models have seen of one dataset."""

    def __init__(self, specs: Sequence[VictimSpec], dataset: Dataset) -> None:
        self._dataset = dataset
        self._runs = {spec.name: spec.run for spec in specs if spec.run}
        self._seen = {
            spec.name: read_seen_rows(spec.run_folder, spec.run, dataset)
            for spec in specs
            if spec.run
        }
        self._data = {name: run.data for name, run in self._runs.items() if run.data}
        self._trained_on_it = [
            name for name, run in self._runs.items() if run.was_trained_on(dataset)
        ]

    def partition(self) -> Partition | None:
        """Return the hold-out of the first run that was trained on this very dataset."""
        for name, data in self._data.items():
            is_its_file = data.source == self._dataset.source
            if is_its_file and self._seen[name] is None and "test" in data.partition.held_out:
                raise InputError(
                    f"{name} was trained on {self._dataset.source}, but the file has changed since "
                    "or was misread then, so the held-out rows cannot be found. Restore it, train "
                    "again, or put the rows to attack in a file of their own."
                )
        partitions = (self._data[name].partition for name in self._trained_on_it)
        return next((each for each in partitions if each.held_out or each.left_out), None)

    def unseen(self, split: str, rows: list[Example], asked: str | None) -> list[Example]:
        """Return the `rows` of `split` that no run has seen, unless the user `asked` for those."""
        if asked in ("train", LONE_SPLIT):
            return rows
        for name, seen in self._seen.items():
            if seen is None or self._keeps_its_hold_out(name):
                continue
            rows = seen.unseen(self._dataset, split, rows, validating=asked == "validation")
            if not rows:
                whole = "train" if "train" in self._dataset.splits else LONE_SPLIT
                mend = f", or add --split {whole}" if whole in self._dataset.splits else ""
                raise InputError(
                    f"{name} has seen every {split} row of {self._dataset.name} in training, so a "
                    f"figure on them would be too kind. Give texts that it has not seen{mend}."
                )
        return rows

    def note_on(self, name: str, rows: Sequence[Example]) -> str | None:
        """Say how many of `rows` the model `name` was fitted to, if any."""
        if name not in self._seen:
            return None
        if (seen := self._seen[name]) is None:
            return "its training data has gone or changed, so some of these rows may be from it"
        count = seen.count_fitted(rows)
        return f"{count:,} of the {len(rows):,} rows are in its training data" if count else None

    def _keeps_its_hold_out(self, name: str) -> bool:
        """A run of format 1 may have copies on both sides, and its figures must stay the same."""
        run = self._runs[name]
        if run.stores_seen_rows or name not in self._trained_on_it:
            return False
        return self.partition() in (None, self._data[name].partition)
