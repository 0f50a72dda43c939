"""Inputs are checked before any guard or model reads them."""

import re
from collections.abc import Sequence

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.support.errors import InputError

_SURROGATE = re.compile("[\ud800-\udfff]")


def readable(inputs: Sequence[ModelInput]) -> list[ModelInput]:
    """Refuse what is no text, and replace lone surrogates, which would stop a tokenizer."""
    if isinstance(inputs, str):
        raise InputError("Give a list of texts, even if it holds just one.")
    return [
        tuple(map(_text, each)) if isinstance(each, tuple | list | np.ndarray) else _text(each)
        for each in inputs
    ]


def _text(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"An input is of type {type(text).__name__}. Give texts or pairs.")
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
