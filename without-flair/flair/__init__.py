"""This is not flair. It has only the names that TextAttack imports, and using one is an error."""

from flair import data, models

__all__ = ["data", "models"]
