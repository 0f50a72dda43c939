"""The guard `certified` joins word sums, whose worst case is known, to an accurate network."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Self, cast

import numpy as np
from pydantic import Field, field_validator

from ta_defense.certificates.packing import unpacked
from ta_defense.certificates.word_sums import WordSums, certified_logits
from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Classify, Guard, GuardContext, Keys
from ta_defense.support.errors import InputError
from ta_defense.threats.named import TYPOS, NamedThreat

_UNTRAINED = (
    "The guard certified must be trained on labelled rows. "
    "Run `ta-defense train --recipe certified --model MODEL --dataset DATA`."
)


@dataclass(frozen=True)
class Certificate:
    """This is a prediction, with what is proved about it."""

    label: str
    certified: bool
    """Whether every text that the threat can make of this one gets the same label."""
    margin: float | None
    """The least by which the label's logit leads on those texts. It is above 0 if the text is
    certified, and None if no bound is known."""


class Certified(Guard):
    """This guard reads the raw text. The other guards stand between it and the network."""

    name: ClassVar[str] = "certified"
    learned: ClassVar[frozenset[str]] = frozenset({"tables"})

    threat: str = "typos"
    """What to certify against: `typos`, `synonyms`, `neighbours` or `any:K`, joined by `+`."""
    max_clean_drop: float = Field(default=3, ge=0, le=100)
    """How many points of clean accuracy may be given up, on the validation rows."""
    tables: str = Field(default="", repr=False)
    """The packed word sums, with the whole threat that they were certified for."""

    @field_validator("threat")
    @classmethod
    def _known(cls, threat: str) -> str:
        return str(NamedThreat.parse(threat))

    @field_validator("tables")
    @classmethod
    def _interned(cls, tables: str) -> str:
        return sys.intern(tables)  # So that finding the sums compares no long strings.

    @property
    def word_sums(self) -> WordSums:
        """These do the guard's work, and are shared by equal guards."""
        if not self.tables:
            raise InputError(_UNTRAINED)
        return _word_sums(self.tables, self.threat)

    def fitted(self, texts: Iterable[str]) -> Self:
        if not self.tables:
            raise InputError(_UNTRAINED)
        return self

    def check_labels(self, labels: Sequence[str]) -> None:
        self._check_classes(len(labels))

    def logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        sums, network_logits = self.word_sums.sums(single_texts(inputs)), classify(inputs)
        self._check_classes(network_logits.shape[1])
        return certified_logits(sums, network_logits)

    def mean_logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        return self.logits(inputs, classify, context)

    def input_keys(
        self, inputs: Sequence[ModelInput], keys_of: Keys, context: GuardContext
    ) -> Sequence[Hashable]:
        sums = self.word_sums.sums(single_texts(inputs))
        return list(zip(keys_of(inputs), map(bytes, sums), strict=True))

    def certificates(
        self, texts: Sequence[str], classes: Sequence[int], names: Sequence[str]
    ) -> list[Certificate]:
        """Say what is proved of texts that were given these classes."""
        self.check_labels(names)
        margins = self.word_sums.least_leads(texts, classes).min(1).tolist()
        return [
            Certificate(names[index], margin > 0, margin if margin > -np.inf else None)
            for index, margin in zip(classes, margins, strict=True)
        ]

    def _check_classes(self, count: int) -> None:
        if count != (own := len(self.word_sums.bias)):
            raise InputError(
                f"The guard certified was trained for {own} classes, but this model has {count}. "
                "Certify this model itself, with `ta-defense train --recipe certified`."
            )


def certifier_of(guards: Sequence[Guard]) -> Certified | None:
    """Return the guard whose certificate holds for a model with these guards, if there is one."""
    if guards and type(guards[0]) is Certified:  # The proof is not about a subclass.
        return guards[0]
    return None


def single_texts(inputs: Sequence[ModelInput]) -> Sequence[str]:
    if not all(isinstance(each, str) for each in inputs):
        raise InputError("A certified model reads single texts, but was given pairs.")
    return cast(Sequence[str], inputs)


@lru_cache(4)
def _word_sums(tables: str, threat: str) -> WordSums:
    try:
        sums = unpacked(tables)
    except ValueError as error:
        raise InputError(
            f"The certificate in the model's config is damaged ({error}). Train the run again."
        ) from error
    typos = [TYPOS] if sums.changes.typos else []
    trained_for = str(NamedThreat((*typos, *sums.changes.word_lists), sums.changes.any_words))
    if trained_for != threat:
        raise InputError(
            f"This model was certified for {trained_for}, and not for {threat}. "
            f"Train it again with --set threat={threat}."
        )
    return sums
