"""This module turns the `run.json` of an earlier release into today's format."""

from contextlib import suppress
from pathlib import Path

from ta_defense.records.upgrade import (
    SUBSET_NOTE,
    VECTORS_NOTE,
    Content,
    baseline_of,
    noise_resembles,
    upgraded_fingerprint,
)
from ta_defense.support.errors import InputError
from ta_defense.support.formats import read_yaml


def upgraded_run(run: Content, recipe_file: Path) -> Content:
    """Fill the fields that format 1 left to its notes, its names and its recipe."""
    if run["format_version"] != 1:
        return run
    notes = run["notes"]
    on_vectors = [note for note in notes if note.startswith(VECTORS_NOTE)]
    vectors = None
    if on_vectors:  # The note has their name in brackets.
        vectors = on_vectors[0].partition("(")[2].rpartition(")")[0]
    data = run["data"]
    if data["source"] == "mr":  # A user's own file is still read as it was.
        data = data | {"fingerprint": upgraded_fingerprint(data["fingerprint"])}
    return run | {
        "data": data,
        "format_version": 2,
        "upgraded_from": 1,
        "notes": [note for note in notes if note not in on_vectors],
        "substitute_vectors": vectors,
        "trained_on_a_subset": any(note.startswith(SUBSET_NOTE) for note in notes),
        "baseline": baseline_of(run["recipe"]),
        "trained_against": _attacks_in(recipe_file),
        "noise_resembles": noise_resembles(run["defenses"]),
    }


def _attacks_in(recipe_file: Path) -> list[str]:
    # The model opens without that file, so a damaged one stops nothing.
    with suppress(OSError, InputError, TypeError, AttributeError, KeyError):
        defenses = read_yaml(recipe_file, "recipe").get("defenses", {}).values()
        # Adversarial training is known by its settings, since a subclass has another name.
        return [defense["attack"] for defense in defenses if "num_clean_epochs" in defense]
    return []
