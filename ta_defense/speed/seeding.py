"""Seed each example by itself, so that order, workers and interruptions change no result."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ta_defense.speed.scheduler import random_state, set_random_state


def example_seed(seed: int, attack_name: str, example_id: int) -> int:
    digest = hashlib.sha256(f"{seed}/{attack_name}/{example_id}".encode()).digest()
    return int.from_bytes(digest[:4])


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that TextAttack draws from, and put them back afterwards."""
    state = random_state()
    gpus_in_use = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=gpus_in_use):
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            set_random_state(state)
