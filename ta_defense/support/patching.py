"""Change other libraries' globals for the length of a block. No other module changes them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Set `owner.name` to `value` inside the block. Use it where a library offers no hook."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the garbage collector off inside the block.

    While millions of lasting objects are made, it would scan them again and again.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This files them all among the old objects, which are seldom scanned.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
