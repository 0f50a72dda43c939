"""Searches share their calls to a user's model that was found, not stated, to be batchable."""

from collections.abc import Sequence

import numpy as np
import torch

from ta_defense.data.examples import ModelInput
from ta_defense.speed.scheduler import gathered, random_state, set_random_state
from ta_defense.support.progress import say
from ta_defense.victims.probing import Ask, generators_mark


class SharedCalls:
    """This joins the calls of many searches, for as long as the model bears out its probes.

    A model may be randomised near its boundary alone, where no probe lay.
    """

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self.is_sharing = True

    def __call__(self, texts: Sequence[ModelInput]) -> np.ndarray:
        if self.is_sharing:
            rows = gathered(self._ask_for_all, texts)
            if rows[0] is not None:
                return np.stack(rows)
        return self._ask(texts)

    def stop(self, reason: str) -> None:
        if self.is_sharing:
            say(
                f"Note: the model {reason}, so searches no longer share its calls. "
                "To keep them apart from the start, give it traits = Traits(batchable=False)."
            )
        self.is_sharing = False

    def _ask_for_all(self, texts: list[ModelInput]) -> Sequence[np.ndarray | None]:
        """Return each text's scores, or else None for each, if every search must ask for itself."""
        if self.is_sharing:
            state, torch_state, before = random_state(), torch.get_rng_state(), generators_mark()
            by_length = sorted(dict.fromkeys(texts), key=lambda text: len("".join(text)))
            rows = dict(zip(by_length, self._ask(by_length), strict=True))
            if generators_mark() == before:
                return [rows[text] for text in texts]
            set_random_state(state)
            torch.set_rng_state(torch_state)
            self.stop("draws random numbers for some texts")
        return [None] * len(texts)
