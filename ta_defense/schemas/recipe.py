"""A recipe holds the settings of a training run. This module is its schema."""

from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
WORD_FAMILIES = ("lstm", "cnn")


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class WordModelSettings(_Settings):
    """These settings shape a new LSTM or TextCNN."""

    hidden_size: int = Field(default=150, ge=1, le=4096)
    dropout: float = Field(default=0.3, ge=0, lt=1)
    tune_vectors: bool = True


class PairModelSettings(_Settings):
    """These settings shape the head that compares two texts."""

    head: Literal["dpm", "siamese"]
    mode: Literal["interaction", "representation"]
    reading: Literal["literal", "cross"] = "literal"
    sentence_features: bool = False
    subtract_width: int = Field(default=64, ge=1, le=1024)
    dot_attention: bool = True
    subtract_attention: bool = True
    internal_fusion: bool = True
    external_fusion: bool = True

    @model_validator(mode="after")
    def _only_dpm_has_settings(self) -> Self:
        plain = self.model_construct(head=self.head, mode="representation")
        if self.head == "siamese" and self.model_dump() != plain.model_dump():
            raise ValueError("the siamese head has no settings; use the recipe dpm-siamese")
        return self


class Recipe(_Settings):
    """A recipe is all that decides a training run. docs/reference/recipes.md explains each key."""

    format_version: Literal[1] = 1
    name: str
    description: str = ""
    model: str
    dataset: str
    seed: int = Field(ge=0, lt=2**32)
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    head_learning_rate: float | None = Field(default=None, gt=0)
    schedule: Literal["constant", "linear"]
    warmup: float = Field(ge=0, le=1)
    weight_decay: float = Field(ge=0)
    max_length: int = Field(ge=8)
    group_by_length: bool
    mixed_precision: bool = False
    train_rows: int | None = Field(default=None, ge=2)
    word_model: WordModelSettings = WordModelSettings()
    pair_model: PairModelSettings | None = None
    defenses: dict[str, dict[str, Any]] = {}
    guards: dict[str, dict[str, Any]] = {}

    @property
    def baseline(self) -> str:
        """This is the shipped recipe that trains the same kind of model with no defense."""
        if self.pair_model and self.pair_model.mode == "representation":
            return "siamese"
        return "normal"

    def to_yaml(self) -> str:
        """Return the recipe as the text of a file, without the optional parts that are unused."""
        optional = ("pair_model", "mixed_precision", "guards")
        unused = {name for name in optional if not getattr(self, name)}
        settings = self.model_dump(mode="json", exclude=unused)
        return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


NAMED_SECTIONS = ("defenses", "guards")
"""Each of these sections maps the name of a defense or a guard to its settings."""

SECTIONS: dict[str, type[_Settings]] = {
    "word_model": WordModelSettings,
    "pair_model": PairModelSettings,
}
