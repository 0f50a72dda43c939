"""Get tables from a file, a folder or huggingface.co."""

import logging
import re
from pathlib import Path
from typing import Any

from ta_defense.data.decoding import read_text
from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.folders import folder_tables
from ta_defense.data.split_names import SPLIT_ALIASES, divided
from ta_defense.data.tables import read_table
from ta_defense.support.errors import InputError, first_line
from ta_defense.support.patching import replaced


class HubDatasetError(InputError):
    pass


def tables_at(path: Path, reading: ReadOptions) -> dict[str, Table]:
    if path.is_dir():
        return folder_tables(path, reading)
    return divided(read_table(path, reading), reading)


def twitter_url_tables(folder: Path, reading: ReadOptions) -> dict[str, Table]:
    """Read the authors' own files if they are in the folder, or else read it as any other.

    Each of their lines has two tweets, the votes of six raters, and a URL.
    """
    files = {split: folder / f"Twitter_URL_Corpus_{split}.txt" for split in ("train", "test")}
    encoding = reading.get("encoding")
    tables = {split: _voted(file, encoding) for split, file in files.items() if file.is_file()}
    return tables or tables_at(folder, reading)


def _voted(file: Path, encoding: str | None) -> Table:
    table: Table = {"sentence1": [], "sentence2": [], "label": []}
    for number, line in enumerate(read_text(file, encoding).rstrip().split("\n"), start=1):
        row = re.match(r"([^\t]*)\t([^\t]*)\t\((\d), ?6\)", line)
        if row is None:
            raise InputError(f"Line {number} of {file} is not as its authors wrote it. Restore it.")
        votes = int(row[3])
        label = None if votes == 3 else int(votes > 3)  # The authors leave ties out.
        for cells, cell in zip(table.values(), (row[1], row[2], label), strict=True):
            cells.append(cell)
    return table


def hub_tables(hub_id: str) -> tuple[dict[str, Table], dict[str, list[str]]]:
    """Return the splits of `id` or `id:configuration`, and the names of each column's classes."""
    splits = _fetch_once(*hub_id.split(":", 1))
    features = next(iter(splits.values())).features
    # A column of lists describes its items as its `feature`.
    kinds = {column: getattr(kind, "feature", kind) for column, kind in features.items()}
    names = {column: kind.names for column, kind in kinds.items() if hasattr(kind, "names")}
    tables = {SPLIT_ALIASES.get(name, name): rows.to_dict() for name, rows in splits.items()}
    return tables, names


def _fetch_once(repository: str, configuration: str | None = None) -> Any:
    import datasets

    try:
        # Left to itself, the library asks the network even when it has a copy.
        with (
            replaced(datasets.config, "HF_HUB_OFFLINE", True),
            replaced(logging.getLogger("datasets"), "handlers", [logging.NullHandler()]),
        ):
            return datasets.load_dataset(repository, configuration)
    except (OSError, ValueError):
        pass
    try:
        return datasets.load_dataset(repository, configuration)
    except (OSError, ValueError, RuntimeError) as error:
        reason = first_line(error).rstrip(".")
        raise HubDatasetError(f"huggingface.co did not give {repository!r} ({reason}).") from error
