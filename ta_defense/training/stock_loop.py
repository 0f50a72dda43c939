"""Work with TextAttack's training loop: read its datasets, and set the globals that it reads."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import textattack
import torch
import tqdm

from ta_defense.data.examples import Example
from ta_defense.support.patching import replaced


def examples_in(dataset: Any) -> list[Example]:
    """Return the rows of a TextAttack `Dataset`, numbered from 0."""
    rows = (dataset[index] for index in range(len(dataset)))
    return [Example(at, tuple(texts.values()), label) for at, (texts, label) in enumerate(rows)]


@contextmanager
def stock_loop_on(device: torch.device, train_dataset: Any) -> Iterator[None]:
    """Point the stock loop at this device, and leave the console to our own progress bars."""
    logger = textattack.shared.logger
    no_bar = SimpleNamespace(tqdm=partial(tqdm.tqdm, disable=True))
    with ExitStack() as stack:
        stack.enter_context(replaced(textattack.shared.utils, "device", device))
        stack.enter_context(replaced(textattack.trainer, "tqdm", no_bar))
        if train_dataset:  # The stock loop adds a tuple to the columns, which may be a list.
            columns = tuple(train_dataset.input_columns)
            stack.enter_context(replaced(train_dataset, "input_columns", columns))
        for console in logger.handlers:
            stack.enter_context(replaced(console, "level", logging.WARNING))
        consoles = len(logger.handlers)
        try:
            yield
        finally:  # The stock loop opens a log file and never lets go of it.
            for log_file in logger.handlers[consoles:]:
                logger.removeHandler(log_file)
                log_file.close()
