"""A defense that attacks the validation rows chooses its epoch by one score."""

# Along `harden`'s `weight`, a point of clean accuracy buys three or four under attack.
_CLEAN_SHARE = 0.8


def selection_score(clean: float, weak_class: float) -> float:
    """Weigh clean accuracy against the weak class's accuracy under attack."""
    return _CLEAN_SHARE * clean + (1 - _CLEAN_SHARE) * weak_class
