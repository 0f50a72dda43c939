"""A victim's answers on some replacements of a word show which others are worth asking about.

The margin is fitted as a linear function of the replacement's vector, as a Gaussian process.
"""

import numpy as np

# These two were chosen on every typo of 24 words of SST-2's test split, with DistilBERT.
_NOISE = 0.3
_OPTIMISM = 2.0


class Promise:
    """This ranks a word's replacements, each of which has a row in `vectors`."""

    def __init__(self, vectors: np.ndarray) -> None:
        centred = vectors.astype(float) - vectors.mean(0)
        self._vectors = centred / (np.sqrt(np.square(centred).sum(1).mean()) or 1)

    def ranked(self, asked: list[int], margins: list[float]) -> list[int]:
        """List the rows not yet `asked` about, first those whose margins might be lowest."""
        likeness, found = self._vectors @ self._vectors[asked].T, np.array(margins)
        weights = np.linalg.solve(likeness[asked] + _NOISE * np.eye(len(asked)), likeness.T).T
        expected = weights @ ((found - found.mean()) / (found.std() or 1))
        variance = np.square(self._vectors).sum(1) - (weights * likeness).sum(1)
        order = np.argsort(expected - _OPTIMISM * np.sqrt(variance.clip(0)), kind="stable")
        return order[~np.isin(order, asked)].tolist()
