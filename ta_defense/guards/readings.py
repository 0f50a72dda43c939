"""Some guards ask the model about several readings of one input, and let one of them answer."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from itertools import accumulate, islice

import numpy as np
from pydantic import Field

from ta_defense.data.examples import ModelInput
from ta_defense.data.label_matching import flagged_class
from ta_defense.guards.base import Classify, Guard, GuardContext, Keys


class ReadingGuard(Guard):
    """A subclass says in which ways an input is read."""

    flagged: str | None = Field(default=None, coerce_numbers_to_str=True)
    """One reading of this class gives the text that class. Otherwise the surest one decides."""

    @abstractmethod
    def readings(self, text: ModelInput, context: GuardContext) -> list[ModelInput]:
        """Return all that the model is asked about for one input."""

    def check_labels(self, labels: Sequence[str]) -> None:
        flagged_class(self.flagged, labels)

    def logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        groups = [self.readings(each, context) for each in inputs]
        logits = classify([reading for group in groups for reading in group])
        if len(logits) == len(inputs):
            return logits
        flagged = flagged_class(self.flagged, context.labels)
        ends = list(accumulate(map(len, groups)))
        return np.stack([_combined(rows, flagged, context) for rows in np.split(logits, ends[:-1])])

    def input_keys(
        self, inputs: Sequence[ModelInput], keys_of: Keys, context: GuardContext
    ) -> Sequence[Hashable]:
        groups = [self.readings(each, context) for each in inputs]
        keys = iter(keys_of([reading for group in groups for reading in group]))
        return [tuple(islice(keys, len(group))) for group in groups]


def _combined(rows: np.ndarray, flagged: int | None, context: GuardContext) -> np.ndarray:
    """Turn the logits (pieces, classes) of one input into one row."""
    if context.multi_label:
        return rows.max(0)
    if not context.labels:
        return rows.mean(0)
    if flagged is None:
        second, first = np.sort(rows, axis=1)[:, -2:].T
        return rows[(first - second).argmax()]
    return rows[(rows[:, flagged] - np.delete(rows, flagged, axis=1).max(1)).argmax()]
